# What each key means, by its model. `make reference` joins this with the code's types and defaults.
Protocol:
  format: The version of this file's format.
  name: The study's name. The operator sees it, so keep policies' names out of it.
  policies: The policies, 8 at most, or with a race 32 candidates and a baseline. The first is the baseline.
  tasks: What the robot is to do.
  conditions: "Every task runs under each. A condition is a name, or values such as `{lighting: dim}`."
  trials_per_task_per_condition: The budget. Each policy runs at most this many trials in each scenario.
  blocks_per_visit: Blocks in one scenario before the changeover. Fewer let the rule stop sooner.
  measurements: Numbers to record for each attempt, such as its peak force.
  endpoint: "What wins a pair. With `time`, a success beats a failure, and the faster of two successes wins. `{measurement: NAME}` names a measurement."
  time_tolerance: Two successes within this many seconds tie.
  comparisons: Which policies are asked "is it better?".
  stopping_rule: "`sequential` stops as soon as it can. `fixed` decides once, at the end."
  futility: Give up once an answer has become very unlikely.
  alpha: The chance of naming any false winner, over all comparisons.
  drop_beaten: With three or more policies, one that has lost a comparison leaves the study.
  display: What the operator sees. `masked` shows results by rank, `sealed` shows none, and `open` is not blind.
  pass_rule: Asks whether each policy clears a success rate in every scenario.
  no_worse: Asks whether each candidate is no worse than the baseline.
  screen: Rejects policies that are clearly too poor. It compares nothing.
  race: Picks one of many candidates. The other questions are then asked of the pick and the baseline.
  canary: Gives the second policy a random share of real jobs.
  safety: Limits on safety interventions.
  scoring: Who scores, and by which rubric.
  artifacts: The archive's tables. With none listed, it has all.
  void_reasons: The reasons for which the operator may void an attempt. None may be the policy's fault.
  operator_judges: Incidents that the operator may score either way. The others make a trial a failure.
  operator_ends_episode: A score key also ends the episode. Use it for policies that never say they are done.
  max_block_gap: A block that lies idle for more minutes than this is run again, whole.
  blind_check_fraction: The share of pairs in which the operator guesses which trial was the baseline's.
  warm_up: Uncounted runs of each policy before its first block, and after a change to how it is reached.
  customer: Heads an acceptance report. This and any other key may also stand under `acceptance`.
  site: Heads an acceptance report.
  cell_serial: Heads an acceptance report.
  contract_clause: Heads an acceptance report.
  retest_of: The folder of the failed session that this one repeats, relative to the protocol.
  planning: What `plan` assumes. It affects no result.
Policy:
  name: Its name in the results.
  slot: Its program number on the controller.
  command: The program that runs it, as a list of arguments. Shared files have a fingerprint in place of the arguments.
  env: Variables that are added to the command's environment. In a value, `${NAME}` is filled in from the console's.
  folder: Where the command runs, relative to the protocol. By default, the protocol's own folder.
  url: The address of its openpi server.
  api_key: The environment variable that holds the server's API key, as `${NAME}`.
  checkpoint: Text that identifies it in reports. The ROS 2 driver can send it to the robot.
  settings: More such text.
  weights: A file or folder on this PC, relative to the protocol. It is hashed, and checked before each trial.
  sha256: The hash that its weights should have.
Task:
  name: Its name in the results.
  instruction: What the operator, the grader and the policy are told.
  time_limit: Seconds after which the episode is stopped.
  min_seconds: Unattended, a success that the cell signals sooner than this waits for a person. Left out, it is 1 second; 0 trusts every signal.
  max_seconds: A success that takes longer is a failure.
  start_states: "A list, a `.csv` or `.xlsx` file with a row for each, or ranges such as `{x_mm: [-40, 40]}`."
  order: "How a list of start states is gone through: in shuffled passes, or as `listed`, where the rule looks only at the end of a pass."
  props: What the task needs at hand, up to 30. The changeover shows them.
  threshold: This task's own bar, in place of the pass rule's.
  rubric: This task's own rubric.
  photo: A picture of how the scene should look, for the operator's card.
  photos: Such pictures by a listed start state's name or number.
  deferred: Its blocks wait until an amendment takes it up again.
