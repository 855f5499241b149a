"""The verdict on a session, and the sentences that other verdicts share with it."""

from collections.abc import Iterator

from cellconsole.stats import Interval
from cellconsole.study.shapes import (
    Acceptance,
    Comparison,
    Extension,
    Gap,
    LaterPairs,
    Results,
    Slice,
)
from cellconsole.study.wording import voids
from cellconsole.study.wording.figures import p_value, points, points_span
from cellconsole.util.text import count, percent, spoken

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
DESCRIPTIVE = "Only the declared rule decides. Intervals and p-values describe."
EXPLORATORY = "Exploratory: not declared in advance, not corrected for the number of looks."
LETTERS = "Policies that share a letter were not shown to differ."

WINS = {
    "success": "succeeds in more pairs than",
    "milestones": "gets further in more pairs than",
    "preference": "is preferred in more pairs than",
    "time": "is faster in more pairs than",
}
NOT_EQUAL = "That does not show that they are equal."
NO_DIFFERENCE = "No difference was shown between"
_NONE_EQUAL = "Where no difference was shown, that does not show that the policies are equal."


def halt(kind: str) -> str:
    if kind == "closed":
        return "The study was closed before its rules had decided."
    what = "safety interventions" if kind == "any" else f"{spoken(kind)} events"
    return f"The protocol's limit on {what} was reached."


def headline(decision: str, later_pairs: LaterPairs | None, halted_by: str | None = None) -> str:
    if halted_by == "closed":
        return "STOP: CLOSED"
    if decision == "difference" and later_pairs == "lead_not_held":
        return "STOP: THE LEAD DID NOT HOLD"
    return HEADLINES[decision]


def blind_explanation(
    decision: str,
    *,
    halted_by: str | None,
    questions_open: bool,
    cut_short: bool,
    riskier: bool | None,
    later_pairs: LaterPairs | None,
    unanswered: bool | None,
) -> str:
    """One or two short sentences under the headline.

    The last three are None where the display hides them. The words must then be true whatever they are.
    """
    if halted_by:
        return halt(halted_by)
    if decision == "continue":
        return "The rule has not decided." if questions_open else "Trials are still owed."
    if later_pairs == "lead_not_held":
        return "The rule named a winner early, but the later pairs do not bear it out."
    if later_pairs == "late_lead":
        return "The rule ended early with no winner. It does not count the lead in the later pairs."
    if decision == "no_difference_shown" and cut_short:
        return "A policy reached the safety limit and left, so no comparison could be finished."
    if decision == "no_difference_shown":
        return f"The rule named no winner. {NOT_EQUAL}"
    if decision == "complete":
        if unanswered is None:
            return "No question needs more trials."
        return (
            "A policy's question ended unanswered." if unanswered else "Every declared question is answered."
        )
    if riskier is None:
        return "The rule named a winner. Read the whole verdict and its safety record too."
    if riskier:
        return "A policy wins more pairs, with more harm: a different risk profile."
    return "A policy wins more pairs than chance explains."


def shared_alpha(comparisons: int, each: float, overall: float) -> str:
    return (
        f"Each of the {comparisons} comparisons ran at alpha {each:{'.4f' if each >= 0.001 else '.3g'}}, "
        f"so the chance of any false winner is at most {overall:g}."
    )


def caution_once(findings: list[str]) -> list[str]:
    if sum(each.endswith(NOT_EQUAL) for each in findings) < 2:
        return findings
    return [*map(without_caution, findings), _NONE_EQUAL]


def without_caution(finding: str) -> str:
    return finding.removesuffix(f" {NOT_EQUAL}")


def pairs_won(first: int, second: int, pairs: int) -> str:
    return f"{count(first, 'pair')} won to {second:,}, of {pairs:,}"


def comparison_verdict(
    comparison: Comparison, results: Results, spent: str = "Every planned pair was run."
) -> str:
    """`spent` is said where the budget ran out."""
    a, b, at = comparison.a, comparison.b, comparison.closed_at
    a_won = comparison.winner == a
    side = -1 if comparison.winner == b else 1
    won, lost = (comparison.wins_a, comparison.wins_b)[::side]
    doubt = voids.doubt(results, "comparison", a, b)
    if comparison.closed_by is None or at is None or comparison.wins_at_close is None:
        return f"{a} against {b} is undecided ({pairs_won(won, lost, comparison.pairs)}){doubt}."
    won_then, lost_then = comparison.wins_at_close[::side]
    later = ""
    if comparison.pairs > at:
        later = f" Over all {comparison.pairs:,} pairs that were run, it stands {won:,} to {lost:,}."
    if comparison.winner is None:
        why = {
            "futility": f"The rule stopped at pair {at:,}, when a winner had become unlikely.",
            "budget": spent,
            "policy_left": f"The comparison ended at pair {at:,}, when one of them left the session.",
            "pairs_missed": "It lacks the pairs that were run while one of them was out of the session.",
        }[comparison.closed_by]
        tally = pairs_won(won_then, lost_then, at)
        late = ", though the later pairs show a lead that the rule does not count" * bool(
            comparison.later_pairs
        )
        return f"{NO_DIFFERENCE} {a} and {b} ({tally}){late}{doubt}. {why}{later} {NOT_EQUAL}"
    claim = f"{comparison.winner} {WINS[results.endpoint]} {b if a_won else a}"
    own, other = (comparison.only_a, comparison.only_b)[::side]
    if results.endpoint == "time" and (won - own) <= (lost - other):
        claim = (
            f"{comparison.winner} wins more timed pairs than {b if a_won else a} by succeeding more, "
            "not by speed"
        )
    if results.stopping_rule == "fixed":
        basis = f"The exact McNemar test on all {count(comparison.pairs, 'pair')} decided, "
        chance = p_value(comparison.wins_p, comparison.alpha)
        basis += f"{won:,} to {lost:,} ({chance}, alpha {comparison.alpha:.3g})."
    else:
        basis = f"The sequential rule stopped at pair {at:,} of at most {results.max_pairs:,} "
        if at == results.max_pairs:
            basis = f"The sequential rule decided at the last of its {count(at, 'pair')} "
        basis += f"(alpha {comparison.alpha:.3g}), when it stood {won_then:,} to {lost_then:,}.{later}"
    if comparison.later_pairs and won <= lost:
        claim += f" only up to pair {at:,}: the later pairs undid that lead, so do not rely on it"
    elif comparison.later_pairs:
        claim += ", but the later pairs cut that lead to one that could be chance, so do not rely on it"
    return f"{qualified_win(claim, comparison, results)} {basis}"


