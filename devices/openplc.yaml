# OpenPLC v3 running reference/handshake.st. Its %MW0 is holding register 1024.
# Source: OpenPLC's addressing documentation.
# Check with `doctor --live` that `boot` differs after a restart: the program's counter must be retained.
format: 1
description: OpenPLC v3 with the sequence-and-acknowledge handshake in %MW0 to %MW31
tested_against: a libmodbus server with these addresses; never OpenPLC itself
driver: modbus
handshake: sequence
identify: handshake
notation: wire
unit: 1
word_order: high_first
base: 1024
