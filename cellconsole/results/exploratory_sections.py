"""The views that were not declared in advance, as sections of a document."""

from collections.abc import Iterator, Sequence

from cellconsole.study.shapes import Exploratory, Results, Slice
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.document import (
    Group,
    IntervalChart,
    IntervalRow,
    Paragraph,
    Part,
    Section,
    Table,
    paragraphs,
)
from cellconsole.util.text import spoken

_MOST_SIDE_BY_SIDE = 3


def by_scenario_sections(results: Results) -> list[Section]:
    """Success on each task, side by side, for the short form. The task guard has its own table."""
    breakdowns = results.exploratory.breakdowns if results.exploratory else []
    if len(results.policies) > _MOST_SIDE_BY_SIDE or results.acceptance or results.task_guard:
        return []
    head = ("Task", *(policy.name for policy in results.policies))
    return [
        Section(
            "By task", [Table(head, "l" + "r" * len(results.policies), list(map(_side_by_side, cut.slices)))]
        )
        for cut in breakdowns
        if cut.by == "task"
    ]


def _side_by_side(part: Slice) -> list[str]:
    return [part.label, *(f"{found.successes:,} of {found.trials:,}" for found in part.policies)]


def exploratory_section(found: Exploratory | None) -> Section:
    parts = list(_parts(found)) if found else []
    return Section("Exploratory", [Paragraph(verdicts.EXPLORATORY), *parts] if parts else [], detail=True)


def _parts(found: Exploratory) -> Iterator[Part]:
    for cut in (cut for cut in found.breakdowns if not cut.mixes_differ):
        yield slices_chart(f"By {spoken(cut.by)}", cut.slices)
        for part in cut.slices:
            yield from paragraphs(verdicts.reversals(cut.by, part.beyond_chance()))
    for what, contrast in (("Drift within scenarios", found.drift), ("Running first", found.running_first)):
        if contrast:
            halves = (
                f"{half.name} {figures.counted_rate(half)}" for half in (contrast.first, contrast.second)
            )
            yield Paragraph(
                f"{what}, all policies together ({figures.p_value(contrast.p)}): {'; '.join(halves)}."
            )
    if voided := found.voids_as_failures:
        rows = [figures.rate_row(policy.name, policy, place) for place, policy in enumerate(voided.policies)]
        yield IntervalChart(("With voids counted as failures", *figures.RATE_COLUMNS), rows)
        for a, b, winner in voided.winners:
            outcome = f"{winner} wins" if winner else "no winner"
            yield Paragraph(f"{a} against {b}, with voids counted as failures: {outcome}.")


def slices_chart(title: str, slices: Sequence[Slice]) -> IntervalChart:
    rows: list[IntervalRow | Group] = []
    for part in slices:
        if len(part.policies) == 1:
            rows.append(figures.rate_row(part.label, part.policies[0]))
        else:
            rows.append(Group(part.label))
            rows += (
                figures.rate_row(found.name, found, at)
                for at, found in enumerate(part.policies)
                if found.trials
            )
    return IntervalChart((title, *figures.RATE_COLUMNS), rows)
