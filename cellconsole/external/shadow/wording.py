"""What may be said of a shadow."""

from collections.abc import Iterator

from cellconsole.external.shadow.divergence import Divergence
from cellconsole.study.wording.verdicts import SIMULATED
from cellconsole.util.text import count

NO_EVIDENCE = (
    "Agreement is no evidence of success, and divergence is none of failure: the shadow never acted, so it "
    "never met the states that its own actions would have led to."
)
SCALE = (
    "A step's divergence is its largest gap in any dimension, in units of that dimension's spread: the "
    "standard deviation of the executed actions."
)


def verdict(found: Divergence) -> Iterator[str]:
    if found.simulated:
        yield SIMULATED
    yield f"Compared {count(found.steps, 'step')} in {count(len(found.episodes), 'episode')}."
    if found.missed:
        yield f"The shadow proposed nothing in {count(found.missed, 'other step')}; those are unchecked."
    if found.unread:
        yield " ".join(["Part of this log is unchecked.", *found.unread])
    limited = sum(each.limits is not None for each in found.dimensions)
    if found.steps_outside:
        yield (
            f"In {found.steps_outside:,} of {count(found.steps, 'step')}, a proposed action was outside its "
            "limits or was not a finite number."
        )
    elif limited:
        where = "the part that was read" if found.unread else "this log"
        yield f"No proposed action in {where} was outside its declared limits."
    if not limited:
        yield "No limits were declared, so none were checked. Give --limit or --limits."
    elif limited < len(found.dimensions):
        have = "has" if limited == 1 else "have"
        yield f"Only {limited} of {len(found.dimensions)} dimensions {have} limits."
    if any(each.executed_steps_outside for each in found.dimensions):
        yield "Some executed actions were outside the limits too. Check the limits and their units."
    yield NO_EVIDENCE
