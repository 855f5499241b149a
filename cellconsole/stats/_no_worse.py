"""Whether a candidate is no worse than the baseline by a margin, on paired successes."""

from collections.abc import Iterable
from copy import copy
from decimal import Context, Decimal
from enum import StrEnum
from typing import Any, ClassVar

import numpy as np

from cellconsole.stats._boundary import normal_tail
from cellconsole.stats._checks import amount, outcome, share, whole
from cellconsole.stats._no_worse_boundary import MOST_EXACT_PAIRS, ExactRule, Numbers, tango


class NoWorseDecision(StrEnum):
    """What the no-worse rule says. `NOT_SHOWN` does not mean that the candidate is worse."""

    CONTINUE = "continue"
    NO_WORSE = "no_worse"
    NOT_SHOWN = "not_shown"


class SequentialNoWorse:
    """Show, pair by pair, that a candidate's success rate is less than `margin` under the baseline's.

    A candidate that is worse by the margin or more passes with chance at most `alpha / 2`. That is exact
    only for pairs that are independent and alike. The looks need not be known in advance, but must not be
    steered by the outcomes. With a budget over `MOST_EXACT_PAIRS`, a betting rule with the same
    guarantee and less power stands in, and `exact` is False.

    `futility` also gives up once the chance of passing by `max_pairs` is under 0.5%.

    Tests with the same budget, margin, alpha and looks share their boundary, so a replay is cheap.

    >>> test = SequentialNoWorse(max_pairs=100, margin=0.10)
    >>> [test.update(True, True).value for _ in range(47)][-2:]
    ['continue', 'no_worse']
    """

    MOST_EXACT_PAIRS: ClassVar[int] = MOST_EXACT_PAIRS

    def __init__(self, max_pairs: int, margin: float, alpha: float = 0.05, futility: bool = True) -> None:
        self._max_pairs, self._margin = whole("max_pairs", max_pairs, least=1), checked_margin(margin)
        design = (self._max_pairs, self._margin, share("alpha", alpha))
        self._rule = ExactRule(*design) if self.exact else BettingRule(*design)
        self._futility = NoWorseFutility(*design) if futility else None
        self._pairs = self._wins = self._losses = 0
        self._boundary: int | None = None
        self._decision = NoWorseDecision.CONTINUE

    @property
    def exact(self) -> bool:
        """Whether the exact rule decides. If not, the betting rule does."""
        return self._max_pairs <= MOST_EXACT_PAIRS

    @property
    def pairs(self) -> int:
        """The pairs taken in, up to the stop."""
        return self._pairs

    @property
    def wins(self) -> int:
        """The pairs in which only the candidate succeeded."""
        return self._wins

    @property
    def losses(self) -> int:
        """The pairs in which only the baseline succeeded."""
        return self._losses

    @property
    def lead(self) -> int:
        """The wins less the losses."""
        return self._wins - self._losses

    @property
    def decision(self) -> NoWorseDecision:
        """The latest decision."""
        return self._decision

    @property
    def stopped_at(self) -> int | None:
        """The number of pairs at which the candidate passed, if it has."""
        return self._pairs if self._decision is NoWorseDecision.NO_WORSE else None

    @property
    def futile(self) -> bool:
        """Whether the test gave up before `max_pairs`."""
        return self._decision is NoWorseDecision.NOT_SHOWN and self._pairs < self._max_pairs

    @property
    def boundary(self) -> int | None:
        """The least lead that would have passed at the latest look, with as many losses. It may be negative.

        None if no lead could have, and under the betting rule, where the order of the pairs counts too.
        """
        return self._boundary

    def update(self, baseline: Any, candidate: Any, *, look: bool = True) -> NoWorseDecision:
        """Take in whether the baseline and the candidate succeeded in one pair.

        Pass `look=False` inside a round of several scenarios, and the test cannot stop there. Pair
        `max_pairs` is always a look, so `look=False` throughout gives a fixed-size test. After a stop,
        further pairs change nothing.
        """
        gain = outcome("candidate", candidate) - outcome("baseline", baseline)
        if self._decision is NoWorseDecision.CONTINUE:
            self._advance(gain, look)
        return self._decision

    def pairs_needed(self, next_looks: Iterable[int] | None = None, *, tied: bool = False) -> int | None:
        """The fewest further pairs, all won by the candidate or else all `tied`, after which it would pass.

        `next_looks` are the pair counts of the looks to come, by default every one; those already past
        are ignored. It is 0 once the candidate has passed, and None if no such run would pass.
        """
        ahead = copy(self)
        ahead._rule = copy(self._rule)
        for look in self._looks(next_looks):
            while ahead._pairs < look and ahead._decision is NoWorseDecision.CONTINUE:
                ahead._advance(0 if tied else 1, ahead._pairs + 1 == look)
        return None if ahead.stopped_at is None else ahead.stopped_at - self._pairs

    def _looks(self, next_looks: Iterable[int] | None) -> Iterable[int]:
        if next_looks is None:
            return range(self._pairs + 1, self._max_pairs + 1)
        given = {whole("each look", look) for look in next_looks}
        return [*sorted(look for look in given if self._pairs < look < self._max_pairs), self._max_pairs]

    def _least_lead(self, rule: ExactRule, pairs: int) -> int | None:
        wins = int(rule.look(pairs)[self._losses])
        return wins - self._losses if wins + self._losses <= pairs else None

    def _advance(self, gain: int, look: bool) -> None:
        if isinstance(self._rule, BettingRule):
            self._rule.bet(self._pairs, self._wins, self._losses, gain)
        self._pairs += 1
        self._wins += gain > 0
        self._losses += gain < 0
        last = self._pairs == self._max_pairs
        if not (look or last):
            return
        if isinstance(self._rule, BettingRule):
            passes = self._rule.passes()
        else:
            self._boundary = self._least_lead(self._rule, self._pairs)
            passes = self._boundary is not None and self.lead >= self._boundary
        if passes:
            self._decision = NoWorseDecision.NO_WORSE
        elif last or (self._futility and self._futility.hopeless(self._pairs, self._wins, self._losses)):
            self._decision = NoWorseDecision.NOT_SHOWN


