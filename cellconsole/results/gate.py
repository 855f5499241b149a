"""Whether a candidate may ship: every declared question, and whatever casts doubt on the answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal
from xml.etree import ElementTree

from cellconsole.results.verdict import caveats
from cellconsole.study.shapes import Finding, PolicyResult, Results
from cellconsole.study.study import Study
from cellconsole.study.wording import figures, verdicts
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import Jsonable
from cellconsole.util.text import inert, spoken

STILL_BLIND = "The study has ended, and is still blind. --unblind --by NAME opens it."
_EXITS = {"pass": 0, "fail": 1, "no_answer": 3}
_HEADLINES = {"pass": "PASS", "fail": "FAIL", "no_answer": "NO ANSWER YET"}
_DOUBTS = {
    "lopsided_voids": "The voids after the start are more lopsided than chance explains.",
    "voids_change_verdict": "With the voids counted as failures, the answer would differ.",
    "lead_not_held": "The trials after the rule's stop do not bear its answer out.",
    "late_lead": "The pairs after the rule's stop show a lead that it does not count.",
    "dropped_task_changes_verdict": (
        "With the dropped task's trials kept, the answer is against the candidate."
    ),
}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    checkpoint: str | None
    settings: str | None
    sha256: str | None
    sha256_checked: bool
    successes: int
    trials: int
    described: str


@dataclass(frozen=True, kw_only=True)
class GateResult(Jsonable):
    """What a release pipeline reads. While there is no answer, it holds nothing by policy."""

    format: int = 1
    name: str
    candidate: str
    result: Literal["pass", "fail", "no_answer"]
    passed: bool = False
    simulated: bool = False
    reasons: list[str] = field(default_factory=list)  # Why it fails, or has no answer.
    cautions: list[str] = field(default_factory=list)  # For a reader to weigh. They fail nothing.
    questions: list[Finding] = field(default_factory=list)
    policies: list[Checkpoint] = field(default_factory=list)
    verdict: list[str] = field(default_factory=list)
    head: str | None = None

    def __bool__(self) -> bool:
        return self.passed

    @property
    def exit_status(self) -> int:
        return _EXITS[self.result]

    @property
    def headline(self) -> str:
        return f"{_HEADLINES[self.result]}: {self.candidate}, in {self.name}{' (SIMULATED)' * self.simulated}"


def candidate_of(names: list[str], given: str | None, flag: str = "--candidate") -> str:
    if given is None and len(names) <= 2:
        return names[-1]
    for name in (name for name in names if name.casefold() == (given or "").casefold()):
        return name
    fault = "There are several candidates" if given is None else f"No policy is called {given!r}"
    raise InputError(f"{fault}. Give {flag} one of: {', '.join(names)}.")


def judged(results: Results, study: Study, candidate: str, *, allow_simulated: bool) -> GateResult:
    questions = [each for question in study.questions for each in question.findings(results, candidate)]
    failed = [
        f"{spoken(each.question).capitalize()}, {each.subject}: {spoken(each.standing)}."
        for each in questions
        if not each.passed
    ]
    reasons = [*failed, *dict.fromkeys(_objections(results, candidate))]
    if not questions:
        reasons.append(f"The protocol asks no question of {candidate}.")
    if results.simulated and not allow_simulated:
        reasons.append("The session is simulated. --allow-simulated accepts that.")
    return GateResult(
        name=results.name,
        candidate=candidate,
        result="fail" if reasons else "pass",
        passed=not reasons,
        simulated=results.simulated,
        reasons=reasons,
        cautions=list(caveats(results)),
        questions=questions,
        policies=list(map(_checkpoint, results.policies)),
        verdict=results.verdict,
        head=results.head,
    )


def failing(gate: GateResult, problems: list[str]) -> GateResult:
    reasons = [f"The record does not verify: {each}" for each in problems[:10]]
    return replace(gate, result="fail", passed=False, reasons=reasons)


def _objections(results: Results, candidate: str) -> Iterator[str]:
    if results.halted_by:
        yield f"The study was halted. {verdicts.halt(results.halted_by)}"
    for policy in (each for each in results.policies if each.name == candidate and each.left):
        yield f"{candidate} left the study: {policy.left}."
    if any(each.kind == "corrected_after_unblinding" for each in results.deviations):
        yield "The record was corrected after unblinding, by someone who could know the policy."
    yield from (_DOUBTS[each.reason] for each in results.qualifications if candidate in each.policies)


def _checkpoint(each: PolicyResult) -> Checkpoint:
    identity = each.checkpoint, each.settings, each.sha256, each.sha256_checked
    return Checkpoint(each.name, *identity, each.successes, each.trials, figures.identity(each))


def gate_lines(gate: GateResult) -> list[str]:
    return [
        gate.headline,
        *(f"  {reason}" for reason in gate.reasons),
        *(f"  {'✓' if each.passed else '✗'} {each.reason}" for each in gate.questions),
        *(f"  ! {caution}" for caution in gate.cautions),
        *(f"  {each.name}: {each.described}" for each in gate.policies if each.described),
    ]


def markdown(gate: GateResult) -> str:
    def table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> list[str]:
        cells = [head, ("---",) * len(head), *(tuple(map(_escaped, row)) for row in rows)]
        return [*(f"| {' | '.join(row)} |" for row in cells), ""] if rows else []

    questions = [
        ("✅" if q.passed else "❌", spoken(q.question), q.subject, spoken(q.standing))
        for q in gate.questions
    ]
    policies = [(p.name, f"{p.successes} of {p.trials}", p.described) for p in gate.policies]
    lines = [
        f"### {_escaped(gate.headline)}",
        "",
        *(f"- {_escaped(reason)}" for reason in gate.reasons),
        "",
        *table(("", "Question", "Subject", "Standing"), list(questions)),
        *table(("Policy", "Successes", "Weights"), list(policies)),
        *(f"{_escaped(paragraph)}\n" for paragraph in gate.verdict),
        f"Log head: `{gate.head}`" if gate.head else "",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    """As entities, so that a name makes no markup, link or mention."""
    return "".join(
        f"&#{ord(each)};" if each in "\\`*[]<>|&@#~!$" else "\\_" if each == "_" else each
        for each in inert(text)
    )


def junit(gate: GateResult) -> str:
    """One case for each question, and one for the gate as a whole. No answer is an error, never a skip."""
    cases = [
        (f"{q.question}: {q.subject}", "" if q.passed else "failure", f"{q.standing}. {q.reason}")
        for q in gate.questions
    ]
    whole = {"pass": "", "fail": "failure", "no_answer": "error"}[gate.result]
    cases.append(("gate", whole, " ".join([f"{gate.headline}.", *gate.reasons, *gate.cautions])))
    counts = {f"{kind}s": str(sum(each[1] == kind for each in cases)) for kind in ("failure", "error")}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name=inert(gate.name), tests=str(len(cases)))
    properties = ElementTree.SubElement(suite, "properties")
    for policy in gate.policies:
        ElementTree.SubElement(properties, "property", name=inert(policy.name), value=inert(policy.described))
    for name, fault, text in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=inert(gate.candidate), name=inert(name))
        ElementTree.SubElement(
            case, fault or "system-out", {"message": inert(text)} if fault else {}
        ).text = inert(text)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"
