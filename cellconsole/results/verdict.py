"""The whole verdict on a study: each question's answer, and the facts that bear on them all."""

from collections.abc import Iterator

from cellconsole.results.answer import StudyResults
from cellconsole.results.measurement_sections import how_pairs_are_decided
from cellconsole.study.shapes import Results
from cellconsole.study.study import Study
from cellconsole.study.wording import figures, grading, verdicts, voids
from cellconsole.util.document import Claim, Paragraph, Statement, paragraphs
from cellconsole.util.text import count


def verdict(results: StudyResults, study: Study) -> Iterator[Statement]:
    """The statements of the verdict, most important first. The doubts are listed separately."""
    if results.simulated:
        yield Paragraph(verdicts.SIMULATED)
    if results.halted_by:
        yield Claim(verdicts.halted(results.halted_by))
    elif results.decision == "continue":
        yield Claim("The session has not ended, so this is no final verdict.")
    if results.grading and not results.grading.final:
        yield Claim(grading.standing(results.grading))
    for question in study.questions:
        yield from question.verdict(results)
    if not study.questions:
        yield from (
            Claim(f"{policy.name} succeeded in {figures.counted_rate(policy)}.")
            for policy in results.policies
        )
    yield from paragraphs(
        [
            *_amended(results),
            *_departures(study),
            *_timing(results),
            *how_pairs_are_decided(results.measurements),
            verdicts.safety(results),
        ]
    )
    yield from paragraphs([*voids.counted(results), *_cells(results)])
    if results.grading and results.grading.final:
        yield Paragraph(grading.standing(results.grading))


def _departures(study: Study) -> Iterator[str]:
    for policy, departure in sorted(study.departures.items()):
        yield (
            f"{study.names[policy]} left the session after block {study.left_after[policy]}: {departure.why}."
        )


def _cells(results: StudyResults) -> Iterator[str]:
    if len(results.cells) > 1:
        yield f"{len(results.cells):,} cells shared the study, under one stop rule."
    if results.disagreements and not any(doubt.kind == "cells_disagree" for doubt in results.doubts):
        least = figures.p_value(min(found.p for found in results.disagreements))
        yield (
            "The cells were not shown to disagree "
            f"({'least ' if len(results.disagreements) > 1 else ''}{least})."
        )


def _amended(results: Results) -> Iterator[str]:
    if results.with_dropped_tasks:
        differs = any(each.reason == "dropped_task_changes_verdict" for each in results.qualifications)
        opening = "Dropping a task changed the verdict." if differs else "A task was dropped."
        yield f"{opening} With its trials kept: {' '.join(results.with_dropped_tasks)}"
    if results.false_winner_bound:
        yield (
            f"With its amendments, the chance of a false winner or pass in this study is at most "
            f"{results.false_winner_bound:.3g}, and not {results.alpha:g}."
        )


def _timing(results: Results) -> Iterator[str]:
    if results.endpoint != "time":
        return
    yield from (f"{policy.name}: {figures.pace(policy)}." for policy in results.policies)
    yield f"A success beats a failure, and two successes within {results.time_tolerance or 0:g} s tie."
    if results.operator_ended:
        yield (
            "The operator's key, and not the cell, stopped the clock in "
            f"{count(results.operator_ended, 'trial')}."
        )
