# A Universal Robots arm whose program runs the handshake. Put in the robot's address.
format: 1
controller: {profile: universal-robots, host: 127.0.0.1, port: 502}
# fixtures:
#   - name: stage
#     profile: grbl
#     port: /dev/ttyUSB0
#     reset:                 # {x_mm} is the start state's value of that name.
#       - {send: "G90 G0 X{x_mm}", expect: ok}
# cameras:
#   - {name: overhead, source: 0}
