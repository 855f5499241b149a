"""A shadow's divergence as a document."""

from cellconsole.external.shadow import wording
from cellconsole.external.shadow.divergence import Dimension, Divergence, Moment
from cellconsole.study.planning.figures import figure_table
from cellconsole.util.document import Document, Paragraph, Section, paragraphs, sections
from cellconsole.util.text import count, fit

_MOST_EPISODES = 20


def shadow_document(found: Divergence) -> Document:
    outside = (_outside(each, each.furthest_outside) for each in found.dimensions if each.furthest_outside)
    moments = (
        f"{rank}. {_where(moment)}, dimension {moment.dimension}: executed {_figure(moment.executed)}, "
        f"proposed {_figure(moment.proposed)}; divergence {_figure(moment.divergence)}."
        for rank, moment in enumerate(found.worst, 1)
    )
    return Document(
        sections(
            Section("Shadow", paragraphs(wording.verdict(found))),
            Section("Outside the limits", paragraphs(outside)),
            Section("Worst moments", paragraphs(moments)),
            _dimensions(found),
            _episodes(found),
        )
    )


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


def _dimensions(found: Divergence) -> Section:
    rows = (
        [
            fit(each.name, 20).rstrip(),
            *map(_figure, (each.mean_gap, each.mean_absolute_gap, each.largest_absolute_gap, each.spread)),
        ]
        for each in found.dimensions
    )
    table = figure_table(["dimension", "mean gap", "mean size", "largest", "spread"], rows)
    return Section(
        "By dimension", [Paragraph("A gap is proposed less executed, in the dimension's own unit."), table]
    )


def _episodes(found: Divergence) -> Section:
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
    table, more = (
        figure_table(head, rows, None if named else -1),
        [f"--json has the other {rest:,}."] if rest > 0 else [],
    )
    return Section("Divergence by episode, worst first", [Paragraph(wording.SCALE), table, *paragraphs(more)])
