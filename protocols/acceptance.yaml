# A purchase contract's acceptance test: three tasks, three conditions, fifty trials each. The clause below
# `acceptance:` is as a contract carries it. `sealed` shows the operator nothing per policy.
#   cellconsole simulate acceptance.yaml --rates 0.97
format: 1
name: cell-acceptance
policies:
  - {name: vendor-release, slot: 1}
display: sealed
blocks_per_visit: 10
acceptance:
  tasks: [tray_load, bin_pick, kit_insert]
  conditions:
    - {lighting: overhead_only, clutter: none, part: sku_a}
    - {lighting: overhead_and_window, clutter: light, part: sku_a}
    - {lighting: overhead_only, clutter: heavy, part: sku_b}
  trials_per_task_per_condition: 50
  pass_rule: {statistic: wilson_lower_bound, confidence: 0.95, threshold: 0.80}
  scoring: {rubric: milestones.md, grader: independent, qa_rescore_fraction: 0.25, max_grader_discrepancy: 0.05}
  artifacts: [per_rollout_log, rubric_scores, qa_discrepancy, wilson_bounds]
