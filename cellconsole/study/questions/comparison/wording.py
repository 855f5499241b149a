"""The sentences that report comparisons. `analyze` and pooled sessions use them too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cellconsole.stats import Interval
from cellconsole.study.questions.task_guard.wording import lost_slices
from cellconsole.study.risks import broken_limits
from cellconsole.study.shapes import Comparison, Gap, Results
from cellconsole.study.wording import verdicts, voids
from cellconsole.study.wording.figures import p_value, points, points_span
from cellconsole.util.document import Claim, Paragraph, Statement, weighed
from cellconsole.util.text import count, some

LETTERS = "Policies that share a letter were not shown to differ."


_WINS = {
    "success": "succeeds in more pairs than",
    "milestones": "gets further in more pairs than",
    "preference": "is preferred in more pairs than",
    "time": "is faster in more pairs than",
}


NOT_EQUAL = "That does not show that they are equal."


NO_DIFFERENCE = "No difference was shown between"
_NONE_EQUAL = "Where no difference was shown, that does not show that the policies are equal."
MOST_TOLD_SINGLY = 3  # With more comparisons than this, the verdict groups those that need no remark.


def wins_more(endpoint: str) -> str:
    """What stands between a winner's name and a loser's. `endpoint` may be a measurement's name."""
    return _WINS.get(endpoint, f"wins more pairs on {endpoint} than")


def comparisons_verdict(results: Results) -> Iterator[Statement]:
    """The overall winner of several, and then the comparisons, those with a winner first."""
    found = sorted(results.comparisons, key=lambda comparison: comparison.winner is None)
    if len(found) > 1:
        yield _overall(results)
    doubted = {tuple(q.policies) for q in results.qualifications if q.question == "comparison"}
    singly, plain = list[Comparison](), list[Comparison]()
    for comparison in found:
        particular = (comparison.a, comparison.b) in doubted or _objections(comparison, results)
        (singly if particular or len(found) <= MOST_TOLD_SINGLY else plain).append(comparison)
    yield from _grouped(plain, results)
    yield from caveat_once([comparison_claim(comparison, results) for comparison in singly])
    for comparison in found:
        if extension := comparison.extension:
            claim = extension.winner and f"{extension.winner} wins more pairs"
            if claim and comparison.different_risk:
                claim += ", but with a different risk profile"
            yield verdicts.extension(f"{comparison.a} against {comparison.b}", extension, claim)
    if len(found) > 1:
        yield Paragraph(shared_alpha(len(found), found[0].alpha, results.alpha))


def _overall(results: Results) -> Claim:
    wins = Counter(comparison.winner for comparison in results.comparisons)
    for policy in results.policies:
        if wins[policy.name] == len(results.policies) - 1:
            weighed_down = any(policy.name in doubt.policies and doubt.blocks for doubt in results.doubts)
            finding = f"{policy.name} is the overall winner: it beat each of the other {wins[policy.name]}"
            return weighed(finding, ["the record puts that in doubt"] if weighed_down else [])
    return Claim("There is no overall winner: no policy was shown to beat all the others.")


def _grouped(comparisons: list[Comparison], results: Results) -> Iterator[Statement]:
    beaten: dict[str, list[str]] = {}
    for comparison in comparisons:
        if comparison.winner:
            beaten.setdefault(comparison.winner, []).append(_loser(comparison))
    wins = "wins more timed pairs than" if results.endpoint == "time" else wins_more(results.endpoint)
    for winner, losers in sorted(beaten.items(), key=lambda group: -len(group[1])):
        yield Claim(f"{winner} {wins} {some(losers)}.")
    if undecided := sum(comparison.closed_by is None for comparison in comparisons):
        yield Paragraph(f"Still undecided: {count(undecided, 'comparison')}.")
    if level := sum(not comparison.winner for comparison in comparisons) - undecided:
        yield Claim(f"No difference was shown in {count(level, 'comparison')}.", caveat=NOT_EQUAL)


def caveat_once(claims: Sequence[Statement]) -> list[Statement]:
    """The claims, with a caveat that several of them share moved to one sentence after them."""
    if sum(isinstance(claim, Claim) and claim.caveat == NOT_EQUAL for claim in claims) < 2:
        return list(claims)
    bare = (replace(claim, caveat="") if isinstance(claim, Claim) else claim for claim in claims)
    return [*bare, Paragraph(_NONE_EQUAL)]


