"""The words that say when voids put a finding in doubt. They go in its first sentence, which people quote."""

from dataclasses import dataclass

from cellconsole.study.shapes import Qualification, Results
from cellconsole.study.wording.figures import p_value
from cellconsole.util.text import count


@dataclass(frozen=True)
class VoidDoubt:
    """What voids add to a claim. Both parts are empty where they cast no doubt on it."""

    objections: tuple[str, ...] = ()
    grounds: str = ""


def doubt_on(results: Results, question: str, *policies: str) -> VoidDoubt:
    found = [
        qualification
        for qualification in results.qualifications
        if (qualification.question, *qualification.policies) == (question, *policies)
        and qualification.reason in ("lopsided_voids", "voids_change_verdict")
    ]
    if not found:
        return VoidDoubt()
    reasons = "".join(why(qualification) for qualification in found)
    return VoidDoubt(("voids put that in doubt",), f"Here {void_counts(found[0])}{reasons}.")


def void_counts(found: Qualification) -> str:
    (name, voids), *others = zip(found.policies, found.voids, strict=True)
    counts = f"{name} had {count(voids, 'void')} after the start"
    return counts + "".join(f" and {other} {number:,}" for other, number in others)


def why(found: Qualification) -> str:
    if found.p is not None:
        return f", which is more lopsided than chance explains ({p_value(found.p)})"
    return f". {found.otherwise}"


def counted(results: Results) -> list[str]:
    each = ", ".join(f"{policy.name} {policy.voids:,}" for policy in results.policies)
    return [f"Voids after the start: {each}."] if any(policy.voids for policy in results.policies) else []