class BettingRule:
    """The rule for large budgets: stake a share of some wealth, at each pair, on its gain plus the margin.

    The gain is 1 for a win and -1 for a loss. If the candidate is worse by the margin, no such bet is
    favourable, so the wealth ever grows 2 / alpha times with chance at most alpha / 2 (Ville's inequality).
    """

    def __init__(self, max_pairs: int, margin: float, alpha: float) -> None:
        self._margin, self._goal = margin, 2 / alpha
        # Unlike math.log, a decimal logarithm is the same on every platform.
        self._pace = 2 * float(Decimal(self._goal).ln(Context(prec=20))) / max_pairs
        self._wealth: Numbers = 1.0

    def bet(self, pairs: int, wins: Numbers, losses: Numbers, gain: Numbers) -> None:
        """Settle the bet on one pair, whose stake follows from the table before it."""
        mean = (wins - losses) / (pairs + 2)
        variance = (wins + losses + 1) / (pairs + 2) - mean * mean
        # The stake that is likeliest to reach the goal by the last pair, or more once the edge is plain.
        edge = self._margin + mean - 2 * np.sqrt(variance / (pairs + 2))
        stake = np.minimum(np.maximum(np.sqrt(self._pace / variance), edge / (variance + edge * edge)), 0.75)
        self._wealth = np.minimum(self._wealth * (1 + stake * (gain + self._margin)), 1e300)

    def passes(self) -> Numbers:
        return self._wealth >= self._goal


class NoWorseFutility:
    """Gives up on a candidate that is very unlikely to pass."""

    _DEVIATIONS = 2.58  # A normal variable exceeds this 0.5% of the time.

    def __init__(self, max_pairs: int, margin: float, alpha: float) -> None:
        self._max_pairs, self._margin = max_pairs, margin
        low, high = 0.0, 10.0
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (middle, high) if normal_tail(middle) > alpha / 2 else (low, middle)
        self._last_score = 1.1 * low  # about where the last boundary lies

    def hopeless(self, pairs: int, wins: Numbers, losses: Numbers) -> Numbers:
        """Whether even a lucky rest, by a normal approximation, would end short of the last boundary.

        The chances of a win, a loss and a tie have a uniform prior, which adds one pair of each kind.
        """
        last, ahead = self._max_pairs, (self._max_pairs - pairs) / (pairs + 3)
        lead = wins - losses
        variance = (wins + losses + 2 - lead * lead / (pairs + 3)) * ahead * (1 + ahead)
        _, win_chance = tango(last, wins + (wins + 1) * ahead, losses + (losses + 1) * ahead, self._margin)
        boundary = self._last_score * np.sqrt(last * (2 * win_chance + self._margin * (1 - self._margin)))
        return lead * (1 + ahead) + last * self._margin + self._DEVIATIONS * np.sqrt(variance) < boundary


def checked_margin(margin: float) -> float:
    if amount("margin", margin) >= 0.5:
        raise ValueError(f"margin must be below 0.5, not {margin!r}")
    return float(margin)
