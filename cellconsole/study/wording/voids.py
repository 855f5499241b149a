"""How voids qualify a finding. The doubt goes in its first sentence, the one that people quote."""

from cellconsole.study.shapes import Qualification, Results
from cellconsole.study.wording.figures import p_value
from cellconsole.util.text import count


def doubt(results: Results, question: str, *policies: str) -> str:
    """What follows a claim, before its full stop. Empty where voids cast no doubt on it."""
    found = [
        each
        for each in results.qualifications
        if (each.question, *each.policies) == (question, *policies)
        and each.reason in ("lopsided_voids", "voids_change_verdict")
    ]
    if not found:
        return ""
    (name, voids), *others = zip(policies, found[0].voids, strict=True)
    counts = f"{name} had {count(voids, 'void')} after the start"
    counts += "".join(f" and {other} {number:,}" for other, number in others)
    return f", but voids put that in doubt. Here {counts}" + "".join(_why(each, results) for each in found)


def _why(found: Qualification, results: Results) -> str:
    if found.p is not None:
        return f", which is more lopsided than chance explains ({p_value(found.p)})"
    if found.question == "canary":
        whose, would = (
            ("the", "would not") if results.canary and results.canary.rollback else ("its", "would")
        )
        return f". With {whose} voids counted as bad jobs, {found.policies[1]} {would} have been rolled back"
    if found.question == "no_worse":
        return ". With voids counted as failures, these pairs would not have shown it"
    if found.question == "screen":
        return ". With them counted as failures, it would have been rejected"
    outcome = f"{found.winner} the win" if found.winner else "no winner"
    return f". With voids counted as failures, these pairs would have given {outcome}"


def counted(results: Results) -> list[str]:
    each = ", ".join(f"{policy.name} {policy.voids:,}" for policy in results.policies)
    return [f"Voids after the start: {each}."] if any(policy.voids for policy in results.policies) else []
