"""The sentences about grades. Only `against_the_difference` names a policy."""

from collections.abc import Iterator

from cellconsole.analysis.results import Agreement, Comparison, Grading, GradingLine, Share
from cellconsole.analysis.wording.figures import counted
from cellconsole.text import count

OWED = {
    "first": "first grade",
    "second": "second grade",
    "rescore": "repeat grade",
    "adjudication": "adjudication",
}
PROVISIONAL = "Provisional until graded."
NOT_CONFIRMED = "The grades did not confirm a stop, so it was withdrawn."


def counted_share(share: Share) -> str:
    return counted(share.count, share.of, share.wilson) if share.of else "none"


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
        changed = ", except where scored again or adjudicated" if line.rescored or line.adjudicated else ""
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
            f"{count(len(rescored), 'scenario')} {done} scored again, once: the discrepancy on success "
            f"exceeded the limit of {(found.max_grader_discrepancy or 0) * 100:g}%."
        )


def against_the_difference(found: Grading, comparisons: list[Comparison]) -> Iterator[str]:
    between = found.overall.between_graders
    if between is None or not (share := between.on_success).count:
        return
    for each in comparisons:
        gap = abs(each.only_a - each.only_b)
        if each.pairs and gap * share.of <= share.count * each.pairs:
            yield (
                f"The difference in success between {each.a} and {each.b}, {gap:,} in "
                f"{count(each.pairs, 'pair')}, is no larger than the graders' disagreement: "
                f"{counted_share(share)}."
            )
