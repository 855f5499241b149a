"""The shape of a race's results, as `results --json` prints them under `race`."""

from dataclasses import dataclass
from typing import Literal

from cellconsole.stats import Interval

RaceExit = Literal["trailed", "unsafe", "would_not_load", "withdrawn"]


@dataclass(frozen=True, kw_only=True)
class RaceEntry:
    """One candidate's trials in the race. They overrate the pick, and underrate those that left early."""

    name: str
    successes: int
    trials: int
    wilson: Interval
    mean_progress: float | None  # Where milestones are the endpoint.
    interventions: dict[str, int]
    step: int | None  # The training step in its name.
    left: RaceExit | None
    left_after_blocks: int | None
    told_from_pick: bool | None  # None for the pick, and while there is none.


@dataclass(frozen=True, kw_only=True)
class RaceResult:
    """How a race went."""

    pick: str | None
    ended: bool
    max_trials: int
    trials: int
    blocks: int
    ranking: list[RaceEntry]
    rescored: int  # How many scores were corrected, graded or voided after the race had used them.
    would_differ: bool  # Whether it would have gone otherwise on the scores that count now.
