"""The task guard's rule: it flags one task or condition on which a candidate loses too many pairs.

The *deficit* is the pairs that the candidate lost on success, less those that it won. Between equal policies
with independent outcomes it spreads most at a rate of 50%, so the rule is built for that rate.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from cellconsole.stats._checks import outcome, share, whole

_NEGLIGIBLE = 1e-30


class SequentialGuard:
    """Watch the pairs of one task. An equal candidate is flagged with chance at most `alpha`.

    Pairs beyond `max_pairs` are judged too, which raises that chance to at most twice `alpha`.

    >>> guard = SequentialGuard(max_pairs=20, alpha=0.05 / 8)
    >>> [guard.update(baseline=True, candidate=False) for _ in range(5)]
    [False, False, False, False, True]
    """

    def __init__(self, max_pairs: int, alpha: float = 0.05) -> None:
        self._limits = _limits(whole("max_pairs", max_pairs, least=1), share("alpha", alpha))
        self._known: list[int] = []  # The limits so far. Working them out waits until there is a deficit.
        self._pairs = self._deficit = 0
        self._flagged_at: int | None = None

    @property
    def flagged_at(self) -> int | None:
        """The number of pairs at which the task was flagged, if it was. That is final."""
        return self._flagged_at

    @property
    def in_doubt(self) -> bool:
        """Whether the candidate trails by enough to call for more pairs, and is not flagged yet."""
        return self._flagged_at is None and self.trails(self._deficit, self._pairs)

    def limit(self, pairs: int) -> int:
        """The least deficit that is flagged at that count of pairs. It is above `pairs` where none is."""
        self._known += islice(self._limits, max(whole("pairs", pairs, least=1) - len(self._known), 0))
        return self._known[pairs - 1]

    def update(self, baseline: bool, candidate: bool) -> bool:
        """Take in one pair's successes, and say whether the task is flagged."""
        self._deficit += outcome("baseline", baseline) - outcome("candidate", candidate)
        self._pairs += 1
        if self._flagged_at is None and self._deficit > 0 and self._deficit >= self.limit(self._pairs):
            self._flagged_at = self._pairs
        return self._flagged_at is not None

    @staticmethod
    def trails(deficit: int, pairs: int) -> bool:
        """Whether the deficit is at least a quarter of the pairs."""
        return 4 * deficit >= pairs > 0


class _Deficits:
    """The chance of each deficit, over the sequences of pairs that are still going."""

    def __init__(self, baseline: float, candidate: float) -> None:
        self._down, self._up = candidate * (1 - baseline), baseline * (1 - candidate)
        self.mass, self.least = np.ones(1), 0  # `least` is the deficit at `mass[0]`.

    def step(self) -> None:
        after = np.zeros(len(self.mass) + 2)
        after[:-2] += self.mass * self._down
        after[1:-1] += self.mass * (1 - self._down - self._up)
        after[2:] += self.mass * self._up
        self.mass, self.least = after, self.least - 1
        if after[0] < _NEGLIGIBLE:
            self.drop_below(self.least + int((after >= _NEGLIGIBLE).argmax()))

    def drop_below(self, deficit: int) -> None:
        if deficit > self.least:
            self.mass, self.least = self.mass[deficit - self.least :], deficit

    def take_from(self, deficit: int) -> float:
        """End the sequences with at least this deficit, and give their chance."""
        place = max(deficit - self.least, 0)
        self.mass, taken = self.mass[:place], self.mass[place:]
        return float(taken.sum())


def _limits(max_pairs: int, alpha: float) -> Iterator[int]:
    """The least deficit that is flagged at pair 1, 2 and so on."""
    deficits, spent = _Deficits(0.5, 0.5), 0.0
    for pairs in count(1):
        deficits.step()
        allowed = alpha * (pairs / max_pairs if pairs <= max_pairs else 2 - max_pairs / pairs)
        tails = deficits.mass[::-1].cumsum()
        removed = int(tails.searchsorted(allowed - spent, side="right"))
        spent += float(tails[removed - 1]) if removed else 0.0
        limit = deficits.least + len(deficits.mass) - removed
        deficits.take_from(limit)
        yield limit


class GuardForecast(NamedTuple):
    """The chances that a task ends flagged and in doubt, and the mean number of extra pairs that it gets."""

    flagged: float
    in_doubt: float
    extra_pairs: float


def guard_forecast(
    baseline: float,
    candidate: float,
    max_pairs: int,
    pooled_pairs: int,
    alpha: float = 0.05,
    *,
    extra: bool = True,
) -> GuardForecast:
    """What the guard does, exactly, on a task with these true rates.

    The task has had `pooled_pairs` when the other questions decide. With `extra`, it then gets more while
    it is in doubt.
    """
    deficits = _Deficits(share("baseline", baseline, ends=True), share("candidate", candidate, ends=True))
    rule, pooled = SequentialGuard(max_pairs, alpha), whole("pooled_pairs", pooled_pairs)
    flagged, extra_pairs, going = 0.0, 0.0, 1.0
    for pairs in range(1, max(pooled, max_pairs if extra else 0) + 1):
        extra_pairs += going if pairs > pooled else 0.0
        deficits.step()
        flagged += deficits.take_from(rule.limit(pairs))
        if pairs >= pooled:
            deficits.drop_below((pairs + 3) // 4)
        if (going := float(deficits.mass.sum())) < 1e-12:
            break
    return GuardForecast(min(flagged, 1.0), going, extra_pairs)
