# A LeRobot arm with no PLC. Each policy is a `lerobot-rollout --interactive=true` command in the protocol.
# Give each a --duration shorter than the task's time limit, and --return_to_initial_position=false so that
# it never drives home unasked. Calibrate the arm first: nobody can answer its questions from here.
# The lines below are those of LeRobot 0.7.1. They were tested against a stand-in, never against an arm.
format: 1
drivers: {select: command, start: command, reset: command, safety: manual}
commands:
  ready: "Interactive rollout session*"
  start_line: ["/subtask {instruction}", "/start"]
  done: "Rollout run ended*"
  # /reset returns to the pose that the arm had when the policy loaded. While none is loaded (at first, and
  # after an abort) the operator is asked to put the arm there.
  reset_line: "/reset"
  reset_done: "Robot reset*"
  errors:
    - "Robot paused*"        # It knows no start pose, and has not moved.
    - "Reset FAILED*"
    - "Inference engine failed*"
    - "Rollout strategy failed*"
    - "Task rejected*"
    - "Already running*"
    - "Can't *"
  # One policy is loaded at a time, since two cannot open the same USB camera. If yours can share the arm
  # and its cameras, this saves the wait before each trial.
  # keep_loaded: true
load_time: 30                # Seconds: a little more than the slowest policy needs.
# cameras:                   # Not one that the policy itself has open.
#   - {name: overhead, source: 2}
