"""Thinning a chart's points, to keep `status.json` small. It is written at every change."""

from collections.abc import Callable

from cellconsole.session.status import Range

_MOST_POINTS = 60


def sampled(last: int, value_at: Callable[[int], float]) -> list[Range]:
    """Points at even steps from 0 to `last`, with both ends."""
    return [(at, value_at(at)) for at in (*range(0, last, last // _MOST_POINTS + 1), last)]
