"""The geometry of the report's two plotted charts. The template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from cellconsole.analysis.results import Rate, Slice

Look = tuple[int, int, int | None]  # Pairs, the lead and the boundary.

WIDTH, HEIGHT = 680, 210
LEFT, RIGHT, TOP, BOTTOM = 44, 664, 10, 174
_MOST_POINTS = 600


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class PathChart:
    lead: str  # SVG points.
    boundaries: list[str]
    end: tuple[float, float]
    across: list[Tick]
    up: list[Tick]


@dataclass(frozen=True)
class Whisker:
    series: int
    x: float
    low: float
    seen: float
    high: float
    rate: Rate


@dataclass(frozen=True)
class DriftChart:
    whiskers: list[Whisker]
    across: list[Tick]
    up: list[Tick]


def _step(span: int, most_ticks: int) -> int:
    power = 10 ** int(math.log10(max(span / most_ticks, 1)))
    return next(int(each * power) for each in (1, 2, 5, 10) if each * power * most_ticks >= span)


def path_chart(looks: Sequence[Look]) -> PathChart:
    pairs = looks[-1][0]
    reach = max(max(abs(lead), boundary or 0) for _, lead, boundary in looks)
    rise = _step(reach + 1, 3)
    limit = (reach // rise + 1) * rise

    def x(at: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * at / pairs, 1)

    def y(lead: int) -> float:
        return round((TOP + BOTTOM) / 2 - (BOTTOM - TOP) / 2 * lead / limit, 1)

    # Thinned from the end, so that the look that decided is always drawn.
    drawn = looks[:: -math.ceil(len(looks) / _MOST_POINTS)][::-1]
    # At some looks no lead could have stopped the rule, and there the boundary has a gap.
    stretches = [list(run) for bounded, run in groupby(drawn, key=lambda look: bool(look[2])) if bounded]
    return PathChart(
        lead=" ".join(f"{x(at)},{y(lead)}" for at, lead, _ in [(0, 0, None), *drawn]),
        boundaries=[
            " ".join(f"{x(at)},{y(side * (boundary or 0))}" for at, _, boundary in [run[0], *run])
            for run in stretches
            for side in (1, -1)
        ],
        end=(x(pairs), y(looks[-1][1])),
        across=[Tick(x(at), f"{at:,}") for at in range(0, pairs + 1, _step(pairs, 10))],
        up=[Tick(y(lead), str(abs(lead))) for lead in range(-limit, limit + 1, rise)],
    )


def drift_chart(periods: Sequence[Slice]) -> DriftChart:
    width = (RIGHT - LEFT) / len(periods)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * share, 1)

    def x(period: int, series: int, of: int) -> float:
        return round(LEFT + width * (period + 0.5) + (series - (of - 1) / 2) * min(width / (of + 1), 24), 1)

    return DriftChart(
        whiskers=[
            Whisker(
                series,
                x(place, series, len(period.policies)),
                y(rate.wilson[0]),
                y(rate.successes / rate.trials),
                y(rate.wilson[1]),
                rate,
            )
            for place, period in enumerate(periods)
            for series, rate in enumerate(period.policies)
            if rate.trials
        ],
        across=[Tick(x(place, 0, 1), period.label) for place, period in enumerate(periods)],
        up=[Tick(y(share / 100), f"{share}%") for share in range(0, 101, 25)],
    )