def qualified_win(claim: str, comparison: Comparison, results: Results) -> str:
    """The claim with everything that weighs against it named in the same sentence, and then the counts."""
    a_won = comparison.winner == comparison.a
    own, other = (comparison.only_a, comparison.only_b)[:: 1 if a_won else -1]
    if results.endpoint == "time" and own < other:
        claim += f": faster, but succeeds less ({own:,} pairs to {other:,})"
    elif results.endpoint != "success" and own < other:
        claim += f", but succeeds in fewer ({own:,} to {other:,})"
    harms = list(risks(comparison, a_won)) if comparison.different_risk else []
    if harms:
        claim += ", but with a different risk profile"
    doubt, _, why = voids.doubt(results, "comparison", comparison.a, comparison.b).partition(". ")
    if ", but " in claim.removeprefix(comparison.winner or ""):
        doubt = doubt.replace(", but", ", and", 1)
    return " ".join([f"{claim}{doubt}.", *harms, *[f"{why}."] * bool(why)])


def difference(comparison: Comparison) -> str:
    """The success rates' difference, told from the side of the one ahead."""
    sign = -1 if comparison.difference < 0 else 1
    first, second = (comparison.a, comparison.b)[::sign]

    def ends(interval: Interval) -> str:
        return points_span(sign * end for end in interval[::sign])

    text = (
        f"Success of {first} less {second}: {points(sign * comparison.difference)} points "
        f"(95% Newcombe interval {ends(comparison.difference_interval)})."
    )
    if comparison.anytime_interval:
        text += (
            f" Anytime-valid 95% interval: {ends(comparison.anytime_interval)}. It is wider because it holds "
            "whenever the session stops, and an early stop tends to fall on a lucky streak."
        )
        if (
            comparison.winner
            and comparison.mcnemar_p == comparison.wins_p
            and comparison.anytime_interval.low <= 0 <= comparison.anytime_interval.high
        ):
            text += " It includes zero: the rule shows which policy is ahead, and not by how much."
    return text


def reversals(by: str, part: Slice) -> Iterator[str]:
    """Always with the counts. `part` comes from `Slice.beyond_chance`."""
    where = part.label if part.label.lower().startswith(spoken(by).lower()) else f"{spoken(by)} {part.label}"
    tallies = {each.name: f"{each.successes:,} of {each.trials:,}" for each in part.policies}
    for place, (overall, here) in enumerate(part.reversed):
        lead = f"{tallies[here]} against {tallies[overall]}"
        if part.reversed_pairs:
            lost, won = part.reversed_pairs[place]
            lead = f"{count(won, 'pair')} to {lost:,}"
        yield f"The ranking reverses for {where}: {here} leads {overall} there, by {lead}."


def acceptance_line(line: Acceptance) -> str:
    ground = f"{line.confidence * 100:g}% lower bound {percent(line.lower_bound)}, "
    at = f" at trial {line.passed_at}" if line.passed_at else ""
    return f"{line.successes} of {line.trials}, {'' if line.early else ground}{STANDINGS[line.standing]}{at}"


def fell_after_passing(line: Acceptance) -> bool:
    return line.passed_at is not None and line.successes < line.threshold * line.trials


def extension(subject: str, found: Extension, claim: str | None) -> str:
    outcome = {"shown": claim, "open": "it is undecided"}.get(found.standing, "nothing more was shown")
    return (
        f"Extension, beyond the planned budget, for {subject}: over {count(found.pairs, 'pair')}, {outcome}. "
        "An anytime-valid interval decides this second verdict."
    )


def risks(comparison: Comparison, a_won: bool) -> Iterator[str]:
    harms: dict[str, Gap | None] = {
        "safety intervention": comparison.interventions,
        "major or critical failure": comparison.grave_failures,
        "critical failure": comparison.critical_failures,
    }
    for harm, gap in harms.items():
        if gap is None:
            continue
        own, other = (gap.count_a, gap.count_b) if a_won else (gap.count_b, gap.count_a)
        if own > other:
            worse_more_often = (gap.worse_a > gap.worse_b) == a_won
            beyond = worse_more_often and gap.p <= comparison.alpha
            chance = "is itself beyond chance" if beyond else "could be chance"
            yield f"It had {count(own, harm)} against {other}; that gap {chance} ({p_value(gap.p)})."


def safety(results: Results) -> str:
    each = ", ".join(f"{policy.name} {sum(policy.interventions.values())}" for policy in results.policies)
    if results.canary:  # Its policies had very different numbers of jobs.
        each = ", ".join(
            f"{policy.name} {sum(policy.interventions.values())} in {count(policy.trials, 'job')}"
            for policy in results.policies
        )
    sampled = " The controller's counts were sampled, so a short stop may be missing."
    return f"Safety interventions: {each}.{sampled if results.safety_sampled else ''}"
