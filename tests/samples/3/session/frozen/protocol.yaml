name: study
policies:
- name: incumbent
  command: [rollout, '(withheld: e52575c3c2f0eb71)']
- name: candidate
  command: [rollout, '(withheld: 3ddebdc1c0d4322e)']
  weights: model
tasks:
- name: tray
  start_states: layouts.csv
  props: [tray]
trials_per_task_per_condition: 2
measurements:
- {name: peak_force, unit: N, max: 40}
stopping_rule: fixed
scoring: {rubric: rubric.md, grader: independent}
