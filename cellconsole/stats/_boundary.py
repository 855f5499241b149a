"""Where the stop rule stops.

A session must replay to the same verdict on any machine. So whatever decides here uses only + - * / and
square roots, in a fixed order, which IEEE 754 defines to the last bit.
"""

from fractions import Fraction
from math import exp, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FUTILE_BELOW = 0.02

# How many of the latest wins and losses tell apart the paths that end on one lead.
REMEMBERED = 10


class Split(NamedTuple):
    """The paths ending on one lead that also name a winner: `share` of them, by their null chance.

    They are those whose wins (True) and losses for the leader, latest first, sort after `cutoff`.
    """

    cutoff: tuple[bool, ...]
    share: float


class NullWalk:
    """The distribution of the lead between equal policies, over the paths that have not stopped.

    `mass` holds the chances of the leads -r, -r + 2, ..., r, where r is its length less one. It is
    replaced and never changed in place, so a shallow copy of a walk is independent of it.
    """

    def __init__(self, max_pairs: int, alpha: float) -> None:
        self.max_pairs = max_pairs
        self.alpha = alpha
        self.mass: NDArray[np.float64] = np.ones(1)
        self.discordant = 0
        self.spent = 0.0  # in each direction
        self._earlier: tuple[NDArray[np.float64], ...] = ()  # `mass` before each step, latest first

    def step(self) -> None:
        """Take in one pair that had a winner."""
        self._earlier = (self.mass, *self._earlier[: REMEMBERED - 1])
        half = self.mass * 0.5
        self.mass = np.zeros(len(half) + 1)
        self.mass[1:] = half
        self.mass[:-1] += half
        self.discordant += 1

    def unspent(self, pairs: int) -> float:
        return self.alpha / 2 * pairs / self.max_pairs - self.spent

    def look(self, pairs: int) -> int | None:
        """Remove the largest tails that fit in the unspent alpha, and return their smallest absolute lead."""
        size, unspent = len(self.mass), self.unspent(pairs)
        if self.mass[0] > unspent:
            return None
        tails = self.mass[: size // 2].cumsum()
        removed = int(tails.searchsorted(unspent, side="right"))
        if not removed:
            return None
        self.spent += float(tails[removed - 1])
        self.mass = self.mass[removed:-removed]
        return size + 1 - 2 * removed

    def split(self) -> Split | None:
        """After the last look, spend what is left of alpha on part of the outermost lead that remains.

        Leads are whole numbers, so tails alone leave alpha unspent, and with it power at small budgets.
        """
        lead = len(self.mass) - 1
        if not _mcnemar_rejects(self.discordant, lead, self.alpha):
            return None
        unspent, taken, weight, at = self.unspent(self.max_pairs), 0.0, 1.0, lead
        cutoff = []
        for before in self._earlier:
            weight *= 0.5
            reach = len(before) - 1
            by_a_win = weight * float(before[(at - 1 + reach) // 2]) if abs(at - 1) <= reach else 0.0
            fits = taken + by_a_win <= unspent
            if fits:
                taken += by_a_win
            cutoff.append(not fits)
            at += 1 if fits else -1
        return Split(tuple(cutoff), taken / float(self.mass[-1])) if taken else None

    def surely_stops(self, pairs: int, discordant: int, lead: int) -> bool:
        """Whether Hoeffding's bound alone shows that the next look would stop. False proves nothing."""
        return exp(-lead * lead / (2 * discordant)) < self.unspent(pairs)


class Futility:
    """Gives up on a comparison that is very unlikely to find a winner."""

    def __init__(self, max_pairs: int, alpha: float) -> None:
        self._max_pairs = max_pairs
        # About how many standard deviations out the last boundary lies. Rounded, because the quantile
        # takes a logarithm, whose last bit differs between platforms.
        self._z = 1.12 * round(-NormalDist().inv_cdf(alpha / 2), 6)

    def hopeless(self, pairs: int, discordant: int, lead: int) -> bool:
        """Whether the predictive chance of ending beyond a boundary, by a normal approximation, is too low.

        The chances of a win, a loss and a tie have a uniform prior, which adds one pair of each kind.
        """
        ahead = (self._max_pairs - pairs) / (pairs + 3)
        to_come = (discordant + 1) * ahead
        boundary, spread = self._z * sqrt(discordant + to_come), sqrt(to_come * (1 + ahead))
        final = abs(lead) * (1 + ahead)
        return (
            normal_tail((boundary - final) / spread) + normal_tail((boundary + final) / spread) < FUTILE_BELOW
        )


def normal_tail(z: float) -> float:
    """The chance that a standard normal exceeds z, to within 2e-7, by arithmetic alone."""
    x = abs(z)
    inner = 0.0032776263 + x * (0.0000380036 + x * (0.0000488906 + x * 0.0000053830))
    power = 1 / (1 + x * (0.0498673470 + x * (0.0211410061 + x * inner)))
    for _ in range(4):
        power *= power
    return power / 2 if z >= 0 else 1 - power / 2


def _mcnemar_rejects(discordant: int, lead: int, alpha: float) -> bool:
    """The exact McNemar test, in whole numbers."""
    ways = tail = 1
    for losses in range(1, (discordant - lead) // 2 + 1):
        ways = ways * (discordant - losses + 1) // losses
        tail += ways
    return Fraction(2 * tail, 1 << discordant) <= alpha
