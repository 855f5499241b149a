"""The geometry of a line chart. The HTML template draws it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from cellconsole.util.document import Curve, LineChart

# Places across are percentages, so that a chart fits any width and its text keeps its size.
HEIGHT, TOP, BOTTOM = 210, 10, 174
_MOST_POINTS = 200


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class Plot:
    """A chart's curves and ticks, in the places where they are drawn."""

    curves: list[Curve]
    across: list[Tick]
    up: list[Tick]


def plotted(chart: LineChart) -> Plot:
    if chart.scale == "tail":
        return _tail_plot(chart)
    points = [point for curve in chart.curves for point in curve.points]
    furthest = max(math.ceil(max(x for x, _ in points)), 1)
    step = _step(furthest, 8)
    if chart.scale == "rate":
        end, low, high = (furthest // step + 1) * step, 0, 1
        up = [(share / 100, f"{share}%") for share in range(0, 101, 25)]
    else:
        reach = int(max(abs(y) for _, y in points))
        rise = _step(reach + 1, 3)
        end, high = furthest, (reach // rise + 1) * rise
        low, up = -high, [(lead, str(abs(lead))) for lead in range(-high, high + 1, rise)]

    def placed(x: float, y: float) -> tuple[float, float]:
        return round(100 * x / end, 2), round(BOTTOM - (BOTTOM - TOP) * (y - low) / (high - low), 1)

    def drawn(curve: Curve) -> Curve:
        kept = _thinned(curve.points)
        return replace(
            curve,
            points=[placed(*point) for point in (_steps(kept, end) if curve.style == "series" else kept)],
        )

    return Plot(
        curves=list(map(drawn, chart.curves)),
        across=[Tick(placed(at, 0)[0], f"{at:,}") for at in range(0, end + 1, step)],
        up=[Tick(placed(0, value)[1], label) for value, label in up],
    )


def _tail_plot(chart: LineChart) -> Plot:
    """Each power of ten has the same height, so that one trial in a thousand still shows."""
    points = [point for curve in chart.curves for point in curve.points]
    limits = [] if chart.limit is None else [chart.limit]
    ticks = _round_values([*(value for value, _ in points), *limits])
    decades = math.floor(-math.log10(min(share for _, share in points))) + 1

    def placed(value: float, share: float) -> tuple[float, float]:
        across = 100 * (value - ticks[0]) / (ticks[-1] - ticks[0])
        return round(across, 2), round(TOP - (BOTTOM - TOP) * math.log10(share) / decades, 1)

    def drawn(curve: Curve) -> Curve:
        # One point to each pixel of height, which thins the bulk and keeps the tail.
        kept = {round(y): (x, y) for x, y in (placed(*point) for point in curve.points)}.values()
        falls = [corner for (x, _), (later, y) in pairwise(kept) for corner in ((x, y), (later, y))]
        return replace(curve, points=[*list(kept)[:1], *falls])

    uprights = [Curve([placed(limit, 1), placed(limit, 10**-decades)], "boundary") for limit in limits]
    return Plot(
        curves=[*map(drawn, chart.curves), *uprights],
        across=[Tick(placed(value, 1)[0], f"{value:,.12g}") for value in ticks],
        up=[Tick(placed(ticks[0], 10**-power)[1], f"{100 / 10**power:g}%") for power in range(decades + 1)],
    )


def _round_values(values: Sequence[float]) -> list[float]:
    """Evenly spaced round numbers, from below the least of the values to above the greatest."""
    least, greatest = min(values), max(values)
    span = max(greatest - least, abs(greatest) * 1e-6, 1e-100) if greatest > least else max(abs(least), 1)
    power = 10.0 ** math.floor(math.log10(span / 6))
    step = next(times * power for times in (1, 2, 5, 10, 20) if times * power * 6 >= span)
    return [steps * step for steps in range(math.ceil(least / step) - 1, math.floor(greatest / step) + 2)]


def _step(span: int, most_ticks: int) -> int:
    power = 10 ** int(math.log10(max(span / most_ticks, 1)))
    return next(int(times * power) for times in (1, 2, 5, 10) if times * power * most_ticks >= span)


def _thinned(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """It keeps the first point, and the last, which is the look that decided."""
    later = points[: 0 : -max(math.ceil(len(points) / _MOST_POINTS), 1)]
    return [points[0], *later[::-1]]


def _steps(points: list[tuple[float, float]], end: float) -> list[tuple[float, float]]:
    """A share that holds until the next point, and after the last."""
    risers = (corner for (_, before), (x, y) in pairwise(points) for corner in ((x, before), (x, y)))
    return [points[0], *risers, (end, points[-1][1])]
