# Is the candidate better than what runs today? One task, pairs in secret order, and a stop as soon as
# the evidence allows.
#   cellconsole simulate ab.yaml --rates 0.5,0.8
format: 1
name: tray-ab
policies:                            # The first is the baseline.
  - {name: incumbent, slot: 1}       # slot: the controller's program number.
  - {name: candidate, slot: 2, checkpoint: run-41/step-90000}
tasks:
  - name: tray_load
    instruction: Put the part in the tray.
    time_limit: 45                   # Seconds. Past it, the episode is stopped.
    start_states: {x_mm: [-40, 40], y_mm: [-25, 25], yaw_deg: [-30, 30]}
trials_per_task_per_condition: 100   # Per policy: the most that will be run.
stopping_rule: sequential
alpha: 0.05
display: masked
safety:
  halt_on: {emergency_stop: 2}
scoring: {rubric: rubric.md}
planning: {rates: [0.5, 0.75], minutes_per_trial: 2}   # Only `plan` reads this.
