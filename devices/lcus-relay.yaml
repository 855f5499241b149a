# LCUS USB relay boards (CH340). They confirm nothing, and stay closed if the console dies in mid-pulse.
# Source: the frames that several published drivers agree on, among them jarwyg/USB_RELAY.
format: 1
description: LCUS USB relay board
tested_against: its documented frames, on a pseudo-terminal; no real board
driver: frames
baud: 9600
identify: none
close: "A0 {channel} 01 {sum}"
release: "A0 {channel} 00 {sum}"
