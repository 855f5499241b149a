# What `cellconsole demo --cell mujoco` runs. Each policy misjudges where the puck is by about noise_mm.
name: physics-demo
policies:
  - {name: incumbent, settings: noise_mm=25}
  - {name: candidate, settings: noise_mm=8}
tasks:
  - name: pick_and_place
    instruction: Lift the red puck to the blue mark.
    time_limit: 10
    start_states: {x_mm: [-80, 80], y_mm: [-40, 40]}
trials_per_task_per_condition: 25
planning: {rates: [0.35, 0.9], minutes_per_trial: 0.08}
