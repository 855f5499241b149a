name: "study"
policies: [{"name": "incumbent", "slot": 1}, {"name": "candidate", "slot": 2}]
tasks: ["tray"]
trials_per_task_per_condition: 1
stopping_rule: "fixed"
scoring: {"rubric": "rubric.md", "grader": "independent", "qa_rescore_fraction": 0.5, "max_grader_discrepancy": 0.3}
