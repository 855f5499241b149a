# A Universal Robots controller whose program runs the handshake in the free registers 128 to 159, with
# read_port_register and write_port_register. Never lower the base: low addresses drive real outputs.
# A stop pauses that program, so it cannot count stops. They are sampled from the robot's own registers.
# Source: Universal Robots' support article "Modbus Server" (128 to 255 are free), and published
# transcriptions of its register table (261, 262, 265).
format: 1
description: Universal Robots CB3 or e-Series with the sequence-and-acknowledge handshake
tested_against: a libmodbus server with these addresses; never a robot
driver: modbus
handshake: sequence
identify: handshake
notation: wire
unit: 255                    # What the maker's own client sends. Whether the server minds is not known.
word_order: high_first
base: 128
stop_inputs:
  protective_stop:
    - {table: holding, address: 261}   # Protective stop.
    - {table: holding, address: 265}   # A safety signal demands a stop, as an open guard does. The robot can
                                       # be wired to resume by itself afterwards, so the episode is aborted.
  emergency_stop:
    - {table: holding, address: 262}   # Emergency stop. If 265 rises with it, that is one event.
