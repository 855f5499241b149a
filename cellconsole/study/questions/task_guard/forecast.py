"""What size of loss on one task or condition the guard would find."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from cellconsole.session.schedule import Schedule
from cellconsole.stats import guard_forecast
from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.outlook import TRIALS_KEY, Forecast
from cellconsole.study.questions.task_guard.rule import Slice
from cellconsole.study.slice_shapes import SliceKind
from cellconsole.util.document import Paragraph, Part, Section
from cellconsole.util.text import count

FROM_RATE = 0.9  # The baseline's rate on the slice, in every statement of what would be found.
FINDS = 0.8  # The chance of a flag at which a loss counts as one that would be found.
_FALLS = [tenths / 10 for tenths in range(8, -1, -1)]
_FALLS_SHOWN = (0.7, 0.5, 0.3, 0.1)


@dataclass(frozen=True, kw_only=True)
class GuardPlan:
    """What the guard would find on one task, or under one condition, where the baseline succeeds 90%."""

    by: SliceKind
    slices: int
    max_pairs: int  # Of one slice.
    first_look: int  # The pairs that a slice has had when the other questions can first decide.
    finds_fall_to: float | None
    # The candidate's rate, and the chance of a flag if they decide then and if they use the whole budget.
    flagged: list[tuple[float, float, float]]


def least_fall(chance_of_flag: Callable[[float], float]) -> float | None:
    """The highest success rate, in steps of ten points, at which a candidate would likely be flagged."""
    at = bisect_left(_FALLS, True, key=lambda fall: chance_of_flag(fall) >= FINDS)
    return _FALLS[at] if at < len(_FALLS) else None


def would_find(by: SliceKind, fall_to: float | None) -> str:
    """What size of loss would be flagged, as words that complete "The guard ..."."""
    if fall_to is None:
        return f"could miss even a fall from {rate(FROM_RATE)} to 0% on one {by}"
    return f"would likely flag a fall from {rate(FROM_RATE)} to {rate(fall_to)} on one {by}"


def guard_outlook(slices: Sequence[Slice], schedule: Schedule, alpha: float, *, fixed: bool) -> Forecast:
    """The guard's part of a plan. `fixed` means that the other questions use the whole budget."""
    plans, warnings = [], []
    for by, width in {part.by: len(part.scenarios) for part in slices}.items():
        most = schedule.planned_depth * width
        first = most if fixed else (schedule.round_ends(0)[0] // len(schedule.kept)) * width
        early, whole = (partial(_flagged, most, pooled, alpha) for pooled in (first, most))
        plans.append(
            GuardPlan(
                by=by,
                slices=sum(part.by == by for part in slices),
                max_pairs=most,
                first_look=first,
                finds_fall_to=least_fall(early),
                flagged=[(fall, early(fall), whole(fall)) for fall in _FALLS_SHOWN],
            )
        )
        if plans[-1].finds_fall_to is None:
            warnings.append(
                f"The task guard would miss even a collapse on one {by}, from {rate(FROM_RATE)} to 0%, "
                f"{chance(1 - early(0))} of the time. Raise {TRIALS_KEY}."
            )
    section = Section("Task guard", [part for plan in plans for part in _parts(plan)])
    return Forecast(figures={"task_guard": plans}, sections=[section], warnings=warnings)


def _flagged(max_pairs: int, pooled_pairs: int, alpha: float, candidate: float) -> float:
    return guard_forecast(FROM_RATE, candidate, max_pairs, pooled_pairs, alpha).flagged


def _parts(plan: GuardPlan) -> Iterator[Part]:
    yield Paragraph(
        f"A {plan.by} on which the candidate trails gets up to {count(plan.max_pairs, 'pair')}. "
        f"The guard {would_find(plan.by, plan.finds_fall_to)}."
    )
    head = (f"One {plan.by} falls to", "Flagged, on the whole budget", "If the study decides at once")
    rows = [(rate(fall), chance(whole), chance(early)) for fall, early, whole in plan.flagged]
    yield figure_table(head, rows, 3 if plan.first_look < plan.max_pairs else 2)
