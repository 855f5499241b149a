"""Unblinded sessions side by side, by task and checkpoint."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from cellconsole.fleet.record import fleet_record
from cellconsole.fleet.reporting import replayed
from cellconsole.pages.html import as_html
from cellconsole.results.answer import StudyResults
from cellconsole.results.build import build_results
from cellconsole.results.record import session_record
from cellconsole.results.unblinded import is_unblinded
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.stats import Interval, fisher_exact, wilson
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import BEYOND_CHANCE, rate
from cellconsole.study.study import Study
from cellconsole.study.wording import figures
from cellconsole.util.document import (
    Document,
    Group,
    IntervalChart,
    IntervalRow,
    Paragraph,
    Part,
    Section,
    paragraphs,
)
from cellconsole.util.errors import ConsoleError, InputError
from cellconsole.util.jsonable import NOT_IN_JSON, Jsonable
from cellconsole.util.outputs import write_output
from cellconsole.util.text import count, some, spoken

_ROLES = ("candidate", "next")  # The names that `new` gives to one policy after another.
CAUTION = (
    "Figures from different days are not a comparison: "
    "they also measure the day's light, parts and operator. "
    "Only a verdict inside one session compares."
)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """One policy on one task in one session."""

    task: str
    date: str
    session: str
    study: str
    simulated: bool
    policy: str
    checkpoint: str | None
    settings: str | None
    sha256: str | None
    baseline: bool
    conditions: list[str]  # The scenarios' labels.
    successes: int
    trials: int
    wilson: Interval
    verdict: str  # Its standing on this task. A pooled answer says nothing of one task among several.
    study_verdict: str  # Its standing in the whole study.
    moved: bool = False  # The same baseline differs beyond chance from its earlier sessions.
    moved_p: float | None = None
    not_compared: str | None = None  # Why a baseline could not be held against earlier sessions.
    # The task's conditions, in a form that does not depend on the order in which they were written.
    setting: frozenset[frozenset[tuple[str, str]]] = field(default=frozenset(), metadata=NOT_IN_JSON)

    @property
    def identity(self) -> str:
        """What says which policy this is. Where nothing better was given, that is its name."""
        return self.sha256 or self.checkpoint or self.policy

    @property
    def known_by_name_alone(self) -> bool:
        return not (self.sha256 or self.checkpoint)

    @property
    def gauge(self) -> tuple[object, ...]:
        """Equal where the same thing was measured the same way."""
        return self.task, self.identity, self.settings, self.simulated, self.setting


@dataclass(frozen=True)
class History(Jsonable):
    """What has been measured, by task and then by date."""

    rows: list[Measurement]
    blind: int  # Sessions of which nothing is shown.
    unreadable: list[str] = field(default_factory=list)
    caution: str = CAUTION
    format: int = 1

    @property
    def tasks(self) -> list[tuple[str, list[Measurement]]]:
        return [(task, list(rows)) for task, rows in groupby(self.rows, lambda each: each.task)]


def history(folders: Iterable[Folder]) -> History:
    studies: defaultdict[str, dict[str, Session]] = defaultdict(dict)  # A copy counts once.
    rows, blind, unreadable = list[Measurement](), 0, []

    @contextmanager
    def reading(folder: Folder) -> Iterator[None]:
        try:
            yield
        except ConsoleError as error:
            unreadable.append(f"{folder.path}: {str(error).splitlines()[0]}")

    for folder in folders:
        with reading(folder):
            own, fleet = (session := Session(folder)).started.session, session.state.fleet
            copies = studies[fleet.study_id if fleet else own]
            # Of two copies of one session, the one that got further is the record.
            behind, copies[own] = sorted(
                (copies.get(own, session), session), key=lambda copy: copy.log.length
            )
            if not copies[own].log.line_with(behind.log.head):
                unreadable.append(
                    f"{behind.folder.path}: it is a copy of {copies[own].folder.path} with "
                    "different later events."
                )
    began = attrgetter("started.at", "started.session")
    for cells in sorted(
        (sorted(each.values(), key=began) for each in studies.values()), key=lambda it: began(it[0])
    ):
        if not any(map(is_unblinded, cells)):
            blind += 1
            continue
        with reading(cells[0].folder):
            measured = list(_measured(cells[0], *_answered(cells)))
            rows += [_gauged(each, rows, sum(each.baseline for each in measured)) for each in measured]
    return History(sorted(rows, key=lambda each: each.task), blind, unreadable)


def _answered(cells: list[Session]) -> tuple[StudyResults, Study]:
    if cells[0].state.fleet:
        snapshot, records = replayed(cells)
        record = fleet_record(snapshot, records)
        if any(
            record.running.overview().totals.trials < each.trials for each in snapshot.charter.done("unblind")
        ):
            raise InputError("It is only one cell's part of its study. Put every cell's folder beside it.")
    else:
        record = session_record(LiveStudy(cells[0]))
    return build_results(record), record.running.study


def _gauged(row: Measurement, before: list[Measurement], tasks: int) -> Measurement:
    """Fisher's test against its earlier sessions together.

    A session's tasks share the chance of a false flag.
    """
    if not row.baseline:
        return row
    if why := _why_not_compared(row, before):
        return replace(row, not_compared=why)
    earlier = [each for each in before if each.gauge == row.gauge]
    steady = [each for each in earlier if not each.moved]
    p = fisher_exact(
        row.successes, row.trials, sum(e.successes for e in steady), sum(e.trials for e in steady)
    )
    return replace(row, moved=p <= BEYOND_CHANCE / tasks, moved_p=p)


def _why_not_compared(row: Measurement, before: list[Measurement]) -> str | None:
    same_policy = [earlier for earlier in before if earlier.identity == row.identity]
    was_a_candidate = row.policy.casefold() in _ROLES or not all(earlier.baseline for earlier in same_policy)
    if row.known_by_name_alone and was_a_candidate:
        return "its name may stand for several policies, and it has no `checkpoint` or `weights`"
    if any(earlier.gauge == row.gauge for earlier in same_policy):
        return None
    if any(earlier.task == row.task and earlier.simulated == row.simulated for earlier in same_policy):
        return "its earlier sessions had other conditions or settings"
    return "no earlier session measured it there"


def _task_standing(results: StudyResults, policy: str, task: str, labels: list[str]) -> str:
    """What the guard and a pass rule found on this task alone."""
    guarded = (
        "worse" if part.standing == "flagged" else part.standing
        for guard in results.task_guard
        for part in guard.slices
        if (guard.candidate, part.by, part.label) == (policy, "task", task) and part.standing != "open"
    )
    accepted = (
        line.standing for line in results.acceptance if line.policy == policy and line.scenario in labels
    )
    return ", ".join(map(spoken, dict.fromkeys([*accepted, *guarded])))


def _measured(session: Session, results: StudyResults, study: Study) -> Iterator[Measurement]:
    scenarios = study.schedule.scenarios
    tasks = dict.fromkeys(scenarios[at].task.name for at in study.schedule.kept)
    for at, policy in enumerate(results.policies):
        findings = [each for question in study.questions for each in question.findings(results, policy.name)]
        verdict = ", ".join(dict.fromkeys(spoken(each.standing) for each in findings))
        judged = next((found for found in results.gate if found.candidate == policy.name), None)
        doubts = judged.doubts if judged else []
        caveats = {
            "not ended": results.decision == "continue",
            "halted": results.halted_by,
            "no answer yet": judged and judged.result == "no_answer" and results.decision != "continue",
            "the gate blocks it": any(doubt.withholds_a_pass and doubt.kind != "halted" for doubt in doubts),
            "doubts accepted": any(doubt.accepted for doubt in doubts),
        }
        ended, noted = results.decision != "continue", list(filter(caveats.get, caveats))
        in_the_study = ", ".join([verdict, *noted] if ended and verdict else noted)
        for task in tasks:
            own = [each for each in study.schedule.kept if scenarios[each].task.name == task]
            tallies = [study.by_scenario[at][each] for each in own]
            successes, trials = sum(each.successes for each in tallies), sum(each.trials for each in tallies)
            labels = [scenarios[each].label for each in own]
            standing = _task_standing(results, policy.name, task, labels)
            on_the_task = ", ".join([standing, *noted] if ended and standing else noted)
            if trials:
                yield Measurement(
                    task=task,
                    date=f"{session.started.at:%Y-%m-%d}",
                    session=str(session.folder.path),
                    study=results.name,
                    simulated=results.simulated,
                    policy=policy.name,
                    checkpoint=policy.checkpoint,
                    settings=policy.settings,
                    sha256=policy.sha256,
                    baseline=at == 0,
                    conditions=labels,
                    setting=frozenset(
                        frozenset((key, str(value)) for key, value in scenarios[each].condition.items())
                        for each in own
                    ),
                    successes=successes,
                    trials=trials,
                    wilson=wilson(successes, trials),
                    verdict=on_the_task if len(tasks) > 1 else in_the_study,
                    study_verdict=in_the_study,
                )


def history_document(found: History) -> Document:
    notes = [f"Not read: {problem}" for problem in found.unreadable]
    if found.blind:
        notes.insert(0, f"{count(found.blind, 'blind session')}: nothing is shown.")
    notes += _not_compared(found.rows)
    if any("not flagged" in row.verdict for row in found.rows):
        notes.append('Each standing is for that task alone. "Not flagged" does not mean no worse.')
    notes.append(CAUTION if found.rows else "No session is unblinded.")
    by_task = [Section(task, list(_task_parts(rows))) for task, rows in found.tasks]
    return Document([*by_task, Section("Notes", paragraphs(notes))], title="History")


def _not_compared(rows: list[Measurement]) -> Iterator[str]:
    """A note for each session and reason."""
    tasks: defaultdict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for row in rows:
        if row.not_compared:
            tasks[row.date, row.session, row.policy, row.not_compared].append(row.task)
    for (date, session, policy, why), names in sorted(tasks.items()):
        yield f"{date}, {session}: the baseline {policy} could not be compared on {some(names)}: {why}."


def _task_parts(rows: list[Measurement]) -> Iterator[Part]:
    """One colour is one checkpoint."""
    series, drawn = list(dict.fromkeys(row.gauge for row in rows)), list[IntervalRow | Group]()
    for _, own in groupby(rows, lambda row: row.session):
        first = (measured := list(own))[0]
        drawn.append(
            Group(
                f"{first.date} · {first.session} · {first.study}{' · SIMULATED' if first.simulated else ''}"
            )
        )
        for row in measured:
            weights = ", ".join(filter(None, [row.checkpoint, (row.sha256 or "")[:12]]))
            label = f"{row.policy} ({weights})" if weights else row.policy
            seen = figures.rate_row(label, rate(label, row.successes, row.trials), series.index(row.gauge))
            drawn.append(replace(seen, figures=(seen.figures[0], seen.figures[2], row.verdict)))
    yield IntervalChart(("Policy", "Successes", "95% interval", "Standing"), drawn)
    for row in (row for row in rows if row.moved):
        chance = figures.p_value(row.moved_p or 0)
        check = (
            "Check the cell, and that this name is still the same policy."
            if row.known_by_name_alone
            else "Check the cell."
        )
        yield Paragraph(
            f"{row.date}, {row.session}: this baseline moved beyond chance ({chance}). {check}", "bad"
        )


def write_history(found: History, out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{out}: the history is written as HTML. Name a file that ends in .html, or use --json."
        )
    write_output(out, as_html(history_document(found)))
