"""Where the stop rule stops.

A session must replay to the same verdict on any machine. So whatever decides here uses only + - * / and
square roots, in a fixed order, which IEEE 754 defines to the last bit.
"""

from math import exp, sqrt
from statistics import NormalDist
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Numbers = TypeVar("Numbers", float, NDArray[np.float64])

FUTILE_BELOW = 0.02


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

    def step(self) -> None:
        """Take in one pair that had a winner."""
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

    def surely_stops(self, pairs: int, discordant: int, lead: int) -> bool:
        """Whether Hoeffding's bound alone shows that the next look would stop. False proves nothing."""
        return exp(-lead * lead / (2 * discordant)) < self.unspent(pairs)


def final_z(alpha: float) -> float:
    """About how many standard deviations out the boundary lies at the last pair."""
    # Rounded, because the quantile takes a logarithm, whose last bit differs between platforms.
    return 1.12 * round(-NormalDist().inv_cdf(alpha / 2), 6)


def chance_of_a_winner(lead: Numbers, discordant: Numbers, pairs: int, max_pairs: int, z: float) -> Numbers:
    """The predictive chance of ending beyond either boundary, by a normal approximation.

    The chances of a win, a loss and a tie have a uniform prior, which adds one pair of each kind.
    """
    left, seen = max_pairs - pairs, pairs + 3
    growth = 1 + left / seen
    to_come = (discordant + 1) * (left / seen)
    boundary, spread = z * _root(discordant + to_come), _root(to_come * growth)
    return normal_tail((boundary - lead * growth) / spread) + normal_tail((boundary + lead * growth) / spread)


def normal_tail(z: Numbers) -> Numbers:
    """The chance that a standard normal exceeds z, to within 2e-7, by arithmetic alone."""
    x = abs(z)
    inner = 0.0032776263 + x * (0.0000380036 + x * (0.0000488906 + x * 0.0000053830))
    power = 1 / (1 + x * (0.0498673470 + x * (0.0211410061 + x * inner)))
    for _ in range(4):
        power = power * power
    return power / 2 + (z < 0) * (1 - power)


def _root(value: Numbers) -> Numbers:
    return np.sqrt(value) if isinstance(value, np.ndarray) else sqrt(value)
