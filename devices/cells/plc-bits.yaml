# A controller that cannot be reprogrammed. Copy the generic-plc-bits profile, put in the addresses of your
# wiring sheet, and name the copy here. As it stands, the controller is that of `cellconsole sim-cell`.
format: 1
controller:
  profile: generic-plc-bits
  host: 127.0.0.1
  port: 1502                 # Usually 502.
# cameras:
#   - {name: overhead, source: 0}
