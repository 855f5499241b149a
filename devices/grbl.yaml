# A GRBL 1.1 stage. The cell file gives the moves, such as:
#   reset:
#     - {send: "G90 G0 X{x_mm} Y{y_mm}", expect: ok}
#     - {send: "G4 P0.01", expect: ok, timeout: 30}   # `ok` may mean queued. This one comes after the move.
# Abort is a feed hold. The console never resumes or unlocks GRBL, and is at fault until it is idle again.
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
