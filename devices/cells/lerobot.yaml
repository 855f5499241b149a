# A LeRobot arm with no PLC. Each policy is a `lerobot-rollout --interactive=true` command in the protocol.
# Install LeRobot in an environment of its own, and give that one's lerobot-rollout by its full path.
# Give each a --duration shorter than the task's time limit.
# Calibrate the arm first: nobody can answer its questions from here.
# The lines below were tested against LeRobot 0.7.1 with stand-in motors, never against an arm.
format: 1
drivers: {select: command, start: command, reset: command, safety: manual}
commands:
  ready: "Interactive rollout session*"
  start_line: ["/subtask {instruction}", "/start"]
  done: "Rollout run ended*"
  # /reset returns to the pose that the arm had when the policy loaded. While none is loaded (at first, and
  # after an abort) the operator is asked to put the arm there. Each load switches the torque off for a
  # moment, so it must be a pose in which the arm rests by itself.
  reset_line: "/reset"
  reset_done: "Robot reset*"
  stop_line: "/stop"         # Between trials, so that a dataset is closed. An abort kills it instead.
  requires:
    - --return_to_initial_position=false   # Or it would drive home whenever it ends.
  dataset_flag: --dataset.root             # `cellconsole trials` then gives each trial's episode.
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
# cameras:                   # Not one that the policy itself has open.
#   - {name: overhead, source: 2}
