"""The sentences that report a canary."""

from cellconsole.study.shapes import CanaryResult
from cellconsole.study.wording.voids import VoidDoubt
from cellconsole.util.document import Claim, weighed
from cellconsole.util.text import count, spoken

ROLLED_BACK = "ROLLED BACK"
NO_REGRESSION = "NO REGRESSION DETECTED"
CLEAN = "A clean job succeeded with no safety intervention."


def cause(rollback: str) -> str:
    if rollback == "rule":
        return "The candidate had more bad jobs than chance explains."
    what = "safety interventions" if rollback == "any" else f"{spoken(rollback)} events"
    return f"The canary's limit on {what} was reached."


def headline(decision: str, rollback: str | None) -> str | None:
    """The console's headline for a canary, or None to use the usual one."""
    if decision == "continue":
        return ROLLED_BACK if rollback else None
    return f"STOP: {ROLLED_BACK if rollback else NO_REGRESSION}" if decision == "complete" else None


def explanation(decision: str, rollback: str | None) -> str:
    if rollback:
        return cause(rollback) + (" Every later job goes to the incumbent." if decision == "continue" else "")
    if decision == "continue":
        return "The canary has seen no regression so far."
    return "That does not show that the candidate is as good."


def finding(found: CanaryResult, decision: str, alpha: float, voided: VoidDoubt) -> Claim:
    incumbent, candidate, rollback = found.incumbent.name, found.candidate.name, found.rollback
    after = count(found.jobs, "job")
    if rollback == "rule":
        later = f"Every later job went to {incumbent}."
        if late := found.incumbent.trials + found.candidate.trials - found.jobs:
            later = (
                "That showed only on corrected scores, "
                f"so the random split went on for {count(late, 'later job')}."
            )
        claim = (
            f"{candidate} was rolled back after {after}: it had more failures and safety interventions than "
            f"chance explains (one-sided alpha {alpha:g})"
        )
        return weighed(claim, voided.objections, voided.grounds, later)
    if rollback:
        return Claim(
            f"{candidate} was rolled back after {after}.",
            cause(rollback),
            "That limit counts both policies' events, "
            f"so it is a precaution and no evidence against {candidate}.",
        )
    return weighed(
        f"No regression {'was' if decision == 'complete' else 'has been'} detected for {candidate} "
        f"in {after}",
        voided.objections,
        voided.grounds,
        caveat=(
            f"That does not show that it is as good as {incumbent}: the interval says what remains possible."
        ),
    )
