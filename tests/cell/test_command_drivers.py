"""Policies that are programs. The contract suite covers abort; this covers what is theirs alone."""

import ast
import time
from threading import Event

import pytest

from cellconsole.cell.interfaces import DeviceError, Episode
from tests.cell import wirings as w
from tests.cell.rig import alive
from tests.support import until

pytestmark = pytest.mark.slow


def launched(rig):
    return [int(each.split()[0]) for each in rig.noted("launched")]


@pytest.mark.parametrize(("wiring", "programs"), [(w.command, 1), (w.kept_loaded, 2)])
def test_no_program_or_child_of_one_outlives_a_killed_console(rig, wiring, programs):
    rig.crash_during("episode", wiring(rig))
    everyone = {*launched(rig), *map(int, rig.noted("moving")[0].split())}
    until(lambda: not any(map(alive, everyone)))
    assert (len(everyone), rig.noted("homed")) == (programs + 1, [])


@pytest.mark.parametrize("wiring", [w.command, w.lerobot, w.kept_loaded])
def test_output_goes_to_the_sealed_folder_and_nowhere_else(rig, wiring, capfd):
    rig.connect(wiring(rig))
    rig.do("episode", 1)
    rig.cell.close()
    holders = [each for each in rig.folder.rglob("*.*") if "from quokka" in each.read_text()]
    assert holders == [rig.sealed / "policy-2.log"] and "loading quokka" in holders[0].read_text()
    assert (tuple(capfd.readouterr()), any(map(alive, launched(rig)))) == (("", ""), False)


def test_an_instruction_stays_one_argument(rig):
    rig.arguments, text = ["--task={instruction}", "{x_mm}", '{"json": 1}'], "a b; $(echo c) {ticket} 'é'"
    rig.connect(w.command(rig))
    rig.do("episode", instruction=text)
    given = ast.literal_eval(rig.noted("launched")[0].partition(" ")[2])
    assert given == [f"--task={text}", "12.5", '{"json": 1}']


def test_an_instruction_stays_one_line(rig):
    rig.connect(w.kept_loaded(rig))
    rig.do("episode", instruction="load it\n/reset")
    assert (rig.noted("heard"), rig.resets()) == (["/subtask load it /reset", "/start"], 0)


def test_kept_policies_load_once_and_are_never_sent_home_unasked(rig):
    rig.connect(w.kept_loaded(rig))
    for index in (0, 1, 0):
        assert rig.do("episode", index) == Episode("finished")
    rig.do("reset")
    rig.cell.close()
    assert (len(launched(rig)), rig.resets(), rig.noted("homed")) == (2, 1, [])


def test_after_an_abort_the_operator_sets_the_pose_that_the_next_load_takes_for_home(rig):
    cell = rig.connect(w.lerobot(rig))
    running = rig.under_way()
    rig.abort()
    running.result(30)
    resetting = rig.begin("reset")
    until(lambda: cell.reading().prompt)
    cell.acknowledge()
    resetting.result(30)
    assert (len(launched(rig)), "/reset" in rig.noted("heard")) == (1, False)


@pytest.mark.parametrize(
    ("says", "episode"),
    [
        ("RESULT ok", Episode("finished", signal=True)),
        ("RESULT dropped", Episode("finished", signal=False)),
        ("FATAL in zebrafish", Episode("policy_error")),
    ],
)
def test_a_line_of_output_can_end_the_episode(rig, says, episode):
    lines = {"success": "RESULT ok", "failure": "RESULT *", "errors": "FATAL*"}
    rig.connect(w.command(rig) | {"commands": w.command(rig)["commands"] | lines})
    rig.fate(f"say {says}")
    assert rig.do("episode") == episode
    assert (any(map(alive, launched(rig))), rig.noted("homed")) == (False, [])


def test_a_policy_that_never_loads_is_ended(rig):
    cell = rig.connect(w.lerobot(rig, ready="never printed", timeout=0.3))
    with pytest.raises(DeviceError, match="did not load"):
        cell.select(rig.order(), Event())
    assert (any(map(alive, launched(rig))), rig.episodes(), rig.noted("homed")) == (False, [], [])


def test_selection_is_padded_to_the_load_time(rig):
    class Waits(Event):
        def wait(self, timeout=None):
            self.last = timeout
            return super().wait(min(timeout, 0.005))

    cell, halt, began = rig.connect(w.lerobot(rig) | {"load_time": 500}), Waits(), time.monotonic()
    cell.select(rig.order(load_time=500), halt)
    assert 500 - (time.monotonic() - began) <= halt.last < 500
