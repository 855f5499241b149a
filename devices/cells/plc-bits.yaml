# A controller that cannot be reprogrammed. Put the addresses of your wiring sheet into its profile, of which
# `cellconsole new` writes a copy. As it stands, the controller is that of `cellconsole sim-cell`.
format: 1
controller:
  profile: generic-plc-bits
  host: 127.0.0.1
  port: 1502                 # Usually 502.
# cameras:
#   - {name: overhead, source: 0}
