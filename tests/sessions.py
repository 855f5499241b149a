"""Sessions for tests, written through the console's own trial log with no devices, so that they are quick."""

import json
import subprocess
import sys

from cellconsole import RULE_VERSION
from cellconsole.api.attachments import attachments
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.presenter import Presenter
from cellconsole.runner.steps import Step
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import create_session
from cellconsole.spec.plan import load_plan
from cellconsole.study.questions.comparison.question import ComparisonQuestion
from tests import forking

TWO = [{"name": "incumbent", "slot": 1}, {"name": "candidate", "slot": 2}]


def cli(*arguments, **options):
    """Run the real command. With any option but these three, it starts a new Python."""
    command = [sys.executable, "-m", "cellconsole", *map(str, arguments)]
    if options.keys() <= {"input", "cwd", "check"}:
        return forking.run(command, **options)
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)


def write_protocol(folder, rubric=None, **keys):
    """A two-policy protocol, with any key replaced. `rubric` is the text of its rubric."""
    folder.mkdir(parents=True, exist_ok=True)
    protocol = {
        "name": "study",
        "policies": TWO,
        "tasks": ["tray"],
        "trials_per_task_per_condition": 20,
    } | keys
    if rubric:
        (folder / "rubric.md").write_text(rubric, "utf-8")
        protocol["scoring"] = {"rubric": "rubric.md"} | protocol.get("scoring", {})
    text = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in protocol.items())
    (folder / "protocol.yaml").write_text(text, "utf-8")
    return folder / "protocol.yaml"


def new_session(folder, secret=b"secret", rule_version=RULE_VERSION, **keys):
    """A locked session in `folder / "session"`."""
    plan = load_plan(write_protocol(folder, **keys))
    beside = attachments(plan, lambda done, total: None)
    return create_session(
        Folder(folder / "session"),
        plan,
        {},
        simulated=True,
        secret=secret,
        attachments=beside,
        rule_version=rule_version,
    )


def play(
    session,
    judge,
    most=None,
    clips=lambda order: [],
    answer=lambda run: None,
    seconds=lambda order: 2,
    trial_log=None,
):
    """Run attempts to the decision, or `most` of them.

    `judge(order)` gives a bool, a Score, or a Score followed by the kinds of its interventions.
    `clips(order)` gives the attempt's Clips, and `answer(run)` a position.
    """
    trial_log, done = trial_log or TrialLog(session), 0
    trial_log.tidy()
    while (most is None or done < most) and (place := trial_log.scheduler.next()):
        attempt, done = trial_log.open_attempt(place, practice=False), done + 1
        order, ticket = trial_log.order(attempt, place.block), attempt.ticket
        judged = judge(order)
        score, *kinds = judged if isinstance(judged, tuple) else (judged,)
        if isinstance(score, bool):
            reached = 0 if session.plan.rubric_of(order.task).asks.milestones and not score else None
            score = ev.Score(outcome="success" if score else "failure", milestones=reached)
        session.record(
            ev.MotionRequested(ticket=ticket, motion="episode", receipt={}),
            *(ev.SafetyLogged(ticket=ticket, kind=kind, source="controller", seconds=1) for kind in kinds),
            ev.EpisodeEnded(ticket=ticket, ending="finished", seconds=seconds(order)),
        )
        trial_log.store_clips(ticket, clips(order), [])
        trial_log.score(attempt, score, by_signal=False)
        while run := trial_log.asked():
            session.record(
                ev.Answered(block=run.opened.block, question=run.owed_question, position=answer(run))
            )
        trial_log.tidy()
    Presenter(trial_log, CellMonitor(session, None, None)).publish(Step.CLOSED, None)
    return trial_log


def pairings(study):
    """The study's comparisons as its rule holds them."""
    question = study.question(ComparisonQuestion)
    return question.pairings if question else []
