# A lab with no PLC. Each policy is a `command:` in the protocol, such as the rollout.py beside it.
format: 1
drivers: {select: command, start: command, reset: manual, safety: manual}
# The program is launched BEFORE the start key. It must load, print `ready`, and move nothing until it reads
# `start_line`. If yours moves as soon as it is launched, delete this whole section: the start key then
# launches it, and the record says that load times could be seen.
commands:
  ready: "ready"
  start_line: "start {instruction}"
  done: "done"
  # keep_loaded: true        # Load every policy once, if they can share the robot and the GPU.
# Each load waits until the operator has set the scene and stood clear. If yours neither moves nor releases
# the arm as it loads or exits (LeRobot's goes limp), this loads while the scene is set, and saves two keys.
# load_during_reset: true
# cameras:                   # Not one that the policy itself has open.
#   - {name: overhead, source: 0}
