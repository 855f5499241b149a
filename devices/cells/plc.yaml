# A PLC cell. Put in the PLC's address. As it stands, the controller is that of `cellconsole sim-cell`.
format: 1
controller:
  profile: generic-plc       # Or openplc, or the path of your own profile.
  host: 127.0.0.1
  port: 1502                 # Usually 502. For Modbus RTU: no host, and `port: /dev/ttyUSB0`.
# fixtures:
#   - {name: nest, profile: line-fixture, port: /dev/ttyACM0}
#   - {name: feeder, profile: waveshare-relay, usb: {vid: 0x1a86, pid: 0x7523}, channel: 1, pulse: 0.7}
# cameras:
#   - {name: overhead, source: 0, width: 1280, height: 720, fps: 30}
