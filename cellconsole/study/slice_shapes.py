"""The shape of what results say of single tasks and conditions, as `results --json` prints it."""

from dataclasses import dataclass, field
from typing import Literal

from cellconsole.stats import Interval
from cellconsole.util.jsonable import NOT_IN_JSON

SliceKind = Literal["task", "condition"]
WeakSpotKind = Literal["task", "condition", "start_state", "failure_mode"]
# `open` is a slice that is still getting blocks. `not_flagged` never means no worse.
SliceStanding = Literal["flagged", "in_doubt", "open", "not_flagged"]


@dataclass(frozen=True, kw_only=True)
class GuardedSlice:
    """A candidate against the baseline, on one task or under one condition."""

    by: SliceKind
    label: str
    standing: SliceStanding
    flagged_at: int | None  # The pair.
    pairs: int
    extra_pairs: int = 0  # Those of them that the guard asked for. They are in no pooled figure.
    baseline_successes: int
    candidate_successes: int
    difference: float  # The candidate's rate less the baseline's.
    difference_interval: Interval
    flagged_with_voids: bool = False  # Only with voids counted as failures.
    # In doubt with budget to spare, because the baseline left the study. In JSON, the doubt says so.
    cut_short: bool = field(default=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class GuardResult:
    """The task guard's verdict on one candidate."""

    baseline: str
    candidate: str
    alpha: float  # Of each slice, one-sided.
    slices: list[GuardedSlice]
    # The highest rate to which a fall from 90% on one slice would be flagged four times in five. None if not
    # even 0% would.
    finds_fall_to: dict[SliceKind, float | None]

    def standing_as(self, standing: SliceStanding) -> list[GuardedSlice]:
        return [part for part in self.slices if part.standing == standing]


@dataclass(frozen=True, kw_only=True)
class WeakSpot:
    """A task, condition, start state or failure mode with many failures. It was chosen after the fact."""

    policy: str
    by: WeakSpotKind
    label: str
    failures: int
    trials: int
    wilson: Interval  # Of the share that failed.
    stands_out: bool  # Beyond chance, given how many of its kind there were to pick from.
