"""A pass rule on the Wilson lower bound."""

from bisect import bisect_left

from cellconsole.stats._checks import Sided, share, whole
from cellconsole.stats._intervals import wilson


def successes_needed(
    trials: int, threshold: float, confidence: float = 0.95, sided: Sided = "two"
) -> int | None:
    """The fewest successes whose Wilson lower bound reaches `threshold`. None if even all are too few."""
    trials, threshold = whole("trials", trials), share("threshold", threshold, ends=True)
    needed = bisect_left(
        range(trials + 1), threshold, key=lambda successes: wilson(successes, trials, confidence, sided).low
    )
    return needed if needed <= trials else None
