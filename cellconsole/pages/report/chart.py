"""The geometry of the report's plotted charts. The template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from cellconsole.study.shapes import PolicyResult, Rate, Slice

ChartLook = tuple[int, int, int | None]  # Pairs, the lead and the boundary.
Xy = tuple[float, float]
_T = TypeVar("_T")

WIDTH, HEIGHT = 680, 210
LEFT, RIGHT, TOP, BOTTOM = 44, 664, 10, 174
_MOST_POINTS = 200


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class PathChart:
    lead: list[Xy]
    boundaries: list[list[Xy]]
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


def _thinned(points: Sequence[_T]) -> Sequence[_T]:
    """Counted from the end, so that the look that decided is always drawn."""
    return points[:: -max(math.ceil(len(points) / _MOST_POINTS), 1)][::-1]


def path_chart(looks: Sequence[ChartLook]) -> PathChart:
    pairs = looks[-1][0]
    reach = max(max(abs(lead), boundary or 0) for _, lead, boundary in looks)
    rise = _step(reach + 1, 3)
    limit = (reach // rise + 1) * rise

    def x(at: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * at / pairs, 1)

    def y(lead: int) -> float:
        return round((TOP + BOTTOM) / 2 - (BOTTOM - TOP) / 2 * lead / limit, 1)

    # The rule is exact, so it has a boundary only at the looks where it can afford to stop.
    bounded = _thinned([(at, boundary) for at, _, boundary in looks if boundary])
    return PathChart(
        lead=[(x(at), y(lead)) for at, lead, _ in [(0, 0, None), *_thinned(looks)]],
        boundaries=[[(x(at), y(side * lead)) for at, lead in bounded] for side in (1, -1) if bounded],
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


def time_chart(policies: Sequence[PolicyResult]) -> PathChart:
    """For each policy, as one of `boundaries`: the share of its trials that had succeeded by each time."""
    longest = max(max(policy.success_seconds, default=0) for policy in policies)
    step = _step(math.ceil(longest), 10)
    end = (int(longest) // step + 1) * step

    def point(seconds: float, share: float) -> Xy:
        return round(LEFT + (RIGHT - LEFT) * seconds / end, 1), round(BOTTOM - (BOTTOM - TOP) * share, 1)

    curves = []
    for policy in policies:
        curve, before = [point(0, 0)], 0.0
        for done, seconds in _thinned(list(enumerate(policy.success_seconds, 1))):
            curve += [point(seconds, before), point(seconds, before := done / policy.trials)]
        curves.append([*curve, point(end, before)])
    across = [Tick(point(at, 0)[0], f"{at:,}") for at in range(0, end + 1, step)]
    return PathChart([], curves, across, [Tick(point(0, at / 100)[1], f"{at}%") for at in range(0, 101, 25)])
