name: "renamed"
policies: [{"name": "incumbent", "slot": 1}, {"name": "candidate", "slot": 2, "weights": "model"}]
tasks: [{"name": "tray", "max_seconds": 30}, {"name": "lid", "rubric": "lid.md"}]
trials_per_task_per_condition: 20
no_worse: {"margin": 0.2}
warm_up: 1
blocks_per_visit: 1
stopping_rule: "fixed"
