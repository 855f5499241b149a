"""One tidy row for each attempt."""

import os
from collections.abc import Callable, Iterator
from functools import cache

from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.attachments import manifest_of
from cellconsole.session.measured import operator_values, values_of
from cellconsole.session.recordings import recorded_episodes
from cellconsole.session.records import Attempt, Run
from cellconsole.session.store import Session
from cellconsole.spec.task import Values
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import policy_of

TrialRow = dict[str, object]


def trial_rows(session: Session, counts: Callable[[Run], bool] | None = None) -> list[TrialRow]:
    """One row for each attempt, all with the same keys. `success` is given only for trials that count.

    In a fleet, `counts` says whether this cell's run of a block is the one that the study used.
    """
    kept, policies = set(session.schedule.kept), session.identified_policies
    counts = counts or _is_pooled(session)
    has_owners = any(run.opened.owner for run in session.state.runs.values())
    counted = {
        trial
        for run in session.state.completed
        if run.opened.scenario in kept and counts(run)
        for trial in run.trials
    }
    rows, settings, recorded = [], [], recorded_episodes(session.folder)
    folders = _attachment_folders(session) if is_unblinded(session) else {}
    for attempt in session.state.attempts.values():
        row: TrialRow = {"attempt": attempt.number, "ticket": attempt.ticket}
        if is_unblinded(session):
            policy = policies[policy_of(attempt, session.allocation)]
            row |= {
                "policy": policy.name,
                "checkpoint": policy.checkpoint,
                "settings": policy.settings,
                "sha256": policy.sha256,
            }
            if recorded:
                row["dataset"], row["dataset_episode"] = recorded.get(attempt.ticket, (None, None))
        if has_owners:
            row["run_for"] = attempt.run.opened.owner if attempt.run else None
        rows.append(row | _row(session, attempt, attempt in counted))
        if folders:
            rows[-1]["attachments"] = folders.get(attempt.ticket)
        condition = session.schedule.scenarios[attempt.scenario].condition
        start_state = attempt.run.opened.start_state if attempt.run else {}
        own = dict(_columns(condition, "condition", rows[-1]))
        settings.append(own | dict(_columns(start_state, "start", rows[-1] | own)))
    blank = dict.fromkeys(name for each in settings for name in each)
    return [row | blank | own for row, own in zip(rows, settings, strict=True)]


def _attachment_folders(session: Session) -> dict[str, str]:
    """The folder of each attempt that has attachments, by ticket."""
    home, attempts = session.folder.attachments.absolute(), session.state.attempts.items()
    return {ticket: str(home / ticket) for ticket, attempt in attempts if manifest_of(session, attempt).files}


def _is_pooled(session: Session) -> Callable[[Run], bool]:
    """A test of whether a run counts in the overall figures.

    A block that was run for one question does not, unless a correction made it an ordinary block. Only the
    study can tell that, and the study needs the secret, which only the session's owner can read.
    """
    if session.state.fleet or not os.access(session.folder.secret, os.R_OK):
        return lambda run: run.opened.owner is None
    study = cache(lambda: LiveStudy(session).study)
    return lambda run: run.opened.owner is None or run.opened.block not in study().owners


def _columns(values: Values, prefix: str, taken: TrialRow) -> Iterator[tuple[str, object]]:
    """Columns for a condition's or a start state's values. A name that would clash gets the prefix."""
    for key, value in values.items():
        clashes = key in taken or key.casefold() in (
            "policy",
            "checkpoint",
            "settings",
            "sha256",
            "source",
            "scenario",
            "condition",
        )
        yield prefix if key == "name" else f"{prefix}_{key}" if clashes else key, value


def _measurements(session: Session, attempt: Attempt) -> TrialRow:
    """An attempt's measurement columns. While blind, it has only those that the operator types."""
    unblinded = is_unblinded(session)
    values = values_of(session, attempt) if unblinded else operator_values(attempt)
    shown = (found.name for found in session.protocol.measurements if unblinded or found.ask)
    return {name: values.get(name) for name in shown}


def _row(session: Session, attempt: Attempt, counted: bool) -> TrialRow:
    run, score, episode = attempt.run, attempt.counted, attempt.episode
    milestones = len(session.plan.rubric_in(attempt.scenario).asks.milestones)
    judged = score is not None and not attempt.void
    clips = attempt.footage.clips if attempt.footage else ()
    return {
        "kind": "trial" if run else "practice" if attempt.warm_up is None else "warm_up",
        "counted": counted,
        "pair": run.opened.block if run and counted else None,
        "block": run.opened.block if run else None,
        "position": attempt.position + 1 if run else None,
        "task": session.schedule.scenarios[attempt.scenario].task.name,
        "success": attempt.success if counted else None,
        "outcome": score and score.outcome,
        "milestones": (milestones if attempt.success else score.milestones or 0)
        if score and judged and milestones
        else None,
        "failure_mode": score and score.failure_mode,
        "void_reason": score and score.void_reason,
        "ending": episode and episode.ending,
        "success_signal": episode and episode.signal,
        "seconds": episode and episode.seconds,
        "too_slow": bool(episode and episode.too_slow),
        "started_at": attempt.started_at and attempt.started_at.isoformat(timespec="seconds"),
        "operator": attempt.operator,
        **{kind: attempt.interventions[kind] for kind in session.protocol.safety_kinds},
        **_measurements(session, attempt),
        "corrected": attempt.corrected,
        "note": attempt.score and attempt.score.note,
        "clips": ";".join(str(session.folder.clips.absolute() / clip.file) for clip in clips) or None,
        "source": "SIMULATED" if session.state.simulated else "cell",
    }
