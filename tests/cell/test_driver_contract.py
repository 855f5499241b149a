"""What the runner may rely on, whichever drivers the cell file chooses."""

import re
import time
from dataclasses import astuple
from threading import Event

import pytest

from cellconsole.cell.interfaces import DeviceError, Episode
from cellconsole.testing import DriverContract
from tests.cell import boards
from tests.cell import wirings as w
from tests.cell.orders import SECRETS, policies
from tests.cell.rig import example
from tests.support import until

pytestmark = pytest.mark.slow


def over(*wirings):
    return pytest.mark.parametrize("wiring", wirings)


def halted():
    halt = Event()
    halt.set()
    return halt


def endless(wiring, rig):
    return wiring(rig, pulse=600) if wiring in (w.frame_relay, w.modbus_relay) else wiring(rig)


def assert_blind(*said):
    assert not [secret for secret in SECRETS if secret in repr(said).lower()]


class TestOurDrivers(DriverContract):
    @pytest.fixture(params=w.WIRED_STARTERS)
    def bench(self, request, rig, monkeypatch):
        monkeypatch.setattr("cellconsole.cell.stopping.TO_CONFIRM", 1)
        rig.cell_file = rig.write(request.param(rig))
        rig.policies = policies(rig.folder, *rig.arguments)
        return rig


@over(w.manual, w.second_person, *w.FIXTURES)
def test_connecting_selecting_and_closing_move_nothing(rig, wiring):
    cell = rig.connect(wiring(rig))
    assert cell.connect() == []
    if wiring not in w.FIXTURES:
        cell.select(rig.order(), Event())
    cell.reserve("episode")
    cell.close()
    assert (rig.episodes(), rig.resets(), rig.noted("homed")) == ([], 0, [])


@over(w.sequence, w.bits)
def test_a_controller_that_is_a_stranger_is_never_written_to(rig, wiring):
    keys = wiring(rig, patience=0.05)
    with rig.plc.lock:
        rig.plc.freeze(600)
        rig.plc.memory.holding[17] = rig.plc.memory.input[0] = 0x1234
    cell = rig.open(keys)
    assert "does not identify itself" in cell.connect()[0].message
    with pytest.raises(DeviceError):
        cell.reserve("episode")
    with pytest.raises(DeviceError):
        cell.settle("episode", {"boot": 1, "seq": 1, "stops": 0})
    cell.close()
    assert not rig.plc.writes


@pytest.mark.parametrize(("profile", "question"), [("line-fixture", rb"ID \d+\n"), ("grbl", rb"\?")])
def test_a_fixture_that_is_a_stranger_is_only_asked_what_it_is(rig, profile, question):
    cell = rig.open(rig.fixture(boards.Board, profile, timeout=0.02, boot_time=0, reset=w.STAGE_MOVES))
    assert "does not answer as its profile expects" in cell.connect()[0].message
    for call in (lambda: cell.reset(rig.order(), {}, Event()), lambda: cell.settle("reset", {})):
        with pytest.raises(DeviceError):
            call()
    cell.close()
    assert until(lambda: rig.board.received) and re.sub(question, b"", rig.board.received) == b""


@over(w.manual, w.second_person, w.sequence)
def test_each_start_runs_its_own_policy_once(rig, wiring):
    cell = rig.connect(wiring(rig))
    for done, index in enumerate([0, 1, 1, 0], 1):
        running = rig.begin("episode", index)
        if not cell.traits.ends_itself:
            until(lambda: rig.starts)
            rig.abort()
        assert running.result(30) == Episode("finished" if cell.traits.ends_itself else "abort")
        assert (rig.starts, len(rig.episodes())) == ([1], done)
        assert_blind(rig.receipt.keys(), cell.reading(), rig.prompts if cell.traits.blind else "")
    assert rig.episodes() == ["zebrafish", "quokka", "quokka", "zebrafish"]
    assert cell.traits.blind == (wiring is not w.manual)


@over(*w.WIRED_RESETTERS, w.manual, w.command_in_plc_cell)
def test_a_reset_moves_once_and_not_at_all_after_a_halt(rig, wiring):
    rig.connect(wiring(rig))
    rig.do("reset", halt=halted())
    assert rig.resets() == 0
    rig.do("reset")
    until(lambda: rig.resets() and not rig.moving())
    assert (rig.resets(), rig.episodes()) == (1, [])


