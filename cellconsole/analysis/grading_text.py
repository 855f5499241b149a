"""The state of grading as plain text. Indented lines belong to the one above."""

from collections.abc import Iterator

from cellconsole.analysis.results import Grading, GradingLine
from cellconsole.analysis.wording import grading as wording
from cellconsole.text import count


def grading_paragraphs(found: Grading | None) -> Iterator[str]:
    if found is None:
        return
    several = len(found.scenarios) > 1
    for line in [found.overall, *found.scenarios] if several else found.scenarios:
        yield f"{line.scenario or 'All scenarios'}: {line.graded:,} of {count(line.trials, 'trial')} graded"
        yield from (f"  {detail}" for detail in _details(line, found))


def _details(line: GradingLine, found: Grading) -> Iterator[str]:
    if line.without_clip:
        yield f"Without a clip: {line.without_clip:,}"
    if found.qa_rescore_fraction and line.trials:
        yield f"Scored twice: {wording.counted_share(line.scored_twice)}"
    if line.between_graders:
        who = "The two graders" if found.grader == "independent" else "Operator and second grader"
        yield f"{who} {wording.agreement(line.between_graders)}."
    if line.against_operator and line.against_operator != line.between_graders:
        yield f"Grader and operator {wording.agreement(line.against_operator)}."
    if line.scenario and line.rescored:
        yield "Over the limit on discrepancy: it is scored again, once, and not run again."
    elif line.scenario and line.over_limit:
        yield "Over the limit on discrepancy so far. The limit applies once its sample is whole."
    if line.adjudicated:
        yield f"Adjudicated: {line.adjudicated:,}"
    if any(line.owed.values()):
        yield f"Owed: {wording.owed(line)}"
