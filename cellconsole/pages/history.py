"""Unblinded sessions side by side, by task and checkpoint."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter

from cellconsole.results.unblinded import is_unblinded, unblinded_results
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.stats import Interval, fisher_exact, wilson
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import BEYOND_CHANCE, Results
from cellconsole.study.study import Study
from cellconsole.study.wording import figures
from cellconsole.util.errors import ConsoleError, InputError
from cellconsole.util.jsonable import Jsonable
from cellconsole.util.plain_text import paragraph
from cellconsole.util.text import count, fit, spoken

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
    conditions: list[str]
    successes: int
    trials: int
    wilson: Interval
    verdict: str
    moved: bool = False  # The same baseline differs beyond chance from its earlier sessions.
    moved_p: float | None = None

    @property
    def gauge(self) -> tuple[object, ...]:
        """Equal where the same thing was measured the same way."""
        return (
            self.task,
            self.sha256 or self.checkpoint or self.policy,
            self.settings,
            self.simulated,
            *self.conditions,
        )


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
            studies[fleet.study_id if fleet else own][own] = session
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


def _answered(cells: list[Session]) -> tuple[Results, Study]:
    if cells[0].state.fleet:
        from cellconsole.fleet.reporting import replayed
        from cellconsole.fleet.results import fleet_results
        from cellconsole.fleet.study import SharedStudy

        snapshot, records = replayed(cells)
        shared = SharedStudy(snapshot)
        if any(shared.overview().totals.trials < each.trials for each in snapshot.charter.done("unblind")):
            raise InputError("It is only one cell's part of its study. Put every cell's folder beside it.")
        return fleet_results(shared, records), shared.study
    return unblinded_results(live := LiveStudy(cells[0])), live.study


def _gauged(row: Measurement, before: list[Measurement], tasks: int) -> Measurement:
    """Fisher's test against its earlier sessions together.

    A session's tasks share the chance of a false flag.
    """
    earlier = [each for each in before if each.gauge == row.gauge]
    if not (row.baseline and earlier):
        return row
    steady = [each for each in earlier if not each.moved]
    p = fisher_exact(
        row.successes, row.trials, sum(e.successes for e in steady), sum(e.trials for e in steady)
    )
    return replace(row, moved=p <= BEYOND_CHANCE / tasks, moved_p=p)


def _measured(session: Session, results: Results, study: Study) -> Iterator[Measurement]:
    scenarios = study.schedule.scenarios
    for at, policy in enumerate(results.policies):
        findings = [each for question in study.questions for each in question.findings(results, policy.name)]
        verdict = ", ".join(dict.fromkeys(spoken(each.standing) for each in findings))
        caveats = {
            "not ended": results.decision == "continue",
            "halted": results.halted_by,
            "qualified": any(policy.name in each.policies for each in results.qualifications),
        }
        said = ", ".join(
            filter(None, [verdict * (results.decision != "continue"), *filter(caveats.get, caveats)])
        )
        for task in dict.fromkeys(scenarios[each].task.name for each in study.schedule.kept):
            own = [each for each in study.schedule.kept if scenarios[each].task.name == task]
            tallies = [study.by_scenario[at][each] for each in own]
            successes, trials = sum(each.successes for each in tallies), sum(each.trials for each in tallies)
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
                    conditions=[scenarios[each].label for each in own],
                    successes=successes,
                    trials=trials,
                    wilson=wilson(successes, trials),
                    verdict=said,
                )


def history_lines(found: History) -> list[str]:
    lines = []
    for task, rows in found.tasks:
        lines.append(task)
        for row in rows:
            name = f"{row.policy} ({row.checkpoint})" if row.checkpoint else row.policy
            marks = " SIMULATED" * row.simulated
            lines.append(
                f"  {row.date} {fit(name, 26)} {f'{row.successes}/{row.trials}':>9} "
                f"{figures.span(row.wilson):>16}  {row.verdict}{marks}"
            )
            if row.moved:
                lines.append(
                    f"    ! This baseline moved beyond chance ({figures.p_value(row.moved_p or 0)}). "
                    "Check the cell."
                )
        lines.append("")
    lines += [f"{count(found.blind, 'blind session')}: nothing is shown."] * bool(found.blind)
    closing = paragraph(CAUTION, "") if found.rows else ["No session is unblinded."]
    return [
        *lines,
        *(f"Not read: {each}" for each in found.unreadable),
        *closing,
    ]
