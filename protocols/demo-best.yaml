# What `cellconsole demo --goal best` runs.
name: demo
policies:
  - {name: incumbent, slot: 1}
  - {name: step-10k, slot: 2}
  - {name: step-20k, slot: 3}
  - {name: step-30k, slot: 4}
  - {name: step-40k, slot: 5}
race: {trials: 32}
tasks:
  - name: tray_load
    instruction: Put the yellow part in the blue tray.
    time_limit: 10
    start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}
trials_per_task_per_condition: 25
planning: {rates: [0.35, 0.2, 0.5, 0.92, 0.6], minutes_per_trial: 0.06}
