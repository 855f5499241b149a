"""Sessions with stand-in clips and grades, for the tests of the report and the archive."""

import hashlib
import random

from cellconsole.grading.bundle.key import Key, storing_key
from cellconsole.results.unblinded import unblind
from cellconsole.session import events as ev
from cellconsole.video.interfaces import Clip
from tests.sessions import new_session, play

RUBRIC = "---\nversion: 3\n---\nThe part lies in the tray, and nobody helped.\n"


def filming(session, size=200):
    """For `play`: nothing here opens a clip, so any bytes will do."""

    def clips(order):
        path = session.folder.clips / f"{session.state.current.ticket}.front.mp4"
        path.write_bytes(content := random.Random(path.name).randbytes(size))
        return [Clip("front", path, hashlib.sha256(content).hexdigest(), 2.0, 0.0, True)]

    return clips


def at_rates(session, rates, seed=1):
    """For `play`: each policy succeeds at its own rate."""
    chance = dict(zip((policy.name for policy in session.protocol.policies), rates, strict=True))
    draw = random.Random(seed)
    return lambda order: draw.random() < chance[order.policy.name]


def finish(session, judge, most=None):
    play(session, judge, most, clips=filming(session))
    unblind(session, "engineer-1", "the session has ended")
    return session


def grade(session, stage, grader, trials, flipping=()):
    """Log a bundle and its grades. They follow the operator's scores, except for the trials in `flipping`."""
    number = len(session.state.bundles) + 1
    grades = tuple(
        ev.Grade(
            ticket=each.ticket,
            outcome="success" if (each.score.outcome == "success") != (each in flipping) else "failure",
        )
        for each in trials
    )
    key = Key(bundle=f"bundle-{number}", tickets={str(n): each.ticket for n, each in enumerate(trials)})
    with storing_key(session, key) as digest:
        session.record(
            ev.BundleExported(bundle=number, stage=stage, trials=len(trials), key=digest),
            ev.Graded(bundle=number, grader=grader, grades=grades, counts=stage != "second"),
        )


def trials_of(session):
    return [trial for run in session.state.completed for trial in run.trials]


def graded_session(folder, rates=(0.55, 0.85), **keys):
    """Run to its end, graded, a quarter of it graded twice with one dispute settled, and unblinded."""
    scoring = {"grader": "independent", "qa_rescore_fraction": 0.25}
    keys = {"name": "tray-ab", "trials_per_task_per_condition": 100, "rubric": RUBRIC} | keys
    session = new_session(folder, scoring=scoring, **keys)
    session.record(ev.SignedIn(operator="operator-1"))
    play(session, at_rates(session, rates), clips=filming(session))
    trials = trials_of(session)
    twice = trials[::4]
    grade(session, "first", "grader-1", trials)
    grade(session, "second", "grader-2", twice, flipping=twice[:1])
    grade(session, "adjudication", "grader-3", twice[:1])
    unblind(session, "engineer-1", "the session has ended")
    return session
