# No wiring at all: people do every step when prompted. Abort cannot stop the robot.
format: 1
drivers:
  select: manual             # Not blind. With `second_person`, someone else runs `cellconsole loader`.
  start: manual
  reset: manual
  safety: manual
# cameras:
#   - {name: overhead, source: 0}
