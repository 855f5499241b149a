"""Running counts of trials and of pairs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from cellconsole.spec.terms import SafetyKind
from cellconsole.study.outcomes import Trial


@dataclass(slots=True)
class Tally:
    """Counts over some trials of one policy."""

    successes: int = 0
    trials: int = 0
    voids: int = 0
    progress: float = 0
    staged: int = 0  # Trials whose rubric has milestones.
    interventions: Counter[SafetyKind] = field(default_factory=Counter)

    @classmethod
    def of(cls, trials: Iterable[Trial]) -> "Tally":
        tally = cls()
        for trial in trials:
            tally.add(trial)
        return tally

    def add(self, trial: Trial) -> None:
        self.successes += trial.success
        self.trials += 1
        self.voids += trial.voids
        self.progress += trial.progress or 0
        self.staged += trial.progress is not None
        if trial.interventions:
            self.interventions.update(trial.interventions)

    @property
    def rate(self) -> float:
        return self.successes / self.trials if self.trials else 0.0

    @property
    def mean_progress(self) -> float | None:
        return round(self.progress / self.staged, 12) if self.staged else None


@dataclass(slots=True)
class PairTable:
    """Pairs by which of two policies succeeded."""

    both: int = 0
    only_a: int = 0
    only_b: int = 0
    neither: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> "PairTable":
        table = cls()
        for a, b in pairs:
            table.add(a, b)
        return table

    def add(self, a: bool, b: bool) -> None:
        self.both += a and b
        self.only_a += a and not b
        self.only_b += b and not a
        self.neither += not (a or b)

    @property
    def pairs(self) -> int:
        return self.both + self.only_a + self.only_b + self.neither

    @property
    def difference(self) -> float:
        """The first policy's success rate less the second's."""
        return (self.only_a - self.only_b) / self.pairs if self.pairs else 0.0

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self.both, self.only_a, self.only_b, self.neither

    def mirrored(self) -> "PairTable":
        return PairTable(self.both, self.only_b, self.only_a, self.neither)


def limit_reached(
    limits: Mapping[SafetyKind | Literal["any"], int], counts: Counter[SafetyKind]
) -> SafetyKind | Literal["any"] | None:
    """The first kind of safety event whose count has reached its limit, or None."""
    reached = (k for k, most in limits.items() if (counts.total() if k == "any" else counts[k]) >= most)
    return next(reached, None)
