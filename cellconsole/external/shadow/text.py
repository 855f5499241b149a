"""A shadow's divergence as plain text."""

from cellconsole.external.shadow import wording
from cellconsole.external.shadow.divergence import Dimension, Divergence, Moment
from cellconsole.util.plain_text import section, table
from cellconsole.util.text import count, fit

_MOST_EPISODES = 20


def shadow_lines(found: Divergence) -> list[str]:
    lines = section("Shadow", *wording.verdict(found))
    if outside := [
        _outside(each, each.furthest_outside) for each in found.dimensions if each.furthest_outside
    ]:
        lines += section("Outside the limits", *outside)
    if found.worst:
        moments = (
            f"{rank}. {_where(each)}, dimension {each.dimension}: executed {_figure(each.executed)}, "
            f"proposed {_figure(each.proposed)}; divergence {_figure(each.divergence)}."
            for rank, each in enumerate(found.worst, 1)
        )
        lines += section("Worst moments", *moments)
    return [*lines[1:], *_dimensions(found), *_episodes(found)]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4g}"


def _where(moment: Moment) -> str:
    seconds = "" if moment.seconds is None else f" at {moment.seconds:.1f} s"
    return f"Episode {moment.episode}, step {moment.step}{seconds}"


def _outside(dimension: Dimension, furthest: Moment) -> str:
    limits = " ({:g} to {:g})".format(*dimension.limits) if dimension.limits else ""
    value = "no finite number" if furthest.proposed is None else f"{furthest.proposed:.7g}"
    steps = count(dimension.steps_outside, "step")
    return f"Dimension {dimension.name}{limits}: {steps}. {_where(furthest)} is furthest out, with {value}."


def _dimensions(found: Divergence) -> list[str]:
    rows = (
        [
            fit(each.name, 20).rstrip(),
            *map(_figure, (each.mean_gap, each.mean_absolute_gap, each.largest_absolute_gap, each.spread)),
        ]
        for each in found.dimensions
    )
    return section(
        "By dimension",
        "A gap is proposed less executed, in the dimension's own unit.",
        table(["dimension", "mean gap", "mean size", "largest", "spread"], rows),
    )


def _episodes(found: Divergence) -> list[str]:
    ranked = sorted(found.episodes, key=lambda each: (-each.steps_outside, -(each.mean_divergence or 0)))
    rows = (
        [
            fit(each.episode, 12).rstrip(),
            *(f"{number:,}" for number in (each.steps, each.missed, each.steps_outside)),
            *map(_figure, (each.mean_divergence, each.largest_divergence)),
            fit(each.policy or "", 14).rstrip(),
        ]
        for each in ranked[:_MOST_EPISODES]
    )
    head = ["episode", "steps", "missed", "outside", "mean", "largest", "acting"]
    named, rest = any(each.policy for each in ranked), len(ranked) - _MOST_EPISODES
    return section(
        "Divergence by episode, worst first",
        wording.SCALE,
        table(head, rows, None if named else -1),
        f"--json has the other {rest:,}." if rest > 0 else "",
    )
