"""What the gate says, as parts of a document. The results and the report open with the same."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cellconsole.results.answer import AcceptedDoubts, GateOutcome, Judgement, StudyResults
from cellconsole.results.gate import GateResult, failed_questions
from cellconsole.study.coverage import coverage_text
from cellconsole.study.doubts import Doubt, effect
from cellconsole.study.questions.task_guard.wording import guard_sections
from cellconsole.util.document import (
    Document,
    Facts,
    Paragraph,
    Part,
    Point,
    Points,
    Section,
    Table,
    Tone,
    paragraphs,
    sections,
)

_TONES: dict[GateOutcome, Tone] = {"pass": "good", "fail": "bad", "no_answer": "plain"}


def gate_document(gate: GateResult) -> Document:
    """The gate's answer as a document. The command prints its short form."""
    answers = [Point(finding.reason, "passed" if finding.passed else "failed") for finding in gate.questions]
    weights = [f"{policy.name}: {policy.described}" for policy in gate.policies if policy.described]
    # Where a list was not covered, or not evenly, a doubt says so.
    covered = [task for task in gate.coverage if task.used == task.listed and not task.is_biased]
    notes = [f"Covered: {coverage_text(covered)}.", *weights] if covered else weights
    points = [*_reasons(gate), *answers, *doubt_points(gate.doubts), *acceptance_points(gate.acceptances)]
    parts: list[Part] = [Points(points), *paragraphs(_how_to_accept(gate)), *paragraphs(notes, "soft")]
    counts = [(policy.name, f"{policy.successes:,} of {policy.trials:,}") for policy in gate.policies]
    detail: list[Part] = [Table(("Policy", "Successes"), "lr", counts), *gate.statements] if counts else []
    head = [Facts([("Log head", gate.head)])] if gate.head else []
    return Document(
        [
            Section(gate.headline, parts, tone=_TONES[gate.result]),
            *guard_sections(gate.task_guard),
            *sections(Section("Verdict", [*detail, *head], detail=True)),
        ]
    )


def gate_sections(results: StudyResults) -> list[Section]:
    """A section for each candidate, those that pass first. What bears on several is said once, after them."""
    several, found = len(results.gate) > 1, []
    general = [doubt for doubt in results.doubts if not doubt.policies]
    shared: list[Part] = []
    for judged in sorted(results.gate, key=lambda judged: judged.result != "pass"):
        own = [doubt for doubt in judged.doubts if doubt.policies or not several]
        points = [*_reasons(judged), *doubt_points(own)]
        if several and any(doubt.withholds_a_pass for doubt in general):
            points.append(Point("A doubt that bears on every candidate blocks it. See below.", "failed"))
        title = judged.headline_in(results.name, simulated=results.simulated)
        found.append(
            Section(title, [Points(points)] if points else [], tone=_TONES[judged.result], style="boxed")
        )
    if points := [*(doubt_points(general) if several else ()), *acceptance_points(results.acceptances)]:
        shared.append(Points(points))
    if results.simulated and any(judged.result == "pass" for judged in results.gate):
        shared.append(Paragraph("The gate passes a simulated study only with --allow-simulated.", "soft"))
    if several:
        return [*found, *sections(Section("For every candidate", shared))]
    return [replace(found[0], parts=[*found[0].parts, *shared])]


def _reasons(judged: Judgement) -> list[Point]:
    """Why the gate has no answer, or which questions failed. Doubts are listed separately."""
    if judged.result == "no_answer":
        return list(map(Point, judged.reasons))
    return [Point(reason, "failed") for reason in failed_questions(judged.questions)]


def doubt_points(doubts: Iterable[Doubt]) -> list[Point]:
    return [
        Point(doubt_line(doubt), "accepted" if doubt.accepted else "failed" if doubt.blocks else "caution")
        for doubt in doubts
    ]


def doubt_line(doubt: Doubt) -> str:
    """A doubt as one line. One that blocks begins with its kind, which is what `--accept` takes."""
    if not doubt.blocks:
        return doubt.text
    return f"{doubt.kind}{', accepted' if doubt.accepted else ''}: {doubt.text}"


def acceptance_points(acceptances: Iterable[AcceptedDoubts]) -> list[Point]:
    return [
        Point(acceptance_text(signed), "accepted" if signed.holds else "caution") for signed in acceptances
    ]


def acceptance_text(signed: AcceptedDoubts) -> str:
    text = f"{signed.by} accepted {', '.join(signed.kinds)} on {signed.at[:10]} ({signed.reason})."
    return text if signed.holds else f"{text} That has lapsed, since the record changed afterwards."


def _how_to_accept(gate: GateResult) -> Iterator[str]:
    """The hint on using `--accept`, given only if accepting would lead to a pass."""
    blocking = [doubt.kind for doubt in gate.doubts if doubt.withholds_a_pass]
    answered = gate.result == "fail" and all(found.passed or found.but_for_voids for found in gate.questions)
    if answered and all(effect(kind) == "blocks" for kind in blocking):
        kinds = ",".join(dict.fromkeys(blocking))
        yield f"A person who takes this on can add: --accept {kinds} --by NAME --reason TEXT"