@over(w.manual, w.sequence)
def test_a_halt_before_the_start_starts_nothing(rig, wiring):
    cell = rig.connect(wiring(rig))
    assert rig.do("episode", halt=halted()).ending == "never_started"
    assert cell.settle("episode", rig.receipt).ending == "never_started"
    assert (rig.starts, rig.episodes()) == ([], [])


@over(*w.WIRED_STARTERS)
def test_an_episode_is_stopped_without_other_motion(rig, wiring):
    cell = rig.connect(wiring(rig))
    running = rig.under_way()
    rig.halt.set()
    assert running.result(30) == Episode("abort")
    until(lambda: not rig.moving())
    assert (rig.episodes(), rig.resets(), rig.noted("homed")) == (["zebrafish"], 0, [])
    cell.reserve("reset")


@over(*w.WIRED_RESETTERS)
def test_abort_stops_a_reset(rig, wiring):
    cell = rig.connect(endless(wiring, rig))
    rig.hang()
    resetting = rig.begin("reset")
    until(lambda: rig.moving() and rig.resets())
    cell.abort()
    resetting.result(30)
    until(lambda: not rig.moving())
    assert (rig.resets(), rig.noted("homed")) == (1, [])


@over(w.sequence, w.bits, w.line_fixture, w.grbl, w.modbus_relay)
def test_a_reset_that_will_not_stop_is_not_over_until_it_does(rig, wiring, monkeypatch):
    monkeypatch.setattr("cellconsole.cell.stopping.TO_CONFIRM", 0.2)
    cell = rig.connect(endless(wiring, rig))
    rig.hang()
    resetting = rig.begin("reset")
    until(lambda: rig.moving() and rig.resets())
    rig.resist_stops("refuse")
    cell.abort()
    with pytest.raises(DeviceError, match="has not confirmed the stop"):
        resetting.result(30)
    for call in (lambda: cell.settle("reset", rig.receipt), lambda: cell.reserve("episode")):
        with pytest.raises(DeviceError):
            call()
    assert rig.moving()
    rig.resist_stops(None)
    cell.settle("reset", rig.receipt)
    assert (rig.moving(), rig.resets(), rig.episodes()) == (False, 1, [])


@over(w.sequence, w.bits, w.command, w.kept_loaded, w.openpi)
def test_an_episode_is_over_once_a_killed_console_is_settled(rig, wiring):
    receipt = rig.crash_during("episode", wiring(rig))
    cell = rig.open()
    cell.connect()
    assert cell.settle("episode", receipt).ending == "interrupted"
    until(lambda: not rig.moving())
    assert cell.connect() == []
    assert (rig.episodes(), rig.resets(), rig.noted("homed")) == (["zebrafish"], 0, [])


@over(*w.FIXTURES)
def test_a_fixture_is_stopped_once_a_killed_console_is_settled(rig, wiring):
    receipt = rig.crash_during("reset", endless(wiring, rig))
    cell = rig.open()
    cell.connect()
    cell.settle("reset", receipt)
    until(lambda: not rig.moving())
    assert rig.resets() == 1


@over(*w.WIRED_STARTERS)
def test_a_crash_of_the_policy_is_an_ending_that_does_not_name_it(rig, wiring):
    cell = rig.connect(wiring(rig, episode=0.2) if wiring in (w.sequence, w.bits) else wiring(rig))
    rig.fate("crash")
    if rig.plc:
        rig.robot.next_fault = "crash"
    episode = rig.do("episode")
    assert episode.ending == "policy_error"
    assert_blind(episode, cell.reading())


@over(w.sequence, w.bits, w.command, w.kept_loaded, w.openpi)
def test_a_policy_that_the_cell_lacks_is_not_named(rig, wiring, capfd):
    cell = rig.connect(wiring(rig, patience=0.5) if wiring is w.bits else wiring(rig))
    if rig.plc:
        del rig.robot.policies[rig.policies[0].slot]
    if rig.servers:
        rig.servers[0].crash()
    (rig.sealed / "policy-1.log").mkdir()  # So that it cannot be launched.
    try:
        episode = rig.do("episode")
        assert episode.ending == "never_started"
        problem = episode.problem
    except DeviceError as error:
        problem = error.problem
    assert all(astuple(problem)) and rig.episodes() == []
    assert_blind(problem, cell.reading(), capfd.readouterr())


