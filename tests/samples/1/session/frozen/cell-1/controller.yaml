# Any PLC that runs the sequence-and-acknowledge handshake. reference/handshake.st is a program for it.
# A cell file can move the registers with `base:` and change the `unit:`.
# Source: the handshake is this project's own; docs/handshake.md gives its registers.
format: 1
description: A PLC with the sequence-and-acknowledge handshake
tested_against: the simulated cell, and a libmodbus server over TCP and RTU; no real PLC
driver: modbus
handshake: sequence
identify: handshake          # The signature register must hold 0xCC01.
notation: wire               # Addresses count from 0, as they go on the wire.
unit: 1
word_order: high_first
base: 0                      # The first of 32 holding registers.
intervention_kind: shield_veto
