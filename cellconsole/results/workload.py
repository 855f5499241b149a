"""A manager's numbers: how often each policy needed help, and where the floor time went."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cellconsole.session.events import Verdict
from cellconsole.session.floor_clock import ACTIVITIES, Activity
from cellconsole.session.store import Session
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.stats import Interval, poisson_interval
from cellconsole.study.outcomes import policy_of
from cellconsole.study.shapes import PolicyResult
from cellconsole.study.study import Study


@dataclass(frozen=True, kw_only=True)
class CellTime:
    """One cell's time, in seconds."""

    robot: list[float]  # In each policy's episodes, void ones too.
    floor: dict[Activity, float]
    breaks: float


@dataclass(frozen=True, kw_only=True)
class HelpNeeded:
    """One policy's interventions over its robot time. An assist is human help. Intervals are 95%."""

    name: str
    robot_hours: float
    interventions: int
    interventions_per_hour: float
    interventions_per_hour_interval: Interval
    assists: int
    minutes_between_assists: float | None  # The mean. None with no assist, as is its interval's upper end.
    minutes_between_assists_interval: tuple[float, float | None]


@dataclass(frozen=True, kw_only=True)
class FloorTime:
    """The time at the console, with that of a fleet's cells added up."""

    minutes: float
    minutes_in: dict[Activity, float]
    minutes_in_breaks: float  # Not part of `minutes`.
    minutes_per_trial: float | None
    trials_budgeted: int
    trials_saved: int | None  # None unless the rules ended the study.
    minutes_saved: float | None  # At `minutes_per_trial`.


@dataclass(frozen=True, kw_only=True)
class Workload:
    """The floor time, and how often each policy needed help. These figures decide nothing."""

    floor_time: FloorTime
    policies: list[HelpNeeded] = field(default_factory=list)  # Those that had robot time.


def cell_time(session: Session) -> CellTime:
    robot = [0.0] * len(session.protocol.policies)
    for attempt in session.state.attempts.values():
        if attempt.run and attempt.episode and attempt.episode.seconds:
            robot[policy_of(attempt, session.allocation)] += attempt.episode.seconds
    clock = session.state.floor
    return CellTime(robot=robot, floor=dict(clock.seconds), breaks=clock.breaks)


def workload(
    times: Sequence[CellTime | None],
    policies: Sequence[PolicyResult],
    study: Study,
    trials: int,
    decision: Verdict,
) -> Workload | None:
    """The floor time and the help needed. None if any cell of a fleet has not reported its time.

    `trials` includes those of unfinished blocks.
    """
    cells = [time for time in times if time]
    if not cells or len(cells) < len(times):
        return None
    hours = [sum(cell.robot[place] for cell in cells) / 3600 for place in study.places]
    return Workload(
        floor_time=_floor_time(cells, study, trials, ended_by_rules=decision not in ("continue", "halted")),
        policies=[_help_needed(policy, own) for policy, own in zip(policies, hours, strict=True) if own],
    )


def _help_needed(policy: PolicyResult, hours: float) -> HelpNeeded:
    events = sum(policy.interventions.get(kind, 0) for kind in SAFETY_KINDS)
    assists = policy.interventions.get("human_help", 0)
    per_minute = poisson_interval(assists, hours * 60)
    return HelpNeeded(
        name=policy.name,
        robot_hours=hours,
        interventions=events,
        interventions_per_hour=events / hours,
        interventions_per_hour_interval=poisson_interval(events, hours),
        assists=assists,
        minutes_between_assists=hours * 60 / assists if assists else None,
        minutes_between_assists_interval=(1 / per_minute.high, 1 / per_minute.low if assists else None),
    )


def _budget(study: Study) -> int:
    """The study's budget in trials, without any that an amendment removed, since no rule saved those."""
    protocol, blocks = study.as_written, study.schedule.depth * len(study.schedule.kept)
    if protocol.race:
        return protocol.race.trials + (blocks * protocol.race.finalists if protocol.confirming_blocks else 0)
    return blocks * protocol.block_size(len(study.policies) - len(study.withdrawn))


def _floor_time(cells: Sequence[CellTime], study: Study, trials: int, *, ended_by_rules: bool) -> FloorTime:
    spent = {activity: sum(cell.floor[activity] for cell in cells) / 60 for activity in ACTIVITIES}
    per_trial = sum(spent.values()) / trials if trials else None
    budget = _budget(study)
    saved = max(budget - trials, 0) if ended_by_rules else None
    return FloorTime(
        minutes=sum(spent.values()),
        minutes_in=spent,
        minutes_in_breaks=sum(cell.breaks for cell in cells) / 60,
        minutes_per_trial=per_trial,
        trials_budgeted=budget,
        trials_saved=saved,
        minutes_saved=None if saved is None or per_trial is None else saved * per_trial,
    )
