"""Keys and other programs that arrive at the worst moment."""

import os

import pytest

from cellconsole.runner.commands import Answer, LogMaintenance, LogSafety, ScoreTrial, TakeBack
from cellconsole.runner.steps import Action, Step
from cellconsole.session import events as ev
from cellconsole.session.store import Session
from tests.rig import ENDLESS, Rig
from tests.support import until

GUARDED = {"automatic_reset": "guarded"}


def at_rest(rig):
    """Once the runner has taken up everything that was sent before."""
    until(lambda: rig.view.notice == "Abort sent.")
    return motions_by_now(rig)


def motions_by_now(rig):
    """A refused key is answered after everything before it, and a motion is logged before it is sent."""
    rig.send(TakeBack(0))
    until(lambda: rig.state.motion is None)
    return [each.motion for each in rig.robot.motions]


@pytest.mark.parametrize(("step", "moved"), [(Step.RESET, []), (Step.START, ["reset"])])
def test_an_abort_as_the_pilot_is_about_to_press_ends_unattended_running(tmp_path, step, moved):
    with Rig(tmp_path, pace=ENDLESS, cell=GUARDED) as rig:
        rig.wait(Step.RESET)
        rig.runner.on_change = lambda: rig.view.step is step and rig.view.autoplay and rig.press(Action.ABORT)
        rig.press(Action.AUTOPLAY)
        assert (at_rest(rig), rig.view.autoplay) == (moved, False)


def test_an_abort_while_a_score_is_being_saved_keeps_the_guarded_reset_from_following(tmp_path, monkeypatch):
    with Rig(tmp_path, cell=GUARDED) as rig:
        ticket, sync, keys = rig.start(), os.fsync, [Action.ABORT]
        rig.wait(Step.SCORE)
        monkeypatch.setattr(os, "fsync", lambda file: (keys and rig.press(keys.pop()), sync(file)))
        rig.runner.send(ScoreTrial(ticket, ev.Score(outcome="success")))
        assert at_rest(rig) == ["reset", "episode"]


@pytest.mark.parametrize("motion", [Action.RESET, Action.START])
def test_an_abort_while_the_intent_is_being_logged_keeps_it_off_the_wire(tmp_path, monkeypatch, motion):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        rig.ready()
        sync, keys = os.fsync, [Action.ABORT]
        monkeypatch.setattr(os, "fsync", lambda file: (keys and rig.press(keys.pop()), sync(file)))
        rig.press(motion)
        assert at_rest(rig) == ["reset"]


def test_no_reset_follows_an_answer_once_maintenance_was_logged(tmp_path):
    with Rig(tmp_path, cell=GUARDED, endpoint="preference") as rig:
        rig.trial()
        rig.press(Action.START, Step.START)
        rig.score("success")
        rig.wait(Step.ASK)
        rig.send(LogMaintenance("went into the cell"))
        rig.send(Answer(1, "preference", 0))
        assert (len(motions_by_now(rig)), rig.view.step) == (4, Step.RESET)


def test_grades_that_end_the_session_withdraw_a_trial_that_was_ready(tmp_path):
    study = {"policies": [{"name": "p", "slot": 1}], "pass_rule": {"threshold": 0.8}}
    with Rig(tmp_path, scoring={"grader": "independent"}, **study) as rig:
        grade = ev.Grade(ticket=rig.trial(), outcome="failure")
        ready = rig.ready()
        Session(rig.folder).record(
            ev.BundleExported(bundle=1, stage="first", trials=1, key="0"),
            ev.Graded(bundle=1, grader="grader-1", grades=(grade,), counts=True),
        )
        rig.wait(Step.STOP)
        assert rig.state.attempts[ready].void


def test_a_stop_between_episodes_that_both_report_counts_once(tmp_path):
    with Rig(tmp_path) as rig:
        for stops in (1, 2):
            rig.wait(Step.RESET)
            rig.inject("emergency_stop")
            rig.wait(Step.CONFIRM)
            rig.send(LogSafety("emergency_stop"))
            assert rig.view.status["safety"]["emergency_stop"] == stops
            rig.confirm()
            rig.trial()
        rig.send(TakeBack(rig.state.keyed[0].n))
        assert rig.view.status["safety"]["emergency_stop"] == 2


def test_a_stop_that_was_taken_back_is_not_shown_as_one_that_happened(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        rig.start()
        rig.send(LogSafety("protective_stop"))
        assert "Taken back" in rig.send(TakeBack(rig.state.keyed[0].n))
        assert rig.view.alert == "Protective stop was keyed."


def test_an_abort_of_a_start_that_a_reboot_swallowed_is_no_failure(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        ticket = rig.ready()
        rig.sim.plc.freeze(3600)
        rig.press(Action.START)
        rig.press(Action.ABORT, Step.RUNNING)
        until(lambda: rig.state.attempts[ticket].stop_reason)
        with rig.sim.plc.lock:
            rig.sim.plc.reboot()
            rig.sim.plc.freeze(0)
        until(lambda: rig.state.attempts[ticket].score)
    assert (rig.episodes, rig.state.attempts[ticket].void) == ([], True)
