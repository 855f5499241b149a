name: "study"
policies: [{"name": "incumbent", "command": ["rollout", "--checkpoint", "v1"]}, {"name": "candidate", "command": ["rollout", "--checkpoint", "v2"], "weights": "model"}]
tasks: [{"name": "tray", "start_states": "layouts.csv", "props": ["tray"]}]
trials_per_task_per_condition: 2
measurements: [{"name": "peak_force", "unit": "N", "max": 40}]
stopping_rule: "fixed"
scoring: {"rubric": "rubric.md", "grader": "independent"}
