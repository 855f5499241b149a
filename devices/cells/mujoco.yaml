# A SIMULATED arm with physics, to rehearse a protocol. It needs the extra cellconsole[mujoco].
# A start state's x_mm (-100 to 100) and y_mm (-50 to 50) place the puck.
format: 1
simulated: true
drivers: {select: mujoco, start: mujoco, reset: mujoco}
settings:
  mujoco:
    camera_port: 8765
    # Your own, from a file in this folder or from an installed package:
    # environment: rehearsal:environment   # environment() gives a Gymnasium one with render_mode="rgb_array".
    #                                      # reset's options hold the start state, and info has "success".
    # policy: rehearsal:policy             # policy(policy, seed) gives a function from observation to action.
automatic_reset: guarded
cameras:
  - {name: side, source: "http://127.0.0.1:8765/stream.mjpg", pre_roll: 0.3, fixed: false}
