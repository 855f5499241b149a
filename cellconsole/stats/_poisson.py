"""The rate of events that are counted over a time."""

from cellconsole.stats._checks import amount, share, whole
from cellconsole.stats._intervals import Interval


def poisson_interval(events: int, exposure: float, confidence: float = 0.95) -> Interval:
    """The exact (Garwood) interval for a rate, from a count of independent events in a length of time."""
    from scipy.special import gammaincinv

    events, exposure = whole("events", events), amount("exposure", exposure)
    tail = (1 - share("confidence", confidence)) / 2
    low = float(gammaincinv(events, tail)) if events else 0.0
    return Interval(low / exposure, float(gammaincinv(events + 1, 1 - tail)) / exposure)
