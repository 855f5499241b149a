# Ten trials each, to drop what is plainly not worth floor time. A policy is rejected if the upper end of its
# interval is under the floor. One that is not rejected has not been selected: compare the survivors next.
#   cellconsole simulate screen.yaml --rates 0.1,0.5,0.8,0.85
format: 1
name: first-look
policies:
  - {name: small, slot: 1}
  - {name: medium, slot: 2}
  - {name: large, slot: 3}
  - {name: large-distilled, slot: 4}
tasks: [tray_load]
trials_per_task_per_condition: 10
screen: {floor: 0.7}
