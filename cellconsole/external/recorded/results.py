"""What `analyze` adds to the shape of named results."""

from dataclasses import dataclass, field, fields
from typing import Any

from cellconsole.external.readers.reading import ReadingAccount
from cellconsole.results.measurements import MeasurementResult
from cellconsole.stats import Interval
from cellconsole.study.shapes import Comparison, Results


@dataclass(frozen=True, kw_only=True)
class Paired(Comparison):
    max_pairs: int
    pairs_saved: int | None = None  # By the replayed stop rule.


@dataclass(frozen=True, kw_only=True)
class Unpaired:
    a: str
    b: str
    fisher_p: float
    difference: float
    difference_interval: Interval
    alpha: float
    winner: str | None


@dataclass(frozen=True, kw_only=True)
class PreferenceCounts:
    """A policy's preferences."""

    name: str
    wins: int
    ties: int
    losses: int


@dataclass(frozen=True, kw_only=True)
class Ranked(PreferenceCounts):
    strength: float  # Log-odds of being preferred to the average policy, ties aside.
    interval: Interval
    best_rank: int
    worst_rank: int


@dataclass(frozen=True, kw_only=True)
class AnalyzedResults(Results):
    def _shape(self) -> dict[str, Any]:
        """Every comparison has the same keys. Those that need pairs are null where there are none."""
        shape = super()._shape()
        keys = dict.fromkeys(each.name for each in fields(Paired))
        shape["comparisons"] = [
            *(each | {"paired": True, "fisher_p": None} for each in shape["comparisons"]),
            *(keys | each | {"paired": False} for each in shape.pop("unpaired", [])),
        ]
        return shape


@dataclass(frozen=True, kw_only=True)
class RecordedResults(AnalyzedResults):
    """Results from files or rows."""

    unpaired: list[Unpaired] = field(default_factory=list)
    ranking: list[Ranked] = field(default_factory=list)
    unranked: list[PreferenceCounts] = field(
        default_factory=list
    )  # In its place, if there were too many to rank.
    trials_saved: int | None = None
    how_read: list[str] = field(default_factory=list)  # What was counted, and what was left out.
    files: list[ReadingAccount] = field(default_factory=list)
    policies_found: int  # More than `policies` holds, if there were too many to analyse.
    leader: str | None = None  # The one that each other met, if there were too many for all pairs.


@dataclass(frozen=True, kw_only=True)
class CellResults:
    name: str
    folder: str
    results: Results


@dataclass(frozen=True, kw_only=True)
class Pooled(Comparison):
    win_share: Interval | None  # a's share of the pairs with a winner. Anytime-valid, at 1 - alpha.
    by_cell: list[tuple[str, int, int, str | None]]  # Cell, a's wins, b's wins, its own winner.
    disagreement_p: float


@dataclass(frozen=True, kw_only=True)
class PooledResults(AnalyzedResults):
    """Results from several finished sessions of one protocol."""

    cells: list[CellResults]
    measurements: list[MeasurementResult] = field(default_factory=list)
