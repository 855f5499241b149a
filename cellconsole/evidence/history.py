"""Unblinded sessions side by side, by task and checkpoint."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from cellconsole.errors import ConsoleError
from cellconsole.jsonable import Jsonable
from cellconsole.plain_text import paragraph
from cellconsole.results.unblinded import is_unblinded, unblinded_results
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.stats import Interval, fisher_exact, wilson
from cellconsole.study.live import LiveStudy
from cellconsole.study.shapes import BEYOND_CHANCE
from cellconsole.study.wording import figures
from cellconsole.text import count, fit, spoken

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
    sessions, unreadable = {}, []
    for folder in folders:
        try:
            session = Session(folder)
            measured = list(_measured(session)) if is_unblinded(session) else None
        except ConsoleError as error:
            unreadable.append(f"{folder.path}: {str(error).splitlines()[0]}")
            continue
        sessions[session.started.at, session.started.session] = measured  # A copy counts once.
    rows: list[Measurement] = []
    for _, measured in sorted(sessions.items()):
        baselines = sum(each.baseline for each in measured or ())
        rows += [_gauged(each, rows, baselines) for each in measured or ()]
    return History(
        sorted(rows, key=lambda each: each.task), sum(each is None for each in sessions.values()), unreadable
    )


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


def _measured(session: Session) -> Iterator[Measurement]:
    live = LiveStudy(session)
    results, study, scenarios = unblinded_results(live), live.study, session.schedule.scenarios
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
        for task in dict.fromkeys(scenarios[each].task.name for each in session.schedule.kept):
            own = [each for each in session.schedule.kept if scenarios[each].task.name == task]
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
