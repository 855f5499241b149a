"""What `screen` adds to the shape of `analyze`."""

from dataclasses import dataclass, field
from typing import Literal, Self

from cellconsole.external.recorded.results import RecordedResults
from cellconsole.external.screening.powered import Powered
from cellconsole.stats import Interval

ScreeningStanding = Literal["baseline", "kept", "set_aside", "rejected"]


@dataclass(frozen=True, kw_only=True)
class Gain:
    """A candidate's success less the reference's."""

    difference: float
    interval: Interval  # At 1 - alpha.
    p: float
    alpha: float
    finding: Literal["gain", "loss", "within_noise"]

    @classmethod
    def of(cls, difference: float, interval: Interval, p: float, alpha: float) -> Self:
        return cls(
            difference=difference + 0.0,
            interval=interval,
            p=p,
            alpha=alpha,
            finding="within_noise" if p > alpha else "gain" if difference > 0 else "loss",
        )


@dataclass(frozen=True, kw_only=True)
class Candidate:
    name: str
    standing: ScreeningStanding
    gain: Gain | None  # None for the reference itself.
    upper_bound: float  # Wilson's, corrected for the number of candidates.
    under_floor: bool


@dataclass(frozen=True, kw_only=True)
class Screened(RecordedResults):
    baseline: str | None
    reference: str  # The baseline, or else the leader.
    floor: float | None
    partial_credit: bool
    candidates: list[Candidate]  # The highest rate first.
    remaining: list[str]  # The protocol's policies. Empty if every candidate was rejected.
    tasks: list[str]
    conditions: list[str]
    powered: list[Powered] = field(default_factory=list)
    real_simulated: bool = False  # The "real" trials are themselves marked as simulated.
    protocol: str | None = None
