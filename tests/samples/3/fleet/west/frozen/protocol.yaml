name: "study"
policies: [{"name": "prod", "slot": 1}, {"name": "ck10", "slot": 2}, {"name": "ck20", "slot": 3}]
tasks: ["tray", "lid"]
trials_per_task_per_condition: 8
race: {"trials": 8}
blocks_per_visit: 1
