"""About where a comparison's boundary lies over its whole budget, for a chart."""

from functools import lru_cache
from math import sqrt

from cellconsole.stats import SequentialMcNemar
from cellconsole.study.questions.base import Counts

_MOST_PAIRS = 200  # A larger budget has the same shape, scaled.


def expected_boundary(study: Counts, discordant: float) -> list[tuple[float, float]]:
    """Points of the boundary, assuming that the share `discordant` of the pairs has a winner.

    The true boundary depends on which pairs tie.
    """
    if study.protocol.stopping_rule == "fixed":
        return []
    share = max(round(discordant, 1), 0.1)
    return list(_traced(study.schedule.planned_blocks, study.protocol.comparison_alpha, share))


@lru_cache(maxsize=32)
def _traced(max_pairs: int, alpha: float, discordant: float) -> tuple[tuple[float, float], ...]:
    pairs = min(max_pairs, _MOST_PAIRS)
    rule, scale, points = SequentialMcNemar(pairs, alpha, futility=False), max_pairs / pairs, []
    for pair in range(1, pairs + 1):
        has_winner = int(pair * discordant) > int((pair - 1) * discordant)
        rule.update(0, has_winner * (-1 if rule.lead > 0 else 1))
        if rule.boundary:
            points.append((round(pair * scale, 1), round(rule.boundary * sqrt(scale), 1)))
    return tuple(points)
