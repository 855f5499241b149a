"""A canary in the console: who gets the jobs, the rollback, and what stays blind."""

import json
from itertools import cycle

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.results.build import session_results
from cellconsole.results.masking import Mask
from cellconsole.results.unblinded import unblind
from cellconsole.runner.commands import Correct, LogSafety
from cellconsole.runner.steps import Action, Step
from cellconsole.session.events import Score
from cellconsole.session.status import read_status
from cellconsole.study.questions.canary.question import CanaryQuestion
from cellconsole.util.errors import InputError
from tests.rig import Rig
from tests.sessions import cli, new_session, play
from tests.support import until

pytestmark = pytest.mark.slow


def canary(folder, jobs=200, secret=b"secret", **keys):
    keys["canary"] = {"fraction": 0.1} | keys.get("canary", {})
    return new_session(folder, secret, trials_per_task_per_condition=jobs, **keys)


def verdict(trial_log):
    unblind(trial_log.session, "engineer", "ended")
    return " ".join(session_results(trial_log.live).verdict)


def test_an_equal_candidate_gets_its_share_and_no_regression_is_detected(tmp_path):
    slots = []
    trial_log = play(canary(tmp_path, 400), lambda order: slots.append(order.policy.slot) or True)
    assert (len(slots), slots.count(2)) == (400, pytest.approx(40, abs=15))
    assert read_status(trial_log.session.folder)["headline"] == "STOP: NO REGRESSION DETECTED"
    said = verdict(trial_log)
    assert "No regression was detected for candidate in 400 jobs. That does not show" in said
    assert "+0.0 points (95% Newcombe interval -" in said
    assert verify_session(trial_log.session.folder).ok


@pytest.mark.parametrize("bad", [False, (True, "shield_veto")], ids=["failures", "safety events"])
def test_after_the_rule_fires_every_job_goes_to_the_incumbent(tmp_path, bad):
    slots, session = [], canary(tmp_path)
    trial_log = play(
        session, lambda order: slots.append(order.policy.slot) or order.policy.slot == 1 or bad, 120
    )
    fired = trial_log.live.study.question(CanaryQuestion).rule.fired_at
    assert slots[:fired].count(2) == slots.count(2) == 3
    assert any(session.allocation.order(job, 0) == [1] for job in range(fired + 1, 121))
    waited = cli("status", session.folder.path, "--wait")
    assert (waited.returncode, "ROLLED BACK" in waited.stdout) == (0, True)
    assert "Every later job goes to the incumbent" in waited.stdout
    assert f"candidate was rolled back after {fired} jobs" in verdict(trial_log)


def test_a_correction_withdraws_a_rollback_and_the_jobs_between_are_no_evidence(tmp_path):
    session = canary(tmp_path)
    trial_log = play(session, lambda order: order.policy.slot == 1, 120)
    fired = trial_log.live.study.question(CanaryQuestion).rule.fired_at
    for failed in [each for each in session.state.attempts.values() if not each.success]:
        trial_log.file(Correct(failed.ticket, Score(outcome="success"), "wrong key"))
    trial_log = play(session, lambda order: True)
    assert (
        trial_log.live.study.question(CanaryQuestion).rollback,
        trial_log.live.study.question(CanaryQuestion).rule.jobs,
    ) == (
        None,
        fired + 80,
    )
    assert "1 correction changed a decision." in verdict(trial_log)
    assert "2 corrections came after results were shown, and changed no decision." in verdict(trial_log)


def shown(folder, secret, **keys):
    session, outcomes = (
        canary(folder, secret=secret, canary={"fraction": 0.5}, **keys),
        iter([1, 0, 1, 1, 0, 1]),
    )
    statuses, slots = [], []
    for _ in range(6):
        trial_log = play(session, lambda order: slots.append(order.policy.slot) or bool(next(outcomes)), 1)
        statuses.append(Mask(trial_log.live).standing() | {"head": None, "seconds_left": None})
    return slots, statuses


@pytest.mark.parametrize(("display", "blind"), [("masked", True), ("sealed", True), ("open", False)])
def test_short_of_a_rollback_nothing_shown_depends_on_who_ran(tmp_path, display, blind):
    (slots, first), (others, second) = (
        shown(tmp_path / each, each.encode(), display=display) for each in "ab"
    )
    assert slots != others
    assert (first == second) is blind


def test_a_declared_event_halts_unattended_running_first_and_then_rolls_back(tmp_path):
    keys = {
        "canary": {"fraction": 0.5, "rollback_on": {"protective_stop": 1}},
        "trials_per_task_per_condition": 60,
        "tasks": [{"name": "tray", "min_seconds": 0}],
    }
    with Rig(tmp_path, cell={"automatic_reset": "guarded"}, **keys) as rig:
        rig.press(Action.AUTOPLAY, Step.RESET)
        until(lambda: 2 in [each.slot for each in rig.episodes])
        rig.inject("protective_stop")
        until(lambda: rig.view.autoplay is False and rig.view.step in (Step.CONFIRM, Step.SCORE))
        if rig.view.step is Step.SCORE:
            rig.score("failure")
        assert rig.wait(Step.CONFIRM).status["canary"]["rollback"] == "protective_stop"
        before = len(rig.episodes)
        rig.confirm()
        rig.wait(Step.RESET)
        rig.go_on()
        until(lambda: len(rig.episodes) >= before + 10)
    assert {each.slot for each in rig.episodes[before:]} == {1}


def test_a_job_that_was_ready_at_the_rollback_does_not_start(tmp_path):
    with Rig(tmp_path, canary={"fraction": 0.5, "rollback_on": {"any": 1}}) as rig:
        ticket = rig.ready()
        rig.send(LogSafety("force_limit"))
        rig.wait(Step.RESET)
        assert rig.state.attempts[ticket].void
        assert json.loads(rig.folder.status.read_text())["headline"] == "ROLLED BACK"


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"policies": ["only"]}, "needs two policies"), ({"pass_rule": {"threshold": 0.8}}, "does not apply")],
)
def test_a_canary_stands_alone(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        canary(tmp_path, **keys)


def test_canaries_are_not_pooled(tmp_path):
    folders = [play(canary(tmp_path / each, 3), lambda order: True).session.folder.path for each in "ab"]
    refused = cli("analyze", *folders)
    assert (refused.returncode, "is a canary" in refused.stderr) == (2, True)


def test_voids_cannot_hide_a_candidates_failures(tmp_path):
    voids = cycle([Score(outcome="void", void_reason="fixture_fault"), True])
    trial_log = play(canary(tmp_path, 100), lambda order: order.policy.slot == 1 or next(voids))
    assert "With its voids counted as bad jobs, candidate would have been rolled back" in verdict(trial_log)
