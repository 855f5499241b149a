# A GRBL 1.1 stage. The cell file gives the moves, such as:
#   reset:
#     - {send: "G90 G0 X{x_mm} Y{y_mm}", expect: ok}
# `ok` may mean queued, so the reset lasts until GRBL says that it is idle.
# Opening the port restarts an Uno, which then takes the place where it stands for zero. So the first reset
# homes the stage. With homing off, it asks the operator to put the stage at its zero mark.
# Abort is a feed hold. The held move is then dropped, never resumed, and the next reset homes again.
# Source: GRBL's interface document, doc/markdown/interface.md in gnea/grbl.
format: 1
description: GRBL 1.1
tested_against: a scripted port that follows GRBL's interface document; no real board
driver: line
baud: 115200
terminator: lf               # Only one: an empty line earns an `ok` too.
identify: {send: "?", expect: "<*>", terminate: false}
idle: "<Idle*>"
banner: "Grbl *"
errors: ["error:*", "ALARM:*"]
abort: "!"
origin:
  lost: "<Alarm*>"
  held: "<Hold:0*>"
  restart: "\x18"
  home: {send: "$H", expect: ok, timeout: 120}
  no_switches: "error:5"
  zero: {send: "G92 X0 Y0 Z0", expect: ok}
