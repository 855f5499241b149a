# A fixture that speaks lines of text. reference/line_fixture/line_fixture.ino is a sketch for it.
# {seq} numbers each line, so that a late reply cannot pass for a new one. In `expect`, * is any text.
# Source: these lines are this project's own.
format: 1
description: A microcontroller that presents a part on command
tested_against: the simulated fixture, and the sketch in simavr; no real board
driver: line
baud: 115200
terminator: lf
identify: {send: "ID {seq}", expect: "*CELLFIX 1 {seq}"}
idle: "CELLFIX *"             # While it moves, its answer begins with BUSY.
banner: "READY*"
errors: ["ERR*"]
reset:
  - {send: "RESET {seq} {scene}", expect: "OK {seq}", timeout: 15}
abort: "\nSTOP\n"
