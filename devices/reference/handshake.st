(* The controller's side of the sequence-and-acknowledge handshake, in IEC 61131-3 Structured Text.
   docs/handshake.md gives the rules. Call the block `handshake` in a cyclic task of 20 ms or less.

   Over OPC UA, as on Siemens and Beckhoff: take the block alone. Its variables command, abort, heartbeat,
   presence and status are the five nodes. Publish them, and leave the first four out of the call.
   Over Modbus: the program after the block copies them to and from registers, at OpenPLC v3's addresses.

   Tested against: no PLC. matiec compiles it; no maker's own compiler has. The tests translate it statement
   by statement into C and run that behind a libmodbus server, where it passes `cellconsole test-handshake`.

   It is no safety function. The stop inputs only report what the safety circuit has already done. *)
FUNCTION_BLOCK handshake
  VAR_INPUT
    (* Written by the console. *)
    command : ARRAY[0..9] OF UINT;
    abort : ARRAY[0..1] OF UINT;
    heartbeat : UINT;
    presence : UINT;                      (* Only consoles read it. *)

    (* Your cell. *)
    robot_ready : BOOL;
    robot_moving : BOOL;
    robot_done : BOOL;                    (* Held until the run output falls. *)
    robot_success : BOOL;                 (* Valid with robot_done. *)
    robot_fault : BOOL;
    emergency_clear : BOOL;               (* Off during a stop, so that a broken wire reads as one. *)
    protective_clear : BOOL;
    shield_veto : BOOL;
    clock_seconds : UDINT;                (* The real-time clock. It may stay 0 where boot_count is retained. *)
  END_VAR
  VAR_OUTPUT
    status : ARRAY[0..15] OF UINT;        (* Read by the console. *)

    (* The robot moves only while a run output is on, and halts where it is when that falls. *)
    run_episode : BOOL;
    run_reset : BOOL;
    program_number : UINT;
    scene_number : UINT;
  END_VAR
  VAR CONSTANT
    FIRST_SLOT : UINT := 1;               (* The program numbers that your robot has. *)
    LAST_SLOT : UINT := 8;
    HAS_SUCCESS_SIGNAL : BOOL := TRUE;
  END_VAR
  VAR RETAIN
    boot_count : UINT;                    (* OpenPLC forgets it, so the clock is added to it. *)
  END_VAR
  VAR
    cmd_seq, cmd_boot, cmd_stops, cmd_tick, cmd_code, cmd_slot, cmd_scene, cmd_trial, cmd_checksum,
      cmd_seq_again, abort_boot, abort_seq : UINT;
    revision, signature, boot, tick, ack_seq, ack_result, done_seq, done_result, loaded_slot, cell_state,
      stop_bits, stops, emergency_stops, protective_stops, interventions : UINT;
    begun : BOOL;
    active : BOOL;                        (* A command has been accepted, and is not yet done. *)
    active_seq : UINT;
    active_code : UINT;
    ending : UINT;                        (* Its done_result, once that is decided. *)
    quiet_ticks : UINT;                   (* Since the console was last heard. *)
    last_heartbeat : UINT;
    next_seq : UINT;
    age : UDINT;
    weighted : UDINT;
    stopped : BOOL;
    was_emergency : BOOL;
    was_protective : BOOL;
    was_veto : BOOL;
    hour_timer : TON;
    next_tick : TIME;
  END_VAR

  (* An OPC UA server may write in mid-scan, so the rules work on a copy. *)
  cmd_seq := command[0];
  cmd_boot := command[1];
  cmd_stops := command[2];
  cmd_tick := command[3];
  cmd_code := command[4];
  cmd_slot := command[5];
  cmd_scene := command[6];
  cmd_trial := command[7];
  cmd_checksum := command[8];
  cmd_seq_again := command[9];
  abort_boot := abort[0];
  abort_seq := abort[1];

  (* Rule 1: a new boot number at every start, and before the sequence numbers run out. *)
  IF NOT begun OR (ack_seq >= 65000 AND NOT active AND quiet_ticks >= 40) THEN
    boot_count := UDINT_TO_UINT((UINT_TO_UDINT(boot_count) + clock_seconds MOD 65535) MOD 65535) + 1;
    IF boot_count = cmd_boot THEN
      boot_count := boot_count MOD 65535 + 1;
    END_IF;
    begun := TRUE;
    signature := 16#CC01;
    boot := boot_count;
    ack_seq := 0;
    ack_result := 0;
    done_seq := 0;
    done_result := 0;
  END_IF;

  (* A timer that restarted for every tick would lose two scans each time, and slow the watchdog. *)
  hour_timer(IN := NOT hour_timer.Q, PT := T#3600000ms);
  IF hour_timer.ET + T#100ms < next_tick THEN
    next_tick := T#100ms;
  END_IF;
  IF hour_timer.ET >= next_tick THEN
    next_tick := next_tick + T#100ms;
    tick := UDINT_TO_UINT((UINT_TO_UDINT(tick) + 1) MOD 65536);
    IF quiet_ticks < 1000 THEN
      quiet_ticks := quiet_ticks + 1;
    END_IF;
  END_IF;
  IF heartbeat <> last_heartbeat THEN
    last_heartbeat := heartbeat;
    quiet_ticks := 0;
  END_IF;

  (* Rule 2: count edges in every scan, and never clear a count. *)
  stop_bits := 0;
  IF NOT emergency_clear THEN
    stop_bits := stop_bits + 1;
    IF NOT was_emergency THEN
      emergency_stops := UDINT_TO_UINT((UINT_TO_UDINT(emergency_stops) + 1) MOD 65536);
    END_IF;
  END_IF;
  IF NOT protective_clear THEN
    stop_bits := stop_bits + 2;
    IF NOT was_protective THEN
      protective_stops := UDINT_TO_UINT((UINT_TO_UDINT(protective_stops) + 1) MOD 65536);
    END_IF;
  END_IF;
  IF shield_veto AND NOT was_veto THEN
    interventions := UDINT_TO_UINT((UINT_TO_UDINT(interventions) + 1) MOD 65536);
  END_IF;
  was_emergency := NOT emergency_clear;
  was_protective := NOT protective_clear;
  was_veto := shield_veto;
  stopped := stop_bits <> 0;
  stops := UDINT_TO_UINT((UINT_TO_UDINT(emergency_stops) + UINT_TO_UDINT(protective_stops)) MOD 65536);

  (* Rule 3: an abort that has overtaken its command cancels it. *)
  next_seq := UDINT_TO_UINT((UINT_TO_UDINT(ack_seq) + 1) MOD 65536);
  IF abort_boot = boot AND abort_seq = next_seq THEN
    ack_seq := next_seq;
    ack_result := 2;
    quiet_ticks := 0;
  END_IF;

  (* Rule 4: what ends a command. It is done only once the robot is at rest. *)
  IF active AND ending = 0 THEN
    IF stopped THEN
      ending := 5;
    ELSIF robot_fault THEN
      ending := 6;
    ELSIF robot_done AND (active_code = 2 OR NOT HAS_SUCCESS_SIGNAL) THEN
      ending := 1;
    ELSIF robot_done AND robot_success THEN
      ending := 2;
    ELSIF robot_done THEN
      ending := 3;
    ELSIF abort_boot = boot AND abort_seq = active_seq THEN
      ending := 4;
    ELSIF quiet_ticks >= 20 THEN
      ending := 7;
    END_IF;
  ELSIF active AND NOT robot_moving AND NOT robot_done THEN
    active := FALSE;
    done_result := ending;
    done_seq := active_seq;
  END_IF;

  (* Rules 5 and 6: only a whole command with the next number is answered, and only once. *)
  weighted := UINT_TO_UDINT(cmd_seq) + 2 * UINT_TO_UDINT(cmd_boot) + 3 * UINT_TO_UDINT(cmd_stops)
    + 4 * UINT_TO_UDINT(cmd_tick) + 5 * UINT_TO_UDINT(cmd_code) + 6 * UINT_TO_UDINT(cmd_slot)
    + 7 * UINT_TO_UDINT(cmd_scene) + 8 * UINT_TO_UDINT(cmd_trial);
  age := (UINT_TO_UDINT(tick) + 65536 - UINT_TO_UDINT(cmd_tick)) MOD 65536;
  IF cmd_checksum = UDINT_TO_UINT(weighted MOD 65536) AND cmd_seq_again = cmd_seq
    AND cmd_boot = boot AND cmd_seq = next_seq AND ack_seq <> next_seq AND NOT active THEN
    IF stopped THEN
      ack_result := 4;
    ELSIF NOT robot_ready OR robot_moving OR robot_done OR robot_fault THEN
      ack_result := 3;
    ELSIF cmd_stops <> stops THEN
      ack_result := 6;
    ELSIF age > 20 THEN
      ack_result := 7;
    ELSIF cmd_code <> 1 AND cmd_code <> 2 THEN
      ack_result := 8;
    ELSIF cmd_code = 1 AND (cmd_slot < FIRST_SLOT OR cmd_slot > LAST_SLOT) THEN
      ack_result := 5;
    ELSE
      ack_result := 1;
      active := TRUE;
      active_seq := cmd_seq;
      active_code := cmd_code;
      ending := 0;
      loaded_slot := cmd_slot;
      program_number := cmd_slot;
      scene_number := cmd_scene;
    END_IF;
    ack_seq := cmd_seq;
    quiet_ticks := 0;
  END_IF;

  run_episode := active AND ending = 0 AND active_code = 1;
  run_reset := active AND ending = 0 AND active_code = 2;
  IF active THEN
    cell_state := active_code;
  ELSIF robot_ready AND NOT (robot_moving OR robot_done OR robot_fault) THEN
    cell_state := 0;
  ELSE
    cell_state := 3;
  END_IF;

  (* Rule 7: the two revisions differ for as long as the status is being changed. *)
  revision := UDINT_TO_UINT((UINT_TO_UDINT(revision) + 1) MOD 65536);
  status[15] := revision;
  status[1] := signature;
  status[2] := boot;
  status[3] := tick;
  status[4] := ack_seq;
  status[5] := ack_result;
  status[6] := done_seq;
  status[7] := done_result;
  status[8] := loaded_slot;
  status[9] := cell_state;
  status[10] := stop_bits;
  status[11] := stops;
  status[12] := emergency_stops;
  status[13] := protective_stops;
  status[14] := interventions;
  status[0] := revision;
END_FUNCTION_BLOCK

(* For OpenPLC v3, where %MW0 is holding register 1024. *)
PROGRAM cell_handshake
  VAR
    (* Written by the console. *)
    cmd_seq AT %MW0 : UINT;
    cmd_boot AT %MW1 : UINT;
    cmd_stops AT %MW2 : UINT;
    cmd_tick AT %MW3 : UINT;
    cmd_code AT %MW4 : UINT;
    cmd_slot AT %MW5 : UINT;
    cmd_scene AT %MW6 : UINT;
    cmd_trial AT %MW7 : UINT;
    cmd_checksum AT %MW8 : UINT;
    cmd_seq_again AT %MW9 : UINT;
    abort_boot AT %MW10 : UINT;
    abort_seq AT %MW11 : UINT;
    heartbeat AT %MW12 : UINT;

    (* Written here. *)
    revision AT %MW16 : UINT;
    signature AT %MW17 : UINT;
    boot AT %MW18 : UINT;
    tick AT %MW19 : UINT;
    ack_seq AT %MW20 : UINT;
    ack_result AT %MW21 : UINT;
    done_seq AT %MW22 : UINT;
    done_result AT %MW23 : UINT;
    loaded_slot AT %MW24 : UINT;
    cell_state AT %MW25 : UINT;
    stop_bits AT %MW26 : UINT;
    stops AT %MW27 : UINT;
    emergency_stops AT %MW28 : UINT;
    protective_stops AT %MW29 : UINT;
    interventions AT %MW30 : UINT;
    revision_again AT %MW31 : UINT;

    (* Your cell. *)
    run_episode AT %QX0.0 : BOOL;
    run_reset AT %QX0.1 : BOOL;
    program_number AT %QW0 : UINT;
    scene_number AT %QW1 : UINT;
    robot_ready AT %IX0.0 : BOOL;
    robot_moving AT %IX0.1 : BOOL;
    robot_done AT %IX0.2 : BOOL;
    robot_success AT %IX0.3 : BOOL;
    robot_fault AT %IX0.4 : BOOL;
    emergency_clear AT %IX0.5 : BOOL;
    protective_clear AT %IX0.6 : BOOL;
    shield_veto AT %IX0.7 : BOOL;
    clock_seconds AT %ML1024 : ULINT;     (* OpenPLC's clock. *)
  END_VAR
  VAR
    cell : handshake;
  END_VAR

  cell.command[0] := cmd_seq;
  cell.command[1] := cmd_boot;
  cell.command[2] := cmd_stops;
  cell.command[3] := cmd_tick;
  cell.command[4] := cmd_code;
  cell.command[5] := cmd_slot;
  cell.command[6] := cmd_scene;
  cell.command[7] := cmd_trial;
  cell.command[8] := cmd_checksum;
  cell.command[9] := cmd_seq_again;
  cell.abort[0] := abort_boot;
  cell.abort[1] := abort_seq;
  cell.heartbeat := heartbeat;
  cell.robot_ready := robot_ready;
  cell.robot_moving := robot_moving;
  cell.robot_done := robot_done;
  cell.robot_success := robot_success;
  cell.robot_fault := robot_fault;
  cell.emergency_clear := emergency_clear;
  cell.protective_clear := protective_clear;
  cell.shield_veto := shield_veto;
  cell.clock_seconds := ULINT_TO_UDINT(clock_seconds MOD 65535);

  cell();

  run_episode := cell.run_episode;
  run_reset := cell.run_reset;
  program_number := cell.program_number;
  scene_number := cell.scene_number;
  revision_again := cell.status[15];
  signature := cell.status[1];
  boot := cell.status[2];
  tick := cell.status[3];
  ack_seq := cell.status[4];
  ack_result := cell.status[5];
  done_seq := cell.status[6];
  done_result := cell.status[7];
  loaded_slot := cell.status[8];
  cell_state := cell.status[9];
  stop_bits := cell.status[10];
  stops := cell.status[11];
  emergency_stops := cell.status[12];
  protective_stops := cell.status[13];
  interventions := cell.status[14];
  revision := cell.status[0];
END_PROGRAM

CONFIGURATION Config0
  RESOURCE Res0 ON PLC
    TASK task0(INTERVAL := T#20ms, PRIORITY := 0);
    PROGRAM instance0 WITH task0 : cell_handshake;
  END_RESOURCE
END_CONFIGURATION
