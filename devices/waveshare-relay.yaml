# Waveshare Modbus RTU Relay, firmware of September 2021 or later. The board times the pulse itself.
# Source: Waveshare's wiki, for the coils and the timed pulse.
format: 1
description: Waveshare Modbus RTU relay board
tested_against: its documented frames, on a pseudo-terminal; no real board
driver: modbus_relay
baud: 9600
unit: 1
notation: wire
identify: none
coil: 0
timed_pulse: 0x0200
