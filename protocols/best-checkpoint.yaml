# Which checkpoint of a training run should replace the one in production?
# All but the first race for one place. The pick then meets the first on fresh blocks, at the full alpha.
#   cellconsole simulate best-checkpoint.yaml --rates 0.55,0.2,0.5,0.7,0.9,0.75
format: 1
name: best-checkpoint
policies:
  - {name: prod, slot: 1}            # The baseline. It sits the race out.
  - {name: step-10k, slot: 2}        # Names that differ only in a number get a plot of success against it.
  - {name: step-20k, slot: 3}
  - {name: step-30k, slot: 4}
  - {name: step-40k, slot: 5}
  - {name: step-50k, slot: 6}
race: {trials: 75}                   # For all the candidates together. Add `baseline: false` to race all six.
tasks:
  - name: tray_load
    instruction: Put the part in the tray.
    time_limit: 45
    start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}
trials_per_task_per_condition: 80    # The confirmation's budget, for each of its two policies.
safety:
  drop_policy_on: {protective_stop: 2}   # Such a candidate leaves, and the others go on.
scoring: {rubric: rubric.md}
planning: {rates: [0.55, 0.2, 0.5, 0.7, 0.9, 0.75]}
