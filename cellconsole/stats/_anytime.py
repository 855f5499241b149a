"""A confidence sequence for the mean of bounded values, by betting.

Scale the values to 0..1, and let m_i be the mean of x_i given the values before it. For any t, the
product of (1 - x_i + x_i e^t) / (1 - m_i + m_i e^t) is a non-negative martingale that starts at 1.
The logarithm is concave, so putting the average of the m_i in place of each can only make the product
smaller. A fixed mixture over t is such a martingale too, and by Ville's inequality it ever reaches
2 / alpha with chance at most alpha / 2. Every average at which it has is ruled out.
"""

from collections.abc import Iterable
from math import inf, log

import numpy as np
from numpy.typing import NDArray

from cellconsole.stats._checks import share
from cellconsole.stats._intervals import Interval


def anytime_mean(
    values: Iterable[float],
    low: float = 0.0,
    high: float = 1.0,
    confidence: float = 0.95,
    *,
    repeats: Iterable[float] | None = None,
) -> Interval:
    """An interval for the mean of values between `low` and `high` that holds whenever one stops.

    With the stated confidence, the intervals after 1, 2, 3, ... values all cover at once. The mean may
    drift, or differ between scenarios: what is covered is its average over the values so far. The order
    of the values does not matter. With no values it is `low` to `high`. `repeats` says how often
    each value came, if not once.
    """
    log_goal = log(2 / (1 - share("confidence", confidence)))
    try:
        span = high - low
        scores = np.fromiter(values, dtype=np.float64)
        times = np.ones(len(scores)) if repeats is None else np.fromiter(repeats, dtype=np.float64)
    except TypeError:
        raise ValueError("values, low, high and repeats must be numbers") from None
    if not 0 < span < inf:
        raise ValueError(f"low must be below high, and both finite, not {low!r} and {high!r}")
    if not np.all((scores >= low) & (scores <= high)):
        raise ValueError(f"every value must be between {low} and {high}")
    if len(times) != len(scores) or not np.all(np.isfinite(times) & (times >= 0) & (times == times.round())):
        raise ValueError("repeats must hold a whole number of 0 or more for each value")
    distinct, which = np.unique((scores - low) / span, return_inverse=True)
    counts = np.bincount(which, times).astype(np.float64)
    return Interval(
        float(low + span * _lower_bound(distinct, counts, log_goal)),
        float(high - span * _lower_bound(1 - distinct, counts, log_goal)),
    )


def _lower_bound(values: NDArray[np.float64], repeats: NDArray[np.float64], log_goal: float) -> float:
    # Bold bets pay within tens of values and timid ones within thousands. Most weight is on those that
    # suit 20 to 200, where evaluations of robots end.
    steps = np.arange(-12, 6)
    stakes = np.expm1(1.5 * 2.0 ** (steps / 2))
    weights = 1 / (1 + (steps / 3) ** 2)
    gains = np.log(weights / weights.sum()) + np.log1p(np.outer(stakes, values)) @ repeats
    count = int(repeats.sum())
    ruled_out, possible = 0.0, 1.0
    for _ in range(44):
        mean = (ruled_out + possible) / 2
        if np.logaddexp.reduce(gains - count * np.log1p(stakes * mean)) >= log_goal:
            ruled_out = mean
        else:
            possible = mean
    return ruled_out
