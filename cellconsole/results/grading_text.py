"""The state of grading: a section of a document, and the few lines that `grades status` prints."""

from collections.abc import Iterator

from cellconsole.study.shapes import Grading, GradingLine, Share
from cellconsole.study.wording import grading as wording
from cellconsole.study.wording.figures import setting, span
from cellconsole.util.document import Entry, Facts, Paragraph, Part, Section, Table
from cellconsole.util.text import count

_MOST_NAMED = 3


def brief_paragraphs(found: Grading) -> Iterator[str]:
    """The session as a whole, and the scenarios that are over the limit.

    An indented line belongs to the one above.
    """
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


def grading_section(found: Grading | None) -> Section:
    if found is None:
        return Section("Grading", [])
    overall, limit = found.overall, found.max_grader_discrepancy
    terms = f"The protocol has {setting(found.qa_rescore_fraction)} of each scenario scored twice"
    terms += "." if limit is None else f", and allows a discrepancy on success of {setting(limit)}."
    facts = [
        *(
            (f"{wording.OWED[stage].capitalize()}s by", ", ".join(names))
            for stage, names in found.graders.items()
            if names
        ),
        (
            "Judged from clips",
            f"{overall.graded:,} of {count(overall.trials, 'trial')}; {overall.without_clip:,} had no clip",
        ),
        ("Scored twice", wording.progress(overall.scored_twice)),
    ]
    if overall.between_graders:
        facts.append(("The two scorers", wording.agreement(overall.between_graders)))
    if overall.against_operator and found.grader == "independent":
        facts.append(("Grader and operator", wording.agreement(overall.against_operator)))
    facts.append(("Adjudicated", count(overall.adjudicated, "trial")))
    parts: list[Part] = [Paragraph(f"{wording.standing(found)} {terms}"), Facts(facts)]
    if len(found.scenarios) > 1 and overall.graded:
        head = (
            "Scenario",
            "Graded",
            "Differ on success",
            "Differ on the rubric",
            "Kappa",
            "Grader against operator",
        )
        note = "Beside each count of disagreements is its 95% Wilson interval. Kappa is Cohen's, on success."
        parts += [Table(head, "lrrrrr", list(map(_scenario_row, found.scenarios))), Paragraph(note, "soft")]
    return Section("Grading", parts, detail=True)


def _scenario_row(line: GradingLine) -> list[str | Entry]:
    remarks = ["over the limit"] if line.over_limit else []
    if line.rescored:
        remarks.append("to be rescored" if line.owed["rescore"] else "rescored")
    if line.adjudicated:
        remarks.append(f"{line.adjudicated:,} adjudicated")
    between, measured = line.between_graders, list[str | Entry](["not scored twice", "", ""])
    if between:
        kappa = "undefined" if between.kappa is None else f"{between.kappa:.2f}"
        measured = [share_entry(between.on_success), share_entry(between.on_rubric), kappa]
    return [
        Entry(str(line.scenario), ", ".join(remarks)),
        f"{line.graded:,} of {line.trials:,}",
        *measured,
        share_entry(line.against_operator.on_success) if line.against_operator else "",
    ]


def share_entry(found: Share) -> Entry:
    return Entry(f"{found.count:,} of {found.of:,}", span(found.wilson))
