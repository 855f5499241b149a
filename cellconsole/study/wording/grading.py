"""The sentences about grades. Only `against_the_difference` names a policy."""

from collections.abc import Iterator

from cellconsole.study.shapes import Agreement, Comparison, Grading, GradingLine, Share
from cellconsole.study.wording.figures import counted
from cellconsole.util.text import count

OWED = {
    "first": "first grade",
    "second": "second grade",
    "rescore": "rescore",
    "adjudication": "adjudication",
}
PROVISIONAL = "Provisional until graded."
_MATERIAL = 0.1  # Of disagreement with the operator, where the protocol sets no limit on discrepancy.
NOT_CONFIRMED = "The grades did not confirm a stop, so it was withdrawn."


def counted_share(share: Share) -> str:
    return counted(share.count, share.of, share.wilson) if share.of else "none"


def progress(share: Share) -> str:
    """How many trials are done, such as "3 of 20 trials". It is no estimate, so it has no interval."""
    return f"{share.count:,} of {count(share.of, 'trial')}"


def agreement(found: Agreement) -> str:
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.2f}"
    return (
        f"differ on success in {counted_share(found.on_success)} and on the whole rubric in "
        f"{counted_share(found.on_rubric)}; Cohen's kappa on success is {kappa}"
    )


def owed(line: GradingLine) -> str:
    return ", ".join(count(number, OWED[stage]) for stage, number in line.owed.items() if number) or "nothing"


def standing(found: Grading) -> str:
    """Whose scores the results rest on, and whether they may still change."""
    line = found.overall
    if not found.final:
        basis = "Until a trial is graded, the operator's score stands in for its grade."
        return f"Provisional. Still owed: {owed(line)}.{f' {basis}' if line.owed['first'] else ''}"
    if found.grader == "operator":
        changed = ", except where rescored or adjudicated" if line.rescored or line.adjudicated else ""
        return f"The operator's scores count{changed}. No grade is owed."
    if line.graded < line.trials:
        return (
            f"Only {line.graded:,} of {count(line.trials, 'trial')} could be graded independently. "
            "The rest had no clip or could not be judged, and keep the operator's score."
        )
    return (
        "Every trial was graded independently, and the grades count." if line.trials else "No trial to grade."
    )


def caveats(found: Grading) -> Iterator[str]:
    """What a verdict says of grading, after its standing."""
    if found.stop_withdrawn:
        yield "The grades did not confirm an earlier decision, so it was withdrawn."
    if rescored := [line for line in found.scenarios if line.rescored]:
        done = "must be" if found.overall.owed["rescore"] else "was" if len(rescored) == 1 else "were"
        yield (
            f"{count(len(rescored), 'scenario')} {done} rescored, once: the discrepancy on success "
            f"exceeded the limit of {(found.max_grader_discrepancy or 0) * 100:g}%."
        )
    limit = _MATERIAL if found.max_grader_discrepancy is None else found.max_grader_discrepancy
    if (against := found.overall.against_operator) and (
        against.on_success.count > round(limit * against.on_success.of, 9)
    ):
        yield (
            f"Grader and operator disagreed on success in {counted_share(against.on_success)}. "
            "The result depends on who scores: check that both read the rubric alike."
        )


def against_the_difference(found: Grading, comparisons: list[Comparison]) -> Iterator[str]:
    between = found.overall.between_graders
    if between is None or not (share := between.on_success).count:
        return
    for each in comparisons:
        gap = abs(each.only_a - each.only_b)
        if not each.pairs or gap * share.of > share.count * each.pairs:
            continue
        ahead, behind = (each.a, each.b) if each.only_a >= each.only_b else (each.b, each.a)
        pairs = count(each.pairs, "pair")
        doubt = f"hide a lead between {ahead} and {behind}, which are level after {pairs}"
        if gap:
            lead = count(gap, "success", "successes")
            doubt = f"explain the lead of {ahead} over {behind}, {lead} in {pairs}"
        yield f"Grading alone could {doubt}: the graders disagreed on success in {counted_share(share)}."