@over(w.sequence, w.bits, w.command_in_plc_cell, w.kept_loaded_in_bits_cell)
@pytest.mark.parametrize(("kind", "seconds"), [("protective_stop", 0), ("emergency_stop", 600)])
def test_a_stop_ends_the_episode_and_is_counted_however_short(rig, wiring, kind, seconds):
    cell = rig.connect(wiring(rig))
    running = rig.under_way()
    rig.stop(kind, seconds)
    assert running.result(30).ending == "safety_stop"
    assert cell.reading().counters[kind] == 1
    until(lambda: not rig.moving())
    assert rig.noted("homed") == []


@over(w.sequence, w.bits, w.command_in_plc_cell)
def test_a_stop_between_the_key_and_the_start_starts_nothing(rig, wiring):
    cell = rig.connect(wiring(rig))
    receipt = cell.reserve("episode")
    rig.stop()
    until(lambda: cell.reading().counters["protective_stop"])
    assert cell.run(rig.order(), receipt, Event(), lambda at=None: None).ending == "never_started"
    assert rig.episodes() == []


@over(w.sequence, w.bits, w.command_in_plc_cell)
def test_a_restart_of_the_controller_interrupts_and_replays_nothing(rig, wiring):
    cell = rig.connect(wiring(rig))
    running = rig.under_way()
    rig.plc.reboot()
    assert running.result(30).ending == "interrupted"
    until(lambda: not cell.connect() and not rig.moving())
    assert rig.episodes() == ["zebrafish"]


@over(*w.FIXTURES)
def test_an_unplugged_fixture_blocks_motion_until_it_is_back(rig, wiring):
    """pyserial 417: this raises termios.error, which is no OSError."""
    cell = rig.connect(wiring(rig, timeout=0.1))
    rig.board.close()
    assert cell.connect()[0].device == "nest"
    with pytest.raises(DeviceError):
        cell.reserve("reset")
    rig.board.plug()
    until(lambda: not cell.reading().problems)
    assert rig.resets() == 0


def test_a_person_who_resets_by_hand_may_open_the_guard(rig):
    cell = rig.connect(w.sequence(rig) | {"drivers": {"reset": "manual"}})
    resetting = rig.begin("reset")
    until(lambda: cell.reading().prompt)
    rig.stop(seconds=0.1)
    until(lambda: cell.reading().counters["protective_stop"] and not cell.reading().stops)
    cell.acknowledge()
    resetting.result(30)
    assert not rig.halt.is_set()


def test_a_fixture_does_not_move_after_the_robots_reset_was_cut_short(rig):
    rig.connect(w.line_fixture(rig) | w.sequence(rig) | {"drivers": {}})
    rig.hang()
    resetting = rig.begin("reset")
    until(rig.moving)
    rig.stop()
    with pytest.raises(DeviceError):
        resetting.result(30)
    assert rig.board.resets == 0


def test_a_policy_may_load_while_the_operator_resets_and_is_still_padded(rig):
    cell = rig.connect(
        w.lerobot(rig) | {"drivers": {"select": "command", "start": "command"}, "load_during_reset": True}
    )
    order, halt = rig.order(load_time=1.5), Event()
    began = time.monotonic()
    resetting = rig.pool.submit(cell.reset, order, cell.reserve("reset"), halt)
    until(lambda: rig.noted("launched") and cell.reading().prompt)
    cell.acknowledge()
    resetting.result(30)
    cell.select(order, halt)
    assert time.monotonic() - began >= 1.5 and (len(rig.noted("launched")), rig.episodes()) == (1, [])


def test_a_command_that_would_drive_home_is_refused(rig):
    rig.arguments = ["--interactive"]
    assert "--return_to_initial_position=false" in rig.open(example("lerobot")).connect()[0].message


@pytest.mark.parametrize("select", ["command", "manual"])  # With `manual`, it is the episode's program.
@pytest.mark.parametrize(
    ("loads", "harmless", "keyless"), [(True, False, False), (True, True, True), (False, False, True)]
)
def test_no_program_is_launched_with_hands_in_the_cell_unless_the_cell_file_allows_it(
    rig, select, loads, harmless, keyless
):
    commands = {"episode": ["./wrapper.sh"]} | ({"ready": "loaded", "start_line": "go"} if loads else {})
    drivers = {"select": select, "start": "command", "reset": "manual"}
    cell = rig.open({"drivers": drivers, "commands": commands, "load_during_reset": harmless})
    assert (cell.traits.reset_by_hand, cell.traits.load_may_move) == (keyless, not keyless)