PassRule:
  statistic: What is compared with the threshold, unless `early` is set.
  confidence: How sure the pass must be.
  threshold: The success rate that must be shown to be exceeded.
  sided: "`one` makes passing a little easier. Use what the contract says."
  early: An exact sequential test decides, and can pass before the full count.
NoWorse:
  margin: How much less often the candidate may succeed. 0.10 is ten points.
Elimination:
  floor: A policy is rejected if its upper bound is under this rate.
  confidence: That of the upper bound.
RaceSettings:
  trials: The most that the race may take, for all the candidates together. At least two for each.
  baseline: Whether the first policy is a baseline, which sits the race out. If not, it races too.
Canary:
  fraction: The candidate's share of the jobs.
  rollback_on: "Counts of safety events that roll it back at once, such as `{emergency_stop: 1}`."
Safety:
  allow: "How many more events of a kind than the baseline a candidate may have, or how many in all in an acceptance, before the gate calls it riskier. For example `{protective_stop: 2, critical_failure: 1}`."
  halt_on: "Counts that end the study, such as `{emergency_stop: 2}` or `{any: 5}`."
  drop_policy_on: Counts at which one of three or more policies leaves.
Measurement:
  name: Letters, digits and underscores. It is the name in a `MEASURE` line or a profile, and that of its column.
  unit: Printed beside its values.
  min: A lower value is a grave safety event.
  max: A higher value is a grave safety event.
  better: Which way is better. Left out, it is away from the only limit.
  ask: The operator types it in with each score.
  trace: Take it from a trace among the attempt's attachments.
TraceSource:
  column: The trace's column.
  take: Which of the column's values.
  file: The trace's file, where several have that column.
MeasuredEndpoint:
  measurement: A success beats a failure. Between two successes or two failures, the better value of this wins.
  tolerance: Two values that differ by at most this much tie.
Scoring:
  rubric: A Markdown file that says what a success is, relative to the protocol.
  grader: Whose scores count.
  qa_rescore_fraction: The share of clips that a second person scores.
  max_grader_discrepancy: If they disagree more often than this, the scenario is scored again.
Planning:
  rates: The true success rates to plan for, the baseline's first. Two, or with a race, one for each policy.
  seconds: Their typical times to success.
  correlation: Between the two outcomes of a pair. Leave it at 0 unless you have measured it.
  minutes_per_trial: With the reset. Otherwise the mean time limit plus a minute.
CellFile:
  format: The version of this file's format.
  controller: A PLC or robot controller on Modbus.
  fixtures: Stages, feeders and relays that move in a reset, in their order.
  cameras: Every attempt is filmed by each.
  drivers: Which driver does each job. One that is left out falls to the controller, or else to the operator.
  settings: The settings of `mujoco`, `opcua`, `ros2` or your own driver, under its name.
  commands: How programs on this PC are driven.
  openpi: Where the robot's openpi client connects.
  load_time: Every load is padded to this many seconds, so that the wait does not give the policy away. Left out or 0, the console measures it each time it opens.
  load_during_reset: Load the policy while the scene is reset. In a reset by hand, a program with a `ready` line then loads with no key. Set it only if loading neither moves nor releases the arm.
  automatic_reset: "`guarded` lets the reset follow the score. Set it only if nobody can reach into the cell."
  halt_after_policy_faults: Unattended running halts after this many crashes in a row, or this many blocks in a row that were put off for a failed load.
  notify: A command that tells people.
  fleet: This cell's part in a study that several cells run.
  simulated: Marks every screen and report SIMULATED.
