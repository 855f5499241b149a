"""A program's attachments, traces and milestone lines, through the real runner and the command driver."""

import sys
import time
from threading import Event

import pytest

from cellconsole.runner import collector
from cellconsole.runner.steps import Action, Step
from cellconsole.session import attachments
from cellconsole.session.measured import values_of
from tests.rig import ENDLESS, Rig
from tests.sessions import new_session, play
from tests.support import until

pytestmark = pytest.mark.slow

PROGRAM = """
import pathlib, sys
folder, peak = pathlib.Path(sys.argv[1]), sys.argv[2]
(folder / "arm.csv").write_text(f"time,force\\n0,1\\n0.1,{peak}\\n0.2,2\\n")
print("MILESTONE grasp\\nMILESTONE 2\\ndone")
"""
PEAK = {"name": "peak", "trace": {"column": "force", "take": "max"}}
RUBRIC = "---\nmilestones: [grasp, lift, place]\n---\nThe part lies in the tray.\n"


def programs(tmp_path, peaks=(10, 20), commands=(), **protocol):
    (tmp_path / "policy.py").write_text(PROGRAM)
    policies = [
        {"name": name, "command": [sys.executable, "-S", "policy.py", "{attachments}", str(peak)]}
        for name, peak in zip(("incumbent", "candidate"), peaks, strict=True)
    ]
    cell = {
        "drivers": {"select": "command", "start": "command"},
        "commands": {"success": "done", "failure": "failed"} | dict(commands),
        "automatic_reset": "guarded",
    }
    tasks = [{"name": "tray", "min_seconds": 0}]
    return Rig(tmp_path, policies=policies, tasks=tasks, cell=cell, **protocol)


def test_a_peak_past_its_limit_halts_the_night_before_anything_moves_again(tmp_path):
    with programs(tmp_path, (50, 50), measurements=[PEAK | {"max": 40}]) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: rig.view.alert and rig.view.autoplay is False)
        (attempt,) = rig.state.attempts.values()
        assert (attempt.past_limit, rig.view.alert) == (
            ("peak",),
            f"peak was past its limit in {attempt.ticket}.",
        )
        assert attempt.attachments_seal is None
    assert [motion.motion for motion in rig.robot.motions] == ["reset"]
    assert (attempt.interventions["measurement_limit"], values_of(rig.session, attempt)) == (1, {"peak": 50})


def test_a_peak_that_arrives_late_stops_the_next_start_as_soon_as_it_is_known(tmp_path, monkeypatch):
    written, keep = Event(), attachments.keep
    monkeypatch.setattr(collector, "GRACE", 0)
    monkeypatch.setattr(attachments, "keep", lambda *given: written.wait(60) and keep(*given))
    with programs(tmp_path, measurements=[PEAK | {"max": 40}]) as rig:
        try:
            rig.press(Action.RESET, Step.RESET)
            rig.press(Action.START, Step.START)
            attempt = rig.state.attempts[rig.score("success")]
            rig.wait(Step.START)
            assert values_of(rig.session, attempt)["peak"] <= 20 and not attempt.past_limit
            with (rig.folder.incoming / attempt.ticket / "arm.csv").open("a") as trace:
                trace.write("0.3,77\n")
        finally:
            written.set()
        assert "peak was past its limit" in rig.wait(Step.CONFIRM).alert
    assert (attempt.past_limit, values_of(rig.session, attempt)) == (("peak",), {"peak": 77})


def test_without_a_limit_no_start_waits_for_the_files(tmp_path, monkeypatch):
    released, keep = Event(), attachments.keep
    monkeypatch.setattr(collector, "GRACE", 0)
    monkeypatch.setattr(attachments, "QUIET", 0)
    monkeypatch.setattr(attachments, "keep", lambda *given: released.wait(60) and keep(*given))
    with programs(
        tmp_path, measurements=[PEAK], trials_per_task_per_condition=2, stopping_rule="fixed"
    ) as rig:
        try:
            rig.press(Action.AUTOPLAY, Step.RESET)
            rig.wait(Step.STOP)
            assert not any(
                attempt.attachments_seal or attempt.measured.get("trace")
                for attempt in rig.state.attempts.values()
            )
        finally:
            released.set()
    peaks = sorted(values_of(rig.session, attempt)["peak"] for attempt in rig.state.attempts.values())
    assert peaks == [10, 10, 20, 20] and not rig.folder.incoming.exists()


def test_the_time_of_the_event_does_not_tell_how_long_the_copy_took(tmp_path, monkeypatch):
    """The clock is the test's. One copy takes no time, and the other 25 s."""
    now, keep = [0.0], attachments.keep
    monkeypatch.setattr(
        collector, "time", type("Clock", (), {"monotonic": lambda: now[0], "sleep": time.sleep})
    )
    monkeypatch.setattr(collector, "GRACE", 0)
    logged_at = []
    for takes in (1, 25):

        def slowly(*given, takes=takes):
            now[0] += takes
            keep(*given)

        monkeypatch.setattr(attachments, "keep", slowly)
        play(session := new_session(tmp_path / str(takes)), lambda order: True, 1)
        (attempt,), collecting, now[0] = session.state.attempts.values(), collector.Collector(session), 0
        collecting.prepare(attempt)
        collecting.tick(stopped=False)
        collecting._jobs[0].result.result()
        while not attempt.attachments_seal:
            now[0] += 1
            collecting.tick(stopped=False)
        logged_at.append(now[0])
        collecting.close()
    assert logged_at == [collector.ROUND] * 2


@pytest.mark.parametrize(("commands", "ticked"), [({"milestone": "MILESTONE *"}, [1, 2]), ({}, [])])
def test_a_programs_line_ticks_a_milestone_only_where_the_cell_file_says_so(
    tmp_path, monkeypatch, commands, ticked
):
    """Otherwise one policy that prints such lines would show itself."""
    monkeypatch.setattr(collector, "GRACE", 0)
    with programs(tmp_path, commands=commands, rubric=RUBRIC) as rig:
        rig.press(Action.RESET, Step.RESET)
        rig.press(Action.START, Step.START)
        rig.wait(Step.SCORE)
        assert [tick.milestone for tick in rig.state.current.ticks] == ticked


SERVER = """
import pathlib, sys, time
print("MILESTONE place\\nloaded")
while not pathlib.Path("moving").exists():
    time.sleep(0.01)
print("[arm] MILESTONE grasp")
time.sleep(60)
"""


def test_a_program_that_serves_another_drivers_episode_ticks_too_but_not_before_it(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    policies = [{"name": name, "command": [sys.executable, "-S", "server.py", name]} for name in "ab"]
    cell = {"drivers": {"select": "command"}, "commands": {"ready": "loaded", "milestone": "*MILESTONE *"}}
    with Rig(
        tmp_path, pace=ENDLESS, policies=policies, cell=cell, controller={"program": 1}, rubric=RUBRIC
    ) as rig:
        attempt = rig.state.attempts[rig.start()]
        (tmp_path / "moving").touch()
        assert [tick.milestone for tick in until(lambda: attempt.ticks)] == [1]
