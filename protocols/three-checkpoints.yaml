# Which of three checkpoints should ship? All pairs are compared, and one that is beaten or unsafe leaves.
# The nominal condition always starts from the middle of the ranges, and the perturbed one covers them, which
# exposes a policy that has memorised one pose.
#   cellconsole simulate three-checkpoints.yaml --rates 0.3,0.6,0.9
format: 1
name: three-checkpoints
policies:
  - {name: step-30k, slot: 1}
  - {name: step-60k, slot: 2}
  - {name: step-90k, slot: 3}
tasks:
  - name: tray_load
    instruction: Put the part in the tray.
    time_limit: 45
    start_states: {x_mm: [-40, 40], yaw_deg: [-30, 30]}
conditions:
  - {start_state: nominal}
  - {start_state: perturbed}
trials_per_task_per_condition: 40
blocks_per_visit: 2                  # Blocks in one scenario before the next. The rule looks after each round.
comparisons: all_pairs               # Or: against_baseline.
drop_beaten: true
safety:
  drop_policy_on: {protective_stop: 3}
scoring: {rubric: rubric.md}
planning: {rates: [0.5, 0.8]}