Wired:
  profile: A shipped profile's name, or a path from the cell file's folder.
  host: For Modbus TCP, a name or an IP address.
  port: With a host, 502 by default. Without one, a serial port's path, `socket://HOST:PORT` or `rfc2217://HOST:PORT`.
  usb: Finds a serial port by what it is, since its path can change.
  baud: By default the profile's. A controller's is 19200.
  parity: Of a serial port.
  stop_bits: Of a serial port.
  unit: The Modbus unit. By default the profile's.
  timeout: Seconds to wait for one reply.
Controller:
  base: The handshake's first register. By default the profile's.
  poll: Seconds between two polls.
  patience: It is at fault once it is silent or frozen this long. On RTU, keep this above three times `timeout`.
  program: The one program that it starts where another driver selects the policy.
  success_signal: Use its own judgement of success.
Fixture:
  name: Shown in messages.
  reset: A line fixture's exchanges for one reset, in place of the profile's.
  channel: Which relay of the board.
  pulse: Seconds for which a reset closes the relay.
  boot_time: Seconds that it may take to answer once its port is opened.
Exchange:
  send: The line to send.
  expect: The reply that says it is done. `*` stands for any text.
  timeout: Seconds to wait for that.
  terminate: Whether a line ending is sent.
Usb:
  vid: The vendor's number. `doctor` lists the ports in this form.
  pid: The product's number.
  serial_number: Tells two adapters apart.
  location: So does the socket that it is in.
Camera:
  name: Part of each clip's file name.
  source: An index, a path such as one in `/dev/v4l/by-id/`, or an `rtsp://` or `http://` address.
  width: Asked of a USB camera. Give the height too.
  height: Asked of a USB camera.
  fps: Asked of a USB camera. The check fails one below 80% of this or, without it, below 5.
  pre_roll: Seconds that each clip shows before the start key.
  fixed: False for a camera on the wrist, whose view is meant to change.
Drivers:
  select: "`controller`, `command`, `openpi`, `manual`, `second_person`, or another package's driver."
  start: "`controller`, `command`, `manual`, or another. With `manual`, abort cannot stop the robot."
  reset: "`controller`, `command`, `manual`, `fixtures` (those alone), or another."
  safety: "`controller`, `manual`, or another. With `manual`, only the operator logs safety events."
CommandLines:
  episode: The program that runs an episode, where the policy is not itself a command.
  reset: The program that resets the scene.
  changeover: The program that sets the cell up for another task or condition, or `none` if the reset does it all. Left out, a person does it.
  env: Variables that are added to every program's environment. In a value, `${NAME}` is filled in from the console's.
  keep_loaded: Load every policy once, and keep them all.
  milestone: The line that ticks a milestone, with * for its name or number. Set it only if every policy prints it.
  ready: The line that says a program has loaded. It is then launched before the start key.
  start_line: The lines that it is sent at the start key.
  done: The line that ends an episode.
  success: The line that ends it as a success. Give `failure` too.
  failure: The line that ends it as a failure.
  errors: Lines that mean it has failed. It is then killed.
  reset_line: What a policy's program is sent to make it reset.
  reset_done: What it prints when it has.
  stop_line: Ends a program that is at rest, so that it can close its files. It must cause no motion.
  requires: Arguments that every policy's command must have.
  dataset_flag: The argument that names a LeRobot dataset.
  timeout: Seconds allowed for loading, for a reset, and for a changeover.
Router:
  host: The address on which the router listens.
  port: Its port.
  shadow: A server that is sent a copy of every request, and never obeyed.
  shadow_api_key: The environment variable that holds the shadow's API key, as `${NAME}`.
  patience: Seconds to wait for a server that is busy.
Notify:
  command: It is run with no shell, and given the masked status on its input.
  idle_minutes: Also tell people when nothing has happened for this long.
  timeout: Seconds after which it is stopped.
FleetCell:
  name: By default, the name of its session's folder.
  tasks: The tasks that it can run. By default, all.
  policies: How it reaches a policy, by that policy's name.
OwnReach:
  slot: In place of the protocol's.
  command: In place of the protocol's.
  env: In place of the protocol's.
  url: In place of the protocol's.
