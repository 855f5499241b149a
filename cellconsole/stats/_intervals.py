"""Intervals for a success rate, and for the difference of two, at a fixed number of trials."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

from cellconsole.stats._checks import Sided, share, tally, whole


class Interval(NamedTuple):
    """The two ends of a confidence interval."""

    low: float
    high: float


def normal_quantile(confidence: float, sided: Sided = "two") -> float:
    outside = 1 - share("confidence", confidence)
    if sided not in ("two", "one"):
        raise ValueError(f"sided must be 'two' or 'one', not {sided!r}")
    if sided == "one" and confidence < 0.5:
        raise ValueError(f"a one-sided confidence must be at least 0.5, not {confidence!r}")
    return -NormalDist().inv_cdf(outside / 2 if sided == "two" else outside)


def wilson(successes: int, trials: int, confidence: float = 0.95, sided: Sided = "two") -> Interval:
    """Wilson's score interval for a success rate. With no trials it is 0 to 1.

    With `sided="one"`, each end is a one-sided bound that has the stated confidence by itself.
    """
    successes, trials = tally(successes, trials)
    z = normal_quantile(confidence, sided)
    if trials == 0:
        return Interval(0.0, 1.0)
    centre = successes + z * z / 2
    reach = z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    return Interval(
        max((centre - reach) / (trials + z * z), 0.0) if successes else 0.0,
        min((centre + reach) / (trials + z * z), 1.0) if successes < trials else 1.0,
    )


def newcombe_paired(both: int, only_a: int, only_b: int, neither: int, confidence: float = 0.95) -> Interval:
    """Newcombe's method 10 for the first success rate minus the second, from a table of pairs.

    With no pairs it is -1 to 1.
    """
    both, neither = whole("both", both), whole("neither", neither)
    only_a, only_b = whole("only_a", only_a), whole("only_b", only_b)
    pairs = both + only_a + only_b + neither
    margins = (both + only_a) * (only_b + neither) * (both + only_b) * (only_a + neither)
    cross: float = both * neither - only_a * only_b
    if cross > 0:
        # Method 10's continuity correction: few pairs overstate a positive correlation.
        cross = max(cross - pairs / 2, 0)
    correlation = cross / sqrt(margins) if margins else 0.0
    return _square_and_add((both + only_a, pairs), (both + only_b, pairs), correlation, confidence)


def newcombe_unpaired(
    successes_a: int, trials_a: int, successes_b: int, trials_b: int, confidence: float = 0.95
) -> Interval:
    """Newcombe's hybrid score interval for the first rate minus the second, from independent trials.

    If either policy has no trials it is -1 to 1.
    """
    return _square_and_add(tally(successes_a, trials_a), tally(successes_b, trials_b), 0.0, confidence)


def _square_and_add(
    a: tuple[int, int], b: tuple[int, int], correlation: float, confidence: float
) -> Interval:
    first, second = wilson(*a, confidence), wilson(*b, confidence)
    if not (a[1] and b[1]):
        return Interval(-1.0, 1.0)
    rate_a, rate_b = a[0] / a[1], b[0] / b[1]

    def reach(x: float, y: float) -> float:
        return sqrt(max(x * x + y * y - 2 * correlation * x * y, 0.0))

    return Interval(
        max(rate_a - rate_b - reach(rate_a - first.low, second.high - rate_b), -1.0),
        min(rate_a - rate_b + reach(first.high - rate_a, rate_b - second.low), 1.0),
    )
