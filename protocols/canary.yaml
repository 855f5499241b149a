# The candidate does a secret tenth of the real work. If it has more failures and safety interventions than
# chance explains, every later job goes to the incumbent.
#   cellconsole simulate canary.yaml --rates 0.95,0.4
format: 1
name: tray-canary
policies:                            # The incumbent first.
  - {name: incumbent, slot: 1}
  - {name: candidate, slot: 2}
tasks: [tray_load]
trials_per_task_per_condition: 150   # In a canary: the jobs of both policies together.
canary:
  fraction: 0.1
  rollback_on: {emergency_stop: 1}   # On any job. It needs no statistics.
alpha: 0.05                          # One-sided: the chance of rolling back an equal candidate.
planning: {rates: [0.95, 0.5], minutes_per_trial: 1}
