"""The wait for a policy to load must not tell which policy it is."""

import sys
import time

import pytest

from cellconsole.runner.steps import Action, Step
from cellconsole.session import events as ev
from tests.rig import Rig
from tests.support import until

pytestmark = pytest.mark.slow

# It notes its launch, and loads for as many seconds as its file says.
PROGRAM = """
import pathlib, sys, time
own = pathlib.Path(sys.argv[1])
seconds = float(own.read_text())
with (own.parent / "launches").open("a") as launches:
    print(own.name, file=launches)
time.sleep(seconds)
print("loaded"); input(); print("done"); input()
"""
CELL = {
    "drivers": {"select": "command", "start": "command"},
    "commands": {"ready": "loaded", "start_line": "go", "done": "done"},
}


def programs(folder, **seconds):
    for name, load in seconds.items():
        (folder / name).write_text(str(load))
    return [
        {"name": name, "command": [sys.executable, "-c", PROGRAM, str(folder / name)]} for name in seconds
    ]


def launches(folder):
    return (folder / "launches").read_text().split()


def overruns(rig):
    return [event for event in rig.state.remarks if isinstance(event, ev.LoadOverran)]


def wait_before_trial(rig):
    rig.wait(Step.RESET)
    began = time.monotonic()
    rig.ready()
    waited = time.monotonic() - began
    rig.press(Action.START)
    rig.score("success")
    return waited


def test_by_default_the_quick_policy_waits_as_long_as_the_slow_one(tmp_path):
    with Rig(tmp_path, policies=programs(tmp_path, quick=0, slow=0.8), cell=CELL) as rig:
        waits = [wait_before_trial(rig) for _ in range(3)]
        assert min(waits) > 0.8
        assert launches(tmp_path)[:4] == ["quick", "slow"] * 2 and len(launches(tmp_path)) == 4 + 3


def test_the_band_says_that_the_loads_are_being_timed_and_abort_ends_that(tmp_path):
    with Rig(tmp_path, policies=programs(tmp_path, first=3600, second=0), cell=CELL) as rig:
        rig.press(Action.RESET, Step.RESET)
        assert rig.wait(Step.LOADING).timing_loads
        until(lambda: (tmp_path / "launches").exists() and launches(tmp_path))
        rig.press(Action.ABORT)
        (tmp_path / "first").write_text("0")
        rig.ready()
        assert launches(tmp_path)[:5] == ["first", *["first", "second"] * 2]


def test_a_load_that_overruns_the_measured_time_is_on_the_record(tmp_path):
    with Rig(tmp_path, policies=programs(tmp_path, old=0, new=0), cell=CELL) as rig:
        wait_before_trial(rig)
        slower = 2 * rig.runner._cell.padding.seconds + 0.5
        programs(tmp_path, old=slower, new=slower)
        rig.ready()
        assert rig.state.load_times_showed and overruns(rig)[-1].raised > slower


def test_an_overrun_in_practice_shows_nothing_of_a_trial(tmp_path):
    with Rig(tmp_path, policies=programs(tmp_path, old=0.2, new=0.2), cell=CELL | {"load_time": 0.1}) as rig:
        rig.press(Action.PRACTICE, Step.RESET)
        rig.wait(Step.START)
        assert (len(overruns(rig)), rig.state.load_times_showed) == (1, False)


@pytest.mark.parametrize(("cell", "keys"), [({"load_time": 0.01}, {}), ({}, {"display": "open"})])
def test_nothing_is_timed_where_the_time_is_declared_or_nothing_is_hidden(tmp_path, cell, keys):
    with Rig(tmp_path, policies=programs(tmp_path, old=0, new=0), cell=CELL | cell, **keys) as rig:
        rig.ready()
        assert len(launches(tmp_path)) == 1
