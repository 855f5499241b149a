"""What `analyze` found, as a document."""

from collections.abc import Iterator
from dataclasses import replace

from cellconsole.external.recorded import wording as recorded
from cellconsole.external.recorded.results import PooledResults, RecordedResults
from cellconsole.results.document import history_sections, verdict_section
from cellconsole.results.exploratory_sections import exploratory_section
from cellconsole.results.gate_document import doubt_points
from cellconsole.results.measurement_sections import measurements_section
from cellconsole.results.policy_sections import policies_section, policy_detail_sections
from cellconsole.study.questions.comparison.sections import comparison_parts, harm_parts
from cellconsole.study.questions.no_worse.wording import no_worse_sections
from cellconsole.study.questions.task_guard.wording import guard_sections
from cellconsole.study.shapes import Results
from cellconsole.study.wording import figures
from cellconsole.util.document import (
    Document,
    Heading,
    Paragraph,
    Part,
    Points,
    Section,
    Table,
    paragraphs,
    sections,
)
from cellconsole.util.text import count


def analysis_document(results: RecordedResults | PooledResults) -> Document:
    doubts = Section("Doubts", [Points(doubt_points(results.doubts))] if results.doubts else [])
    if isinstance(results, PooledResults):
        opening = []
        middle = [
            *(Section(f"Verdict in {cell.name} alone", cell.results.statements) for cell in results.cells),
            replace(policies_section(results), title="Policies, pooled"),
            Section("Comparisons, pooled", list(_paired(results))),
            *no_worse_sections(results),
            measurements_section(results.measurements),
            *policy_detail_sections(results),
        ]
        end = history_sections(results.attempts, results.amendments, results.deviations, 20)
    else:
        middle = [
            Section("Preferences" if results.unranked else "Ranking", list(_ranking(results))),
            policies_section(results),
            Section("Comparisons", list(_comparisons(results))),
            *no_worse_sections(results),
            *guard_sections(results.task_guard),
        ]
        opening, end = [Section("What was read", paragraphs(results.how_read))], [readings_section(results)]
    return Document(
        sections(
            *opening,
            verdict_section(results),
            doubts,
            *middle,
            exploratory_section(results.exploratory),
            *end,
        )
    )


def _ranking(results: RecordedResults) -> Iterator[Part]:
    if results.ranking:
        rows = [
            (
                ranked.name,
                recorded.ranks(ranked),
                f"{ranked.strength:+.2f}",
                "{:+.2f} to {:+.2f}".format(*ranked.interval),
                *(f"{number:,}" for number in (ranked.wins, ranked.ties, ranked.losses)),
            )
            for ranked in results.ranking
        ]
        yield Table(
            ("Policy", "Rank", "Strength", "95% interval", "Won", "Tied", "Lost"), "lrrrrrr", rows, "ranking"
        )
        yield Paragraph(recorded.STRENGTH, "soft")
    yield from paragraphs(f"{policy.name}: {recorded.record(policy)}" for policy in results.unranked)


def _outcome(winner: str | None, results: Results) -> str:
    """A brief verdict may not name every winner."""
    if not (isinstance(results, RecordedResults) and recorded.is_brief(results)):
        return ""
    return f": {winner} won" if winner else ": no winner"


def _paired(results: Results) -> Iterator[Part]:
    for found in results.comparisons:
        yield Heading(
            f"{found.a} against {found.b}, {count(found.pairs, 'pair')}{_outcome(found.winner, results)}"
        )
        yield from comparison_parts(found, results.endpoint)
        yield from harm_parts(found)
    if results.comparisons and results.stopping_rule == "sequential":
        yield Paragraph(recorded.EVERY_PAIR, "soft")


def _comparisons(results: RecordedResults) -> Iterator[Part]:
    yield from _paired(results)
    for found in results.unpaired:
        chance, outcome = figures.p_value(found.fisher_p, found.alpha), _outcome(found.winner, results)
        yield Heading(f"{found.a} against {found.b}, unpaired; Fisher's exact {chance}{outcome}")
        yield Paragraph(recorded.unpaired_difference(found))
    if len(results.comparisons) + len(results.unpaired) > 1:
        yield Paragraph(recorded.UNCORRECTED, "soft")


def readings_section(results: RecordedResults) -> Section:
    return Section(
        "How it was read", paragraphs(line for reading in results.files for line in reading.lines())
    )
