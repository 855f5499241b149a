format: 1
name: sample
policies:
  - {name: incumbent, slot: 1, checkpoint: step-10k, settings: temperature 0}
  - {name: candidate, slot: 2, command: [policy, "{instruction}"], url: "ws://127.0.0.1:8001"}
blocks_per_visit: 4
endpoint: milestones
comparisons: against_baseline
futility: false
alpha: 0.05
drop_beaten: false
display: masked
safety: {halt_on: {emergency_stop: 2}}
void_reasons: [fixture_fault]
operator_judges: [abort]
operator_ends_episode: false
max_block_gap: 30
blind_check_fraction: 0.5
planning: {rates: [0.5, 0.8], correlation: 0.2, minutes_per_trial: 2}
acceptance:
  tasks:
    - {name: tray, instruction: Fill the tray., time_limit: 45, start_states: {x_mm: [-40, 40]}}
  conditions: [{start_state: nominal}, {start_state: perturbed}]
  trials_per_task_per_condition: 4
  stopping_rule: sequential
  pass_rule: {statistic: wilson_lower_bound, confidence: 0.95, threshold: 0.5, sided: two}
  scoring: {rubric: rubric.md, grader: operator, qa_rescore_fraction: 0, max_grader_discrepancy: 0.05}
  artifacts: [per_rollout_log, rubric_scores, qa_discrepancy, wilson_bounds]
