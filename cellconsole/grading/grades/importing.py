"""Importing grades: every row is checked, and then all are stored as one event."""

from dataclasses import dataclass, replace
from pathlib import Path

from cellconsole.grading.bundle.key import Key, read_key, rubric_stamp
from cellconsole.grading.grades.files import GradesFile, read_grades
from cellconsole.grading.grades.rows import BadRow, as_grade
from cellconsole.results.status_refresh import refresh_status
from cellconsole.session.events import BundleExported, Grade, Graded, GradingStage
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.study.grading import replaces_scores
from cellconsole.util.errors import InputError
from cellconsole.util.names import person
from cellconsole.util.text import count

_MOST_LISTED = 20
_MOST_NAME = 100
_WITHOUT_JOINERS = str.maketrans("", "", "\u200c\u200d")  # Persian and Sinhala names are spelled with these.


@dataclass(frozen=True)
class Imported:
    bundle: int
    stage: GradingStage
    grader: str
    stored: int
    unchanged: int
    ungraded: int  # Trials of the bundle that still have no grade at its stage.
    overruled: int  # Graded a success, and a failure under the protocol.


def import_grades(
    session: Session,
    path: Path,
    grader: str | None = None,
    amend: str | None = None,
    encoding: str | None = None,
) -> Imported:
    """`grader` is for a file that names none. `amend` is the reason to replace grades that are stored."""
    if amend is not None and not amend.strip():
        raise InputError("Amending a grade is logged with a reason. Give one.")
    protocol, attempts = session.protocol, session.state.attempts
    file = read_grades(
        path, [each.asks for each in (session.plan.rubric, *session.plan.task_rubrics.values())], encoding
    )
    with session.log.locked():
        bundle, key = _bundle(session, path, file)
        name = _grader(session, path, file.grader, grader or "")
        grades = _checked(session, path, file, key, bundle.stage, name, may_replace=amend is not None)
        fresh = [each for each in grades if not _is_stored(attempts[each.ticket], bundle.stage, each, name)]
        replaces = any(_conflicts(attempts[each.ticket], bundle.stage, each, name) for each in fresh)
        counts = replaces_scores(protocol, bundle.stage)
        if fresh:
            session.record(
                Graded(
                    bundle=bundle.bundle,
                    grader=name,
                    grades=tuple(sorted(fresh, key=lambda each: each.ticket)),
                    counts=counts,
                    excused=protocol.operator_judges,
                    reason=amend.strip() if amend and replaces else None,
                )
            )
    refresh_status(session)
    successes = (attempts[each.ticket] for each in fresh if each.outcome == "success")
    return Imported(
        bundle=bundle.bundle,
        stage=bundle.stage,
        grader=name,
        stored=len(fresh),
        unchanged=len(grades) - len(fresh),
        ungraded=sum(bundle.stage not in attempts[ticket].grades for ticket in key.tickets.values()),
        overruled=sum(bool(trial.barred(protocol.operator_judges)) for trial in successes) if counts else 0,
    )


def _bundle(session: Session, path: Path, file: GradesFile) -> tuple[BundleExported, Key]:
    if file.rubric.casefold() != rubric_stamp(session):
        raise InputError(
            f"{path} was graded under another rubric ({file.rubric[:40]!r}) than this session's "
            f"({rubric_stamp(session)!r}). Name the session that its bundle came from."
        )
    lost = ""
    for bundle in session.state.bundles.values():
        key = read_key(session, bundle)
        if key is None:
            lost = f", or restore the key of bundle {bundle.bundle} in {session.folder.sealed / 'bundles'}"
        elif key.bundle.casefold() == file.bundle.casefold():
            return bundle, key
    raise InputError(
        f"{path} is for another bundle ({file.bundle[:40]!r}) than those of {session.folder.path}. "
        f"Name the session that it came from{lost}."
    )


def _grader(session: Session, path: Path, written: str, given: str) -> str:
    name = " ".join((written.strip() or given).split())
    if not name or len(name) > _MOST_NAME or not name.translate(_WITHOUT_JOINERS).isprintable():
        raise InputError(
            f"{path} needs its grader's name, of up to {_MOST_NAME} printable characters. "
            "Fill it in, or give --grader NAME."
        )
    if given.strip() and person(given) != person(name):
        raise InputError(f"{path} names {name} as its grader, not {given}. Leave out --grader.")
    operated = any(person(shift.operator) == person(name) for shift in session.state.shifts)
    if operated and session.protocol.scoring.grader == "independent":
        raise InputError(
            f"{name} operated in this session, and the protocol asks for an independent grader. "
            "Nothing was stored. Give the bundle to someone else."
        )
    return name


def _checked(
    session: Session,
    path: Path,
    file: GradesFile,
    key: Key,
    stage: GradingStage,
    grader: str,
    *,
    may_replace: bool,
) -> list[Grade]:
    grades: dict[str, Grade] = {}
    problems = []
    for entry in (entry for entry in file.entries if not entry.blank):
        try:
            if (ticket := key.tickets.get(entry.clip.casefold())) is None:
                raise BadRow("the bundle has no such clip. Put its name right.")
            trial = session.state.attempts[ticket]
            grade = as_grade(entry, ticket, session.plan.rubric_in(trial.scenario).asks)
            if grades.setdefault(ticket, grade) != grade:
                raise BadRow("an earlier row grades this clip differently. Keep one.")
            if person(grader) in _earlier_scorers(trial, stage):
                raise BadRow(f"{grader} has scored this trial before. It needs someone else.")
            if not may_replace and _conflicts(trial, stage, grade, grader):
                raise BadRow(
                    "this clip has another grade, note or grader already. To replace it: --amend REASON."
                )
        except BadRow as problem:
            problems.append(f"{path.name}, {entry.where} (clip {entry.clip[:40]!r}): {problem}")
    if problems:
        more = [f"... and {len(problems) - _MOST_LISTED:,} more."] if len(problems) > _MOST_LISTED else []
        ending = f"{count(len(problems), 'row')} cannot be used, so nothing was stored."
        raise InputError("\n".join([*problems[:_MOST_LISTED], *more, ending]))
    if not grades:
        raise InputError(f"{path} holds no grades. Fill in the outcome of at least one clip.")
    return list(grades.values())


def _earlier_scorers(trial: Attempt, stage: GradingStage) -> set[str]:
    """Those who may not grade it now. A rescoring may go back to the first or second grader."""
    by_stage = {each: marking.event.grader for each, marking in trial.grades.items() if each != stage}
    if stage == "rescore":
        return {person(name) for each, name in by_stage.items() if each == "adjudication"}
    if stage != "adjudication":
        by_stage.pop("rescore", None)
    return {person(name) for name in (*by_stage.values(), trial.operator) if name}


def _conflicts(trial: Attempt, stage: GradingStage, grade: Grade, grader: str) -> bool:
    held = trial.grades.get(stage)
    if held is None:
        return False
    # A note may grow. One that is reworded could be the older of the two.
    shorter, longer = sorted((held.grade.note or "", grade.note or ""), key=len)
    if not longer.startswith(shorter):
        return True
    return replace(held.grade, note=grade.note) != grade or person(held.event.grader) != person(grader)


def _is_stored(trial: Attempt, stage: GradingStage, grade: Grade, grader: str) -> bool:
    """An older file, with less of a note, does not take the rest away."""
    held = trial.grades.get(stage)
    return (
        held is not None
        and not _conflicts(trial, stage, grade, grader)
        and len(grade.note or "") <= len(held.grade.note or "")
    )
