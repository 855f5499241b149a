"""The sentences that every kind of question shares. Each question has its own beside its rule."""

from collections.abc import Iterator

from cellconsole.session.status import Stage
from cellconsole.study.shapes import (
    Extension,
    Results,
    Slice,
)
from cellconsole.util.document import Claim
from cellconsole.util.text import count, spoken

HEADLINES = {
    "continue": "CONTINUE",
    "difference": "STOP: A DIFFERENCE IS SHOWN",
    "no_difference_shown": "STOP: NO DIFFERENCE SHOWN",
    "complete": "STOP: COMPLETE",
    "halted": "STOP: HALTED FOR SAFETY",
}
STANDINGS = {
    "open": "open",
    "pass": "pass",
    "conditional": "conditional pass",
    "withheld": "withheld for safety",
    "fail": "fail",
    "cannot_pass": "can no longer pass",
    "incomplete": "incomplete",
    "rejected": "rejected",
    "not_rejected": "not rejected",
}
SIMULATED = "SIMULATED: these figures come from a simulated cell and say nothing of any real policy."
NO_MORE_TRIALS = "No question needs more trials."
DESCRIPTIVE = "Only the declared rule decides. Intervals and p-values describe."
EXPLORATORY = "Exploratory: not declared in advance, not corrected for the number of looks."


def stage(now: Stage) -> str:
    """How far a race or its confirmation has come, in one short sentence for the console."""
    left = f"at most {count(now['trials_left'], 'trial')} left"
    if now["name"] == "race":
        return f"Race: {now['still_in']} of {now['candidates']} still in, {left}."
    return f"Confirming the pick: {left}."


def halt(kind: str) -> str:
    if kind == "closed":
        return "The study was closed before its rules had decided."
    what = "safety interventions" if kind == "any" else f"{spoken(kind)} events"
    return f"The protocol's limit on {what} was reached."


def reversals(by: str, part: Slice) -> Iterator[str]:
    """A sentence with the counts for each ranking that reverses in this slice.

    `part` must come from `Slice.beyond_chance`.
    """
    where = part.label if part.label.lower().startswith(spoken(by).lower()) else f"{spoken(by)} {part.label}"
    tallies = {each.name: f"{each.successes:,} of {each.trials:,}" for each in part.policies}
    for place, (overall, here) in enumerate(part.reversed):
        lead = f"{tallies[here]} against {tallies[overall]}"
        if part.reversed_pairs:
            lost, won = part.reversed_pairs[place]
            lead = f"{count(won, 'pair')} to {lost:,}"
        yield f"The ranking reverses for {where}: {here} leads {overall} there, by {lead}."


def extension(subject: str, found: Extension, claim: str | None) -> Claim:
    outcome = {"shown": claim, "open": "it is undecided"}.get(found.standing, "nothing more was shown")
    return Claim(
        f"Extension, beyond the planned budget, for {subject}: over {count(found.pairs, 'pair')}, {outcome}.",
        "An anytime-valid interval decides this second verdict.",
    )


def safety(results: Results) -> str:
    each = ", ".join(f"{policy.name} {sum(policy.interventions.values())}" for policy in results.policies)
    if results.canary:  # Its policies had very different numbers of jobs.
        each = ", ".join(
            f"{policy.name} {sum(policy.interventions.values())} in {count(policy.trials, 'job')}"
            for policy in results.policies
        )
    sampled = " The controller's counts were sampled, so a short stop may be missing."
    text = f"Safety interventions: {each}.{sampled if results.safety_sampled else ''}"
    if any(deviation.kind == "events_lost" for deviation in results.deviations):
        text += " The log lost events, so there may have been more."
    return text


def halted(kind: str) -> str:
    """How a halt is announced. `kind` is `closed`, or the kind of safety event whose limit was reached."""
    return f"{'Halted' if kind == 'closed' else 'Halted for safety'}. {halt(kind)}"


def same_policy(first: str, second: str) -> str:
    return (
        f"{first} and {second} are the same policy: they are reached in the same way, with the same weights."
    )
