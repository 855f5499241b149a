name: "study"
policies: [{"name": "incumbent", "slot": 1}, {"name": "candidate", "slot": 2}]
tasks: ["tray"]
trials_per_task_per_condition: 10
