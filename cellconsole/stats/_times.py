"""Cycle times: who would win a timed pair, and intervals for a median time and for throughput."""

from collections.abc import Iterable
from math import hypot, inf, log, sqrt
from statistics import NormalDist, fmean, stdev

import numpy as np

from cellconsole.stats._checks import amount, share
from cellconsole.stats._forecast import only_one_succeeds
from cellconsole.stats._intervals import Interval, wilson

_QUANTILES = 2000


def time_chances(
    rate_a: float,
    rate_b: float,
    seconds_a: float,
    seconds_b: float,
    spread: float = 0.2,
    tolerance: float = 0.0,
    *,
    correlation: float = 0.0,
) -> tuple[float, float]:
    """The chances that the first, and the second, policy wins a timed pair. The rest are ties.

    A success beats a failure, and of two successes the faster wins by more than `tolerance` seconds.
    Times to success are taken as independent and log-normal: `seconds_a` and `seconds_b` are their medians,
    and `spread` the standard deviation of their logarithm, so 0.2 is about 20% either way. `correlation`
    is between the two successes.

    The two chances exclude each other, so `forecast(*chances, max_pairs, correlation=-1)` is the stop
    rule's forecast on time.
    """
    rate_a, rate_b = share("rate_a", rate_a, ends=True), share("rate_b", rate_b, ends=True)
    seconds_a, seconds_b = amount("seconds_a", seconds_a), amount("seconds_b", seconds_b)
    spread, tolerance = amount("spread", spread, zero=True), amount("tolerance", tolerance, zero=True)
    only_a, only_b = only_one_succeeds(rate_a, rate_b, correlation)
    both = rate_a - only_a
    return (
        min(only_a + both * _faster(seconds_a, seconds_b, spread, tolerance), 1.0),
        min(only_b + both * _faster(seconds_b, seconds_a, spread, tolerance), 1.0),
    )


def _faster(own: float, other: float, spread: float, tolerance: float) -> float:
    if not spread:
        return float(own + tolerance < other)
    normal = NormalDist()
    logs = [log(own) + spread * normal.inv_cdf((at + 0.5) / _QUANTILES) for at in range(_QUANTILES)]
    to_beat = np.logaddexp(logs, log(tolerance) if tolerance else -inf).tolist()
    return fmean(normal.cdf((log(other) - time) / spread) for time in to_beat)


def median_interval(seconds: Iterable[float], confidence: float = 0.95) -> Interval:
    """An interval for the median of independent times, whatever their distribution. Its ends are two of them.

    With too few times (under 6, at 95%) it is 0 to infinity. It assumes a count fixed in advance.
    """
    times = sorted(_times("seconds", seconds))
    count, (top, bottom) = len(times), (1 - share("confidence", confidence)).as_integer_ratio()
    # Of the 2^count ways for the times to fall around the median, this many may have too few below it.
    allowed, ways, rank = (top << count) // (2 * bottom), 1, 0
    while ways <= allowed:
        allowed, ways, rank = allowed - ways, ways * (count - rank) // (rank + 1), rank + 1
    return Interval(times[rank - 1], times[-rank]) if rank else Interval(0.0, inf)


def successes_per_hour(
    success_seconds: Iterable[float],
    failure_seconds: Iterable[float],
    confidence: float = 0.95,
    *,
    timeout: float | None = None,
) -> Interval:
    """An approximate interval for the successes in an hour of robot time, from how long each trial took.

    Until two failures have been timed, one is taken to last from no time up to `timeout`, or without that
    up to the longest trial seen. So give `timeout` if failures can run long. With under two successes the
    interval starts at 0, and it can end at infinity. It assumes a count fixed in advance.
    """
    good, bad = _times("success_seconds", success_seconds), _times("failure_seconds", failure_seconds)
    rate = wilson(len(good), len(good) + len(bad), confidence)
    longest = max([*good, *bad, 0.0 if timeout is None else amount("timeout", timeout)])
    if not longest or not rate.low + len(bad):
        return Interval(0.0, inf)
    # A success costs its own time, and that of the failures that come with it: S + odds * F.
    (s_low, s, s_high), (f_low, f, f_high) = (_mean_time(times, confidence, longest) for times in (good, bad))
    odds_low = 1 / rate.high - 1
    if len(good) < 2:
        return Interval(0.0, _hourly(odds_low * f_low))
    odds, odds_high = len(bad) / len(good), 1 / rate.low - 1
    # Each part's reach is squared and added, as in Newcombe's intervals.
    cost = s + odds * f
    less = hypot(s - s_low, (odds - odds_low) * f, odds_low * (f - f_low))
    more = hypot(s_high - s, (odds_high - odds) * f, odds_high * (f_high - f))
    return Interval(_hourly(cost + more), _hourly(max(cost - less, s_low + odds_low * f_low)))


def _mean_time(times: list[float], confidence: float, longest: float) -> tuple[float, float, float]:
    """The mean between its bounds: Student's, on the scale of its logarithm, since times are skewed."""
    if len(times) < 2:
        return 0.0, times[0] if times else longest, longest
    from scipy.special import stdtrit

    mean = fmean(times)
    if not mean:
        return 0.0, 0.0, 0.0
    reach = float(stdtrit(len(times) - 1, (1 + confidence) / 2)) * stdev(times) / sqrt(len(times))
    return mean / (1 + reach / mean), mean, mean + reach


def _hourly(seconds: float) -> float:
    return 3600 / seconds if seconds else inf


def _times(name: str, seconds: Iterable[float]) -> list[float]:
    try:
        return [amount(f"each of {name}", time, zero=True) for time in seconds]
    except TypeError:
        raise ValueError(f"{name} must be a list of times, not {seconds!r}") from None