def comparison_claim(
    comparison: Comparison, results: Results, spent: str = "Every planned pair was run."
) -> Claim:
    """How one comparison came out. `spent` is said where the budget ran out."""
    a, b, at = comparison.a, comparison.b, comparison.closed_at
    side = -1 if comparison.winner == b else 1
    won, lost = (comparison.wins_a, comparison.wins_b)[::side]
    voided = voids.doubt_on(results, "comparison", a, b)
    if comparison.closed_by is None or at is None or comparison.wins_at_close is None:
        tally = pairs_won(won, lost, comparison.pairs)
        return weighed(f"{a} against {b} is undecided ({tally})", voided.objections, voided.grounds)
    won_then, lost_then = comparison.wins_at_close[::side]
    later = ""
    if comparison.pairs > at:
        later = f"Over all {comparison.pairs:,} pairs that were run, it stands {won:,} to {lost:,}."
    if comparison.winner is None:
        why = {
            "futility": f"The rule stopped at pair {at:,}, when a winner had become unlikely.",
            "budget": spent,
            "policy_left": f"The comparison ended at pair {at:,}, when one of them left the session.",
            "pairs_missed": "It lacks the pairs that were run while one of them was out of the session.",
        }[comparison.closed_by]
        finding = f"{NO_DIFFERENCE} {a} and {b} ({pairs_won(won_then, lost_then, at)})"
        if comparison.later_pairs:
            finding += ", though the later pairs show a lead that the rule does not count"
        return weighed(finding, voided.objections, voided.grounds, why, later, caveat=NOT_EQUAL)
    finding = f"{comparison.winner} {wins_more(results.endpoint)} {_loser(comparison)}"
    own, other = (comparison.only_a, comparison.only_b)[::side]
    if results.endpoint == "time" and (won - own) <= (lost - other):
        finding = (
            f"{comparison.winner} wins more timed pairs than {_loser(comparison)} by succeeding more, "
            "not by speed"
        )
    elif results.endpoint not in _WINS and (won - own) <= (lost - other):
        finding = (
            f"{comparison.winner} wins more pairs than {_loser(comparison)} by succeeding more, "
            f"not by its {results.endpoint}"
        )
    if results.stopping_rule == "fixed":
        chance = p_value(comparison.wins_p, comparison.alpha)
        basis = (
            f"The exact McNemar test on all {count(comparison.pairs, 'pair')} decided, "
            f"{won:,} to {lost:,} ({chance}, alpha {comparison.alpha:.3g})."
        )
    else:
        basis = f"The sequential rule stopped at pair {at:,} of at most {results.max_pairs:,} "
        if at == results.max_pairs:
            basis = f"The sequential rule decided at the last of its {count(at, 'pair')} "
        basis += f"(alpha {comparison.alpha:.3g}), when it stood {won_then:,} to {lost_then:,}. {later}"
    if comparison.later_pairs and won <= lost:
        finding += f" only up to pair {at:,}: the later pairs undid that lead, so do not rely on it"
    return qualified_win(finding, comparison, results, basis.strip())


def qualified_win(finding: str, comparison: Comparison, results: Results, basis: str) -> Claim:
    """A win, with everything that weighs against it in the same sentence, and then the counts."""
    voided = voids.doubt_on(results, "comparison", comparison.a, comparison.b)
    harms = risks(comparison, comparison.winner == comparison.a) if comparison.different_risk else ()
    if results.endpoint == "time" and fewer_successes(comparison):
        finding += ": faster"
    objections = [*_objections(comparison, results), *voided.objections]
    return weighed(finding, objections, *harms, voided.grounds, basis)


def _objections(comparison: Comparison, results: Results) -> list[str]:
    """What weighs against a comparison's winner, voids aside."""
    if comparison.winner is None:
        return []
    objections = []
    if results.endpoint != "success" and (counts := fewer_successes(comparison)):
        objections.append(
            "succeeds less ({:,} pairs to {:,})".format(*counts)
            if results.endpoint == "time"
            else "succeeds in fewer ({:,} to {:,})".format(*counts)
        )
    won, lost = (comparison.wins_a, comparison.wins_b)[:: 1 if comparison.winner == comparison.a else -1]
    if comparison.later_pairs and won > lost:
        objections.append("the later pairs cut that lead to one that could be chance, so do not rely on it")
    if comparison.different_risk:
        objections.append("with a different risk profile")
    objections += broken_limits(results, comparison.winner)
    return [*objections, *lost_slices(results.task_guard, _loser(comparison), comparison.winner)]


def fewer_successes(comparison: Comparison) -> tuple[int, int] | None:
    """If the winner succeeded less often: the pairs in which only it succeeded, and only the loser."""
    own, other = (comparison.only_a, comparison.only_b)[:: 1 if comparison.any_winner == comparison.a else -1]
    return (own, other) if comparison.any_winner and own < other else None


def _loser(comparison: Comparison) -> str:
    return comparison.b if comparison.winner == comparison.a else comparison.a


def shared_alpha(comparisons: int, each: float, overall: float) -> str:
    return (
        f"Each of the {comparisons} comparisons ran at alpha {each:{'.4f' if each >= 0.001 else '.3g'}}, "
        f"so the chance of any false winner is at most {overall:g}."
    )


def pairs_won(first: int, second: int, pairs: int) -> str:
    return f"{count(first, 'pair')} won to {second:,}, of {pairs:,}"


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
