"""A study's results as a document. Its short form is what `results` prints, and the report has the whole."""

from collections.abc import Iterator, Sequence

from cellconsole.results.answer import StudyResults
from cellconsole.results.exploratory_sections import by_scenario_sections, exploratory_section
from cellconsole.results.gate_document import gate_sections
from cellconsole.results.grading_text import grading_section
from cellconsole.results.measurement_sections import measurements_section
from cellconsole.results.milestones import milestones_section
from cellconsole.results.policy_sections import policies_section, policy_detail_sections
from cellconsole.results.weak_spots import weak_spot_sections
from cellconsole.results.workload_sections import workload_sections
from cellconsole.study.coverage import coverage_section
from cellconsole.study.shapes import AmendmentRecord, Deviation, Results
from cellconsole.study.wording.figures import counted_rate
from cellconsole.util.document import Document, Group, Paragraph, Part, Section, Table, paragraphs, sections
from cellconsole.util.text import count, spoken

_MOST_DEVIATIONS = 20
_ATTEMPTS = {
    "practice": "Practice, which never counts",
    "warm_up": "Warm-ups, which never count",
    "in_a_dropped_task": "In a task that was dropped",
    "not_yet_scored": "Not yet scored",
    "void_before_start": "Void before the robot moved",
    "void_after_start": "Void after the robot had moved",
    "in_a_block_that_was_rerun": "In a block that was run again whole",
    "in_an_unfinished_block": "In a block that is not complete",
    "for_one_question": "Run for one question, and in no pooled figure",
    "replaced_or_not_yet_reached": "Run again by another cell, or beyond the rules' last block",
}


def results_document(results: StudyResults) -> Document:
    history = history_sections(results.attempts, results.amendments, results.deviations, _MOST_DEVIATIONS)
    return Document([*gate_sections(results), verdict_section(results), *figure_sections(results), *history])


def verdict_section(results: Results) -> Section:
    return Section(f"Verdict on {results.name}", results.statements, style="boxed")


def figure_sections(results: StudyResults) -> list[Section]:
    return sections(
        policies_section(results),
        *results.sections,
        measurements_section(results.measurements),
        coverage_section(results.coverage),
        *by_scenario_sections(results),
        *weak_spot_sections(results.exploratory.weak_spots if results.exploratory else []),
        *policy_detail_sections(results),
        milestones_section(results.milestones, [policy.name for policy in results.policies]),
        *workload_sections(results.workload),
        grading_section(results.grading),
        _blind_check(results),
        _cells(results),
        exploratory_section(results.exploratory),
    )


def _blind_check(results: Results) -> Section:
    said = []
    if check := results.blind_check:
        said = [
            f"The operator picked out the baseline in {counted_rate(check.all_pairs)}. Chance is 50%.",
            f"In pairs that tied: {counted_rate(check.tied_pairs)}. No guess: {check.declined}.",
        ]
    return Section("Check of the blind", paragraphs(said), detail=True)


def _cells(results: StudyResults) -> Section:
    cells = results.cells if len(results.cells) > 1 else []
    said = (
        f"{cell.name} ran {count(cell.blocks, 'block')}. Its log's head is {cell.head}." for cell in cells
    )
    return Section("Cells", paragraphs(said), detail=True)


def history_sections(
    attempts: dict[str, int],
    amendments: Sequence[AmendmentRecord],
    deviations: Sequence[Deviation],
    most: int | None,
) -> list[Section]:
    """Sections on what became of the attempts, the amendments, and up to `most` deviations.

    None of it needs the secret order.
    """
    if not attempts:
        return []
    accounts = [
        ("Attempts", f"{attempts['total']:,}"),
        *((label, f"− {attempts[key]:,}") for key, label in _ATTEMPTS.items() if attempts.get(key)),
        ("Trials counted", f"{attempts['counted']:,}"),
    ]
    changed = [
        (
            made.at[:10],
            f"{made.by}: {made.reason}",
            f"{made.after_trial:,}",
            made.results_seen,
            " ".join(made.changes),
        )
        for made in amendments
    ]
    head = ("When", "Who and why", "After trial", "Results seen", "What changed")
    return sections(
        Section("How attempts became trials", [Table((), "lr", accounts, "attempts")], detail=True),
        Section(
            "Amendments", [Table(head, "llrll", changed)] if changed else [], detail=True, anchor="amendments"
        ),
        Section("Deviations", list(_deviations(deviations, most)), detail=True, anchor="deviations"),
    )


def _deviations(deviations: Sequence[Deviation], most: int | None) -> Iterator[Part]:
    """The table of deviations. Rare kinds come first, so that many routine ones cannot hide them."""
    by_kind: dict[str, dict[str, list[Deviation]]] = {}
    for deviation in deviations:
        by_kind.setdefault(deviation.kind, {}).setdefault(deviation.text, []).append(deviation)
    rows: list[Sequence[str] | Group] = []
    room, left = len(deviations) if most is None else most, 0
    for kind, by_text in sorted(by_kind.items(), key=lambda group: len(group[1])):
        alike, shown = list(by_text.values()), max(room, 1)
        rows.append(Group(f"{spoken(kind).capitalize()} ({sum(map(len, alike)):,})"))
        for first, *repeats in alike[:shown]:
            text = f"{first.text} ({len(repeats) + 1:,} times)" if repeats else first.text
            rows.append((text, str(first.event or "")))
        room, left = room - len(alike), left + sum(map(len, alike[shown:]))
    yield Table(("What happened", "Log line"), "lr", rows) if rows else Paragraph("No deviations.")
    if left:
        yield Paragraph(f"... and {left:,} more; --json lists them all.")
