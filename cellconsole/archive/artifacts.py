"""The tables that a protocol's `artifacts` name, as tidy CSV: one row to an observation."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

from cellconsole.pages.report.content import Report
from cellconsole.results.trials import trial_rows
from cellconsole.session.events import Grade, Score
from cellconsole.session.records import Attempt
from cellconsole.session.schedule import describe
from cellconsole.session.store import Session
from cellconsole.spec.protocol import Artifact
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.study.outcomes import policy_of
from cellconsole.study.shapes import Agreement
from cellconsole.util.sheets import write_csv

TableRow = dict[str, object]
_PLACE = "ticket policy scenario block"


def write_artifacts(session: Session, report: Report, folder: Path) -> None:
    """A protocol that lists none gets them all."""
    folder.mkdir(exist_ok=True)
    source = "SIMULATED" if report.simulated else "cell"
    questions = max(
        (session.plan.rubric_of(task.name).asks.questions for task in session.protocol.tasks), key=len
    )
    for name in session.protocol.artifacts or get_args(Artifact):
        written, rows = _TABLES[name]
        columns = written.split()
        if name == "rubric_scores":
            columns += [f"question_{number}" for number in range(1, len(questions) + 1)]
        if name == "per_rollout_log":
            columns += [kind for kind in session.protocol.safety_kinds if kind not in columns]
            columns += [measurement.name for measurement in session.protocol.measurements]
        cells = ([*map(row.get, columns), source] for row in rows(session, report))
        write_csv(folder / f"{name}.csv", [*columns, "source"], cells)


def _place(session: Session, attempt: Attempt) -> TableRow:
    row: TableRow = {
        "ticket": attempt.ticket,
        "policy": session.protocol.policies[policy_of(attempt, session.allocation)].name,
    }
    if attempt.run:
        opened = attempt.run.opened
        row |= {"scenario": session.schedule.scenarios[opened.scenario].label, "block": opened.block}
    return row


def _judgement(score: Score | Grade, milestones: int) -> TableRow:
    judged = score.outcome not in ("void", "cannot_judge")
    reached = milestones if score.outcome == "success" else score.milestones or 0
    return {
        "outcome": score.outcome,
        "success": int(score.outcome == "success") if judged else None,
        "milestones": reached if judged and milestones else None,
        "failure_mode": score.failure_mode,
        "note": score.note,
    }


def _rollouts(session: Session, _: Report) -> Iterator[TableRow]:
    """The table of trials. It names each scenario in words, and gives uncounted attempts' scores too."""
    for attempt, trial in zip(session.state.attempts.values(), trial_rows(session), strict=True):
        row = {key: int(value) if isinstance(value, bool) else value for key, value in trial.items()}
        row |= dict.fromkeys(("scenario", "task", "condition", "start_state")) | _place(session, attempt)
        if attempt.run:
            scenario = session.schedule.scenarios[attempt.scenario]
            row |= {
                "task": scenario.task.name,
                "condition": describe(scenario.condition),
                "start_state": describe(attempt.run.opened.start_state),
            }
        yield row | {
            "success": int(attempt.success) if attempt.score and not attempt.void else None,
            "operator_outcome": attempt.score and attempt.score.outcome,
            "clips": ";".join(clip.file for clip in attempt.footage.clips) if attempt.footage else None,
        }


def _scores(session: Session, _: Report) -> Iterator[TableRow]:
    for attempt in session.state.attempts.values():
        milestones = len(session.plan.rubric_in(attempt.scenario).asks.milestones)
        if attempt.run is None or attempt.score is None or not attempt.moved:
            continue
        place = _place(session, attempt)
        yield (
            place | {"stage": "operator", "scorer": attempt.operator} | _judgement(attempt.score, milestones)
        )
        for stage, marking in attempt.grades.items():
            answers = {f"question_{n}": int(answer) for n, answer in enumerate(marking.grade.answers, 1)}
            by = {"stage": stage, "scorer": marking.event.grader}
            yield place | by | _judgement(marking.grade, milestones) | answers


def _discrepancies(_: Session, report: Report) -> Iterator[TableRow]:
    for line in report.grading.scenarios if report.grading else ():
        pairings: dict[str, Agreement | None] = {
            "first_and_second": line.between_graders,
            "grader_and_operator": line.against_operator,
        }
        for between, found in pairings.items():
            for measure, share in (
                (("success", found.on_success), ("rubric", found.on_rubric)) if found else ()
            ):
                yield {
                    "scenario": line.scenario,
                    "between": between,
                    "measure": measure,
                    "trials": line.trials,
                    "compared": share.of,
                    "differing": share.count,
                    "discrepancy": share.count / share.of,
                    "wilson_low": share.wilson[0],
                    "wilson_high": share.wilson[1],
                    "kappa": found.kappa if found and measure == "success" else None,
                    "scored_again": int(line.rescored),
                }


def _bounds(_: Session, report: Report) -> Iterator[TableRow]:
    for line in report.lines:
        share = line.successes / line.trials if line.trials else None
        yield vars(line) | {"rate": share, "wilson_low": line.wilson[0], "wilson_high": line.wilson[1]}


_TABLES: dict[Artifact, tuple[str, Callable[[Session, Report], Iterator[TableRow]]]] = {
    "per_rollout_log": (
        f"attempt {_PLACE} position task condition start_state counted outcome success milestones "
        "failure_mode operator_outcome void_reason corrected ending seconds started_at operator "
        f"{' '.join(SAFETY_KINDS)} clips note checkpoint settings sha256 too_slow",
        _rollouts,
    ),
    "rubric_scores": (f"{_PLACE} stage scorer outcome success milestones failure_mode note", _scores),
    "qa_discrepancy": (
        "scenario between measure trials compared differing discrepancy wilson_low wilson_high kappa "
        "scored_again",
        _discrepancies,
    ),
    "wilson_bounds": (
        "policy scenario successes trials rate wilson_low wilson_high confidence lower_bound threshold "
        "standing",
        _bounds,
    ),
}
