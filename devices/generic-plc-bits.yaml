# A controller that offers only plain bits. In your copy of this file, put in the addresses of your wiring sheet.
# Source: these addresses are those of the simulated cell, and of no real controller.
format: 1
description: A PLC with program number, start, stop, busy, done and fault
tested_against: the simulated cell, and a libmodbus server over TCP and RTU; no real PLC
driver: modbus
handshake: bits
notation: wire               # Or one_based, or reference (40001 is holding register 0).
unit: 1
word_order: high_first
identify: {table: input, address: 0, value: 0xCCB1}   # Any constant that it has, or `none`.
signals:
  program: {table: holding, address: 40}
  scene: {table: holding, address: 41}                # Optional: the start state's number.
  program_echo: {table: input, address: 1}
  start: {table: coil, address: 0}                    # Held until busy rises.
  stop: {table: coil, address: 1}                     # Held until busy falls.
  reset: {table: coil, address: 2}                    # Optional. Works as start does.
  busy: {table: discrete, address: 0}
  done: {table: discrete, address: 1}                 # Falls at the next start.
  fault: {table: discrete, address: 2}
  success: {table: discrete, address: 3}              # Optional.
stop_inputs:                                          # On while the stop holds.
  emergency_stop: [{table: discrete, address: 4}]
  protective_stop: [{table: discrete, address: 5}]
counters:                                             # Without these, counts are only sampled.
  emergency_stop: {table: input, address: 2}
  protective_stop: {table: input, address: 3}
  shield_veto: {table: input, address: 4}
