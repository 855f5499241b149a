# What `cellconsole demo` runs.
name: demo
policies:
  - {name: incumbent, slot: 1}
  - {name: candidate, slot: 2}
tasks:
  - name: tray_load
    instruction: Put the yellow part in the blue tray.
    time_limit: 10
    start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}
trials_per_task_per_condition: 25
planning: {rates: [0.35, 0.9], minutes_per_trial: 0.06}
