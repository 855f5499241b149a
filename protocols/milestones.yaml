# Partial credit, for policies that seldom finish. A pair goes to the policy that got further.
#   cellconsole simulate milestones.yaml --rates 0.1,0.5
format: 1
name: tray-milestones
policies:
  - {name: from-scratch, slot: 1}
  - {name: fine-tuned, slot: 2}
tasks:
  - name: tray_load
    instruction: Put the part in the tray.
    start_states: [left edge, centre, right edge, against the fence]
trials_per_task_per_condition: 60
endpoint: milestones                 # Or: success; or preference, the operator's choice in each pair.
blind_check_fraction: 0.2            # On this share of pairs, the operator guesses which was the baseline.
scoring: {rubric: milestones.md}
planning: {rates: [0.1, 0.4]}
