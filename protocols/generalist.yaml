# A generalist: one policy for many tasks. Is the new checkpoint better overall, and has it lost any task?
#
# Rehearse a candidate that is better on all but one:
#   cellconsole simulate generalist.yaml --rates 0.1,0.95 --rates-for cable=0.9,0.1
name: generalist
policies:
  - {name: incumbent, slot: 1}
  - {name: candidate, slot: 2}
tasks:
  # One sheet serves all four: its `task` column says whose each row is. Each task goes through its rows
  # in shuffled passes, so an early stop has seen a random sample of them.
  - name: tray
    instruction: Put the yellow part in the tray.
    time_limit: 45
    start_states: generalist-layouts.csv
    props: [yellow part, tray]      # The changeover shows them.
    rubric: milestones.md           # A failure is asked how far it got.
  - name: cable                     # With no milestones, it is pass or fail.
    instruction: Plug the cable into the socket.
    time_limit: 60
    start_states: generalist-layouts.csv
    props: [USB-C cable, socket block]
  - name: towel
    instruction: Fold the towel in half.
    time_limit: 90
    start_states: generalist-layouts.csv
    props: [hand towel]
  - name: drawer
    instruction: Open the drawer.
    time_limit: 30
    start_states: generalist-layouts.csv
    props: [drawer unit]
endpoint: milestones                # Each pair goes to the policy that got further.
trials_per_task_per_condition: 20   # The most that any task gets, the task guard's blocks included.
blocks_per_visit: 5                 # Pairs between changeovers.
planning: {rates: [0.5, 0.75], minutes_per_trial: 2}
