"""The figures and the chart of each comparison. `analyze` and pooling share them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cellconsole.study.questions.comparison import wording
from cellconsole.study.shapes import Comparison, Results
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.document import Curve, Heading, LineChart, Paragraph, Part, Section, sections
from cellconsole.util.text import count


def comparison_sections(results: Results) -> list[Section]:
    """The comparisons' sections.

    A single comparison is in the short form, and several only in the full one.
    """
    several, parts, detail = len(results.comparisons) > 1, list[Part](), list[Part]()
    for comparison in results.comparisons:
        parts.append(Heading(f"{comparison.a} against {comparison.b}, {count(comparison.pairs, 'pair')}"))
        if len(results.comparisons) > wording.MOST_TOLD_SINGLY:
            parts.append(replace(wording.comparison_claim(comparison, results), caveat=""))
        parts += comparison_parts(comparison, results.endpoint)
        (parts if several else detail).extend(harm_parts(comparison))
    if parts:
        parts.append(Paragraph(verdicts.DESCRIPTIVE, "soft"))
    return sections(
        Section("Comparisons", parts, detail=several), Section("Harm in the pairs", detail, detail=True)
    )


def comparison_parts(comparison: Comparison, endpoint: str) -> Iterator[Part]:
    a, b = comparison.a, comparison.b
    if len(comparison.path) > 1:
        yield path_chart(comparison.path, (f"{b} ahead", f"{a} ahead"), comparison.pairs)
    if comparison.pairs and endpoint != "success":
        chance = figures.p_value(comparison.wins_p)
        yield Paragraph(
            f"Pairs won on {endpoint}: {comparison.wins_a} to {comparison.wins_b}; exact {chance}."
        )
    if comparison.both + comparison.only_a + comparison.only_b + comparison.neither:
        yield Paragraph(
            f"Both succeeded {comparison.both}, only {a} {comparison.only_a}, only {b} {comparison.only_b}, "
            f"neither {comparison.neither}; exact McNemar {figures.p_value(comparison.mcnemar_p)}."
        )
        yield Paragraph(wording.difference(comparison))


def harm_parts(comparison: Comparison) -> Iterator[Part]:
    harms = {
        "Safety interventions": comparison.interventions,
        "Major or critical failures": comparison.grave_failures,
    }
    for harm, gap in harms.items():
        if gap and (gap.count_a or gap.count_b):
            yield Paragraph(
                f"{harm}: {comparison.a} {gap.count_a}, {comparison.b} {gap.count_b}. "
                f"{comparison.a} had more in "
                f"{count(gap.worse_a, 'pair')} and {comparison.b} in {gap.worse_b} "
                f"({figures.p_value(gap.p)})."
            )


def path_chart(looks: Sequence[tuple[int, int, int | None]], sides: tuple[str, str], pairs: int) -> LineChart:
    """The lead between the stop rule's boundaries. A look is the pairs so far, the lead and the boundary."""
    last = looks[-1][0]
    sparse = len(looks) < min(20, last)
    # The rule is exact, so it has a boundary only at the looks where it can afford to stop.
    bounded = [(at, boundary) for at, _, boundary in looks if boundary]
    curves = [Curve([(0, 0), *((at, lead) for at, lead, _ in looks)], "sparse_lead" if sparse else "lead")]
    caption = (
        f"{'The black dots are' if sparse else 'The thick line is'} the lead in pairs won, "
        "at each look of the stop rule."
    )
    if pairs > last:
        caption += (
            f" It ends at the rule's last look, at pair {last:,}; "
            f"the figures cover all {pairs:,} pairs that were run."
        )
    if bounded:
        curves += [Curve([(at, side * lead) for at, lead in bounded], "boundary") for side in (1, -1)]
        caption += (
            " The red dots are the boundary: a lead that reaches one names a winner. "
            "At the looks between them, no lead could."
        )
    else:
        caption += " It had no boundary at these looks."
    return LineChart(curves, "pairs", "lead", caption, sides)
