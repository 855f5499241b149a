"""The state of grading as plain text. Indented lines belong to the one above."""

from collections.abc import Iterator

from cellconsole.study.shapes import Grading, GradingLine
from cellconsole.study.wording import grading as wording
from cellconsole.util.text import count

_MOST_NAMED = 3


def grading_paragraphs(found: Grading | None) -> Iterator[str]:
    if found is None:
        return
    several = len(found.scenarios) > 1
    begun = [line for line in found.scenarios if line.graded]
    for line in [found.overall, *begun] if several else found.scenarios:
        yield from _paragraphs(line, found)


def brief_paragraphs(found: Grading) -> Iterator[str]:
    """The session as a whole, and the scenarios that are over the limit."""
    if len(found.scenarios) == 1:
        yield from _paragraphs(found.scenarios[0], found)
        return
    yield from _paragraphs(found.overall, found)
    if over := [str(line.scenario) for line in found.scenarios if line.over_limit]:
        more = f"; and {len(over) - _MOST_NAMED:,} more" if len(over) > _MOST_NAMED else ""
        yield f"  Over the limit on discrepancy: {'; '.join(over[:_MOST_NAMED])}{more}"


def _paragraphs(line: GradingLine, found: Grading) -> Iterator[str]:
    yield f"{line.scenario or 'All scenarios'}: {line.graded:,} of {count(line.trials, 'trial')} graded"
    yield from (f"  {detail}" for detail in _details(line, found))


def _details(line: GradingLine, found: Grading) -> Iterator[str]:
    if line.without_clip:
        yield f"Without a clip: {line.without_clip:,}"
    if found.qa_rescore_fraction and line.trials:
        yield f"Scored twice: {wording.progress(line.scored_twice)}"
    if line.between_graders:
        who = "The two graders" if found.grader == "independent" else "Operator and second grader"
        yield f"{who} {wording.agreement(line.between_graders)}."
    if line.against_operator and line.against_operator != line.between_graders:
        yield f"Grader and operator {wording.agreement(line.against_operator)}."
    if line.scenario and line.rescored:
        yield "Over the limit on discrepancy: it is rescored, once, and not run again."
    elif line.scenario and line.over_limit:
        yield "Over the limit on discrepancy so far. The limit applies once its sample is whole."
    if line.adjudicated:
        yield f"Adjudicated: {line.adjudicated:,}"
    if any(line.owed.values()):
        yield f"Owed: {wording.owed(line)}"
