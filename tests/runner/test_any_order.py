"""Seeded random protocols, with scores, corrections, voids and waits in any order that the console allows."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.results.build import session_results
from cellconsole.results.masking import Mask
from cellconsole.results.unblinded import unblind
from cellconsole.runner.commands import Answer, Correct, LogSafety, Refused
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session import events as ev
from cellconsole.session.store import Session
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import policy_of
from tests.sessions import new_session, play

pytestmark = pytest.mark.slow


def any_protocol(draw):
    size = draw.choice([1, 2, 2, 3, 4])
    keys = {
        "policies": [f"p{each}" for each in range(size)],
        "tasks": ["a", "b"][: draw.choice([1, 2])],
        "trials_per_task_per_condition": draw.choice([3, 8]),
        "blocks_per_visit": draw.choice([1, 2]),
        "display": draw.choice(["masked", "sealed"]),
        "alpha": 0.5,
    }
    by_size = {
        1: [{"pass_rule": {"threshold": 0.3}}, {"screen": {"floor": 0.6}}],
        2: [
            {"canary": {"fraction": 0.4, "rollback_on": {"any": 3}}},
            {"endpoint": "preference"},
            {"blind_check_fraction": 0.7, "safety": {"halt_on": {"any": 4}}},
        ],
    }
    leaving = [
        {"drop_beaten": True, "pass_rule": {"threshold": 0.3}},
        {"safety": {"drop_policy_on": {"any": 1}}, "stopping_rule": draw.choice(["fixed", "sequential"])},
    ]
    return keys | draw.choice(by_size.get(size, leaving))


def score(outcome):
    return ev.Score(outcome=outcome, void_reason="fixture_fault" if outcome == "void" else None)


def amend(trial_log, draw):
    scored = [each.ticket for each in trial_log.state.attempts.values() if each.score and each.moved]
    if scored:
        ticket = draw.choice(scored[-draw.choice([3, 100]) :])
        correction = Correct(ticket, score(draw.choice(["success", "failure", "void"])), "reason")
        veto = LogSafety("shield_veto", ticket, draw.choice([1, -1, -1]), "reason")
        trial_log.file(correction if draw.random() < 0.65 else veto)


def advance(trial_log, draw, rates):
    session, attempt = trial_log.session, trial_log.state.current
    if attempt and attempt.episode:
        won = draw.random() < rates[policy_of(attempt, session.allocation)]
        trial_log.score(attempt, score("success" if won else "failure"), by_signal=False)
    elif attempt:
        assert not attempt.run or attempt.position not in [each.position for each in attempt.run.trials]
        assert session.allocation.token(policy_of(attempt, session.allocation)) not in trial_log.state.absent
        ending = draw.choice([*["finished"] * 15, "abort", "interrupted", "never_started"])
        session.record(
            ev.MotionRequested(ticket=attempt.ticket, motion="episode", receipt={}),
            ev.EpisodeEnded(ticket=attempt.ticket, ending=ending, seconds=1),
            ev.ClipsStored(ticket=attempt.ticket, clips=()),
        )
    elif run := trial_log.asked():
        trial_log.file(Answer(run.opened.block, run.owed_question, draw.choice([0, 1, None])))
    elif trial_log.state.decision == "continue":
        trial_log.open_attempt(trial_log.scheduler.next(), practice=False)


@pytest.mark.parametrize("seed", range(40))
def test_the_running_figures_are_those_of_a_fresh_replay(tmp_path, monkeypatch, seed):
    """With resumes at any moment."""
    monkeypatch.setattr("os.fsync", lambda file: None)
    draw, now = random.Random(seed), [datetime.now(UTC)]
    session = Session(new_session(tmp_path, **any_protocol(draw)).folder, lambda: now[0])
    trial_log, rates = TrialLog(session), [draw.choice([0.05, 0.5, 0.95]) for _ in range(4)]
    mask = Mask(trial_log.live)
    for _ in range(200):
        with suppress(Refused):
            amend(trial_log, draw) if draw.random() < 0.2 else advance(trial_log, draw, rates)
        now[0] += timedelta(hours=draw.random() < 0.02)
        trial_log.tidy()
        trial_log.withdraw_if_stale()
        mask.standing()
        if seed % 2 and draw.random() < 0.03:
            trial_log = TrialLog(session := Session(session.folder, session.clock))
            mask = Mask(trial_log.live)
    unblind(session, "engineer", "ended")
    results, fresh = session_results(trial_log.live), LiveStudy(Session(session.folder))
    assert (results, mask.standing()) == (session_results(fresh), Mask(fresh).standing())
    assert results.attempts["counted"] == sum(each.trials for each in results.policies)
    assert all(
        each.closed_at == results.max_pairs for each in results.comparisons if each.closed_by == "budget"
    )
    assert verify_session(session.folder).ok


def test_a_repeat_that_was_ready_is_withdrawn_when_the_void_is_taken_back(tmp_path):
    trial_log = play(new_session(tmp_path, display="sealed", blind_check_fraction=1), lambda order: True, 2)
    ticket = next(iter(trial_log.state.attempts))
    trial_log.file(Correct(ticket, score("void"), "reason"))
    trial_log.open_attempt(trial_log.scheduler.next(), practice=False)
    trial_log.file(Correct(ticket, score("success"), "reason"))
    assert trial_log.withdraw_if_stale()


def test_a_block_is_opened_for_those_who_take_part_once_the_log_is_locked(tmp_path):
    session = new_session(tmp_path, policies=["a", "b", "c"], safety={"drop_policy_on": {"any": 1}})
    trial_log, other = play(session, lambda order: True, 3), Session(session.folder)
    other.record(
        ev.SafetyLogged(ticket=next(iter(other.state.attempts)), kind="shield_veto", source="operator")
    )
    attempt, place = trial_log.owed_attempt(practice=False)
    assert (place.block.size, len(attempt.absent)) == (2, 1)
    assert verify_session(session.folder).ok
