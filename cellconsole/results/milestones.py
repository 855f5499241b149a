"""How many trials reached each milestone, and how soon: the figures, and their section of a document."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

from cellconsole.spec.plan import Plan
from cellconsole.stats import Interval
from cellconsole.study.outcomes import Trial
from cellconsole.study.shapes import rate
from cellconsole.study.study import Study
from cellconsole.study.wording import figures
from cellconsole.util.document import Entry, Group, IntervalChart, IntervalRow, Paragraph, Section

_NOTE = (
    "The scores say which trials reached a milestone. Its time is the median from the robot's start, over "
    "those of them in which it was ticked, so a policy that seldom gets there can look quick."
)


@dataclass(frozen=True, kw_only=True)
class MilestoneFigures:
    """One policy at one milestone, in the tasks that share a list of milestones."""

    tasks: list[str]
    milestone: str
    policy: str
    reached: int
    trials: int
    wilson: Interval
    timed: int  # Those that reached it, and in which it was ticked.
    median_seconds: float | None


def milestone_figures(study: Study, plan: Plan) -> list[MilestoneFigures]:
    tasks: dict[tuple[str, ...], dict[str, None]] = {}
    trials: dict[tuple[tuple[str, ...], int], list[Trial]] = {}
    for block in study.counted:
        if names := plan.rubric_in(block.scenario).asks.milestones:
            tasks.setdefault(names, {})[study.schedule.scenarios[block.scenario].task.name] = None
            for policy, trial in block.trials.items():
                trials.setdefault((names, policy), []).append(trial)
    return [
        _figures(list(sharing), name, number, policy, trials[names, place])
        for names, sharing in tasks.items()
        for number, name in enumerate(names, 1)
        for place, policy in enumerate(study.names)
        if (names, place) in trials
    ]


def _figures(tasks: list[str], name: str, number: int, policy: str, trials: list[Trial]) -> MilestoneFigures:
    reached = [trial for trial in trials if trial.milestones >= number]
    times = [seconds for trial in reached for ticked, seconds in trial.ticks if ticked == number]
    return MilestoneFigures(
        tasks=tasks,
        milestone=name,
        policy=policy,
        reached=len(reached),
        trials=len(trials),
        wilson=rate(policy, len(reached), len(trials)).wilson,
        timed=len(times),
        median_seconds=median(times) if times else None,
    )


def milestones_section(found: list[MilestoneFigures], policies: list[str]) -> Section:
    timed = any(line.timed for line in found)
    head = ("Milestone", "Reached", *figures.RATE_COLUMNS[1:], *(["Median time"] if timed else []))
    rows = list(_rows(found, policies, timed))
    parts = [IntervalChart(head, rows, anchor="milestones")] if rows else []
    return Section("Milestones", [*parts, *([Paragraph(_NOTE, "soft")] if timed else [])], detail=True)


def _rows(found: list[MilestoneFigures], policies: list[str], timed: bool) -> Iterator[IntervalRow | Group]:
    several = any(line.tasks != found[0].tasks for line in found)
    for (tasks, milestone), lines in groupby(found, lambda line: (line.tasks, line.milestone)):
        yield Group(f"{', '.join(tasks)}: {milestone}" if several else milestone)
        for line in lines:
            reached = rate(line.policy, line.reached, line.trials)
            row = figures.rate_row(line.policy, reached, policies.index(line.policy))
            yield replace(row, figures=(*row.figures, _time(line))) if timed else row


def _time(line: MilestoneFigures) -> Entry:
    if line.median_seconds is None:
        return Entry("not ticked" if line.reached else "")
    return Entry(
        figures.seconds(line.median_seconds), f"of {line.timed:,}" if line.timed < line.reached else ""
    )
