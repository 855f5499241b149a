"""The gate's answer as JUnit XML."""

from xml.etree import ElementTree

from cellconsole.results.gate import GateResult
from cellconsole.results.gate_document import acceptance_text, doubt_line
from cellconsole.util.text import inert


def as_junit(gate: GateResult) -> str:
    """A case for each question, for each doubt that blocks, and for the gate.

    No answer is an error, never a skip.
    """
    cases = [
        (
            f"{finding.question}: {finding.subject}",
            "" if finding.passed else "failure",
            f"{finding.standing}. {finding.reason}",
        )
        for finding in gate.questions
    ]
    blocking = [doubt for doubt in gate.doubts if doubt.blocks]
    cases += [
        (f"doubt: {doubt.kind}", "" if doubt.accepted else "failure", doubt_line(doubt)) for doubt in blocking
    ]
    whole = [f"{gate.headline}.", *gate.reasons, *gate.cautions, *map(acceptance_text, gate.acceptances)]
    cases.append(
        ("gate", {"pass": "", "fail": "failure", "no_answer": "error"}[gate.result], " ".join(whole))
    )
    counts = {f"{kind}s": str(sum(case[1] == kind for case in cases)) for kind in ("failure", "error")}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name=inert(gate.name), tests=str(len(cases)))
    properties = ElementTree.SubElement(suite, "properties")
    for policy in gate.policies:
        ElementTree.SubElement(properties, "property", name=inert(policy.name), value=inert(policy.described))
    for name, fault, text in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=inert(gate.candidate), name=inert(name))
        attributes = {"message": inert(text)} if fault else {}
        ElementTree.SubElement(case, fault or "system-out", attributes).text = inert(text)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"
