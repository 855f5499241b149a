"""The doubts about a comparison's result. Pooled sessions use them too."""

from collections.abc import Iterator
from dataclasses import replace

from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.questions.comparison import wording
from cellconsole.study.risks import Allowance, lesser_harms
from cellconsole.study.shapes import BEYOND_CHANCE, Comparison, Qualification, Results
from cellconsole.util.text import count


def qualified(comparison: Comparison, winner_with_voids_as_failures: str | None) -> Iterator[Qualification]:
    gap, otherwise = comparison.voids, winner_with_voids_as_failures
    lopsided = Qualification(
        question="comparison",
        reason="lopsided_voids",
        policies=[comparison.a, comparison.b],
        voids=[gap.count_a, gap.count_b] if gap else [0, 0],
    )
    if gap and gap.p <= BEYOND_CHANCE:
        yield replace(lopsided, p=gap.p)
    if otherwise != comparison.any_winner:
        outcome = f"{otherwise} the win" if otherwise else "no winner"
        yield replace(
            lopsided,
            reason="voids_change_verdict",
            winner=otherwise,
            otherwise=f"With voids counted as failures, these pairs would have given {outcome}",
        )
    if comparison.later_pairs:
        yield replace(lopsided, reason=comparison.later_pairs)


def comparison_doubts(results: Results, allowed: Allowance) -> Iterator[Doubt]:
    """Doubts about a winner that succeeds less or does more harm, and about a lead that did not last."""
    for comparison in results.comparisons:
        a, b, winner = comparison.a, comparison.b, comparison.any_winner
        wins = comparison.wins_a, comparison.wins_b
        if comparison.later_pairs:
            # With no winner, the doubt is about whichever policy is behind.
            doubted = winner or (a if wins[0] < wins[1] else b)
            text = (
                f"The pairs after the rule's stop do not bear its answer out: over all of them, {a} won "
                f"{wins[0]:,} and {b} {wins[1]:,}."
            )
            yield doubt("later_trials_disagree", text, a, b, wins, policies=[doubted])
        if winner is None:
            continue
        loser = b if winner == a else a
        # Beside `no_worse`, the protocol's margin says how much success may be given up.
        within_margin = any((test.baseline, test.candidate) == (loser, winner) for test in results.no_worse)
        if (
            results.endpoint != "success"
            and not within_margin
            and (counts := wording.fewer_successes(comparison))
        ):
            text = (
                f"{winner} wins on {results.endpoint}, but succeeds less than {loser}: "
                f"{count(counts[0], 'pair')} to {counts[1]:,}."
            )
            yield doubt("succeeds_less", text, loser, counts, policies=[winner])
        gaps = [comparison.interventions, comparison.grave_failures]
        toward_winner = [gap.mirrored() if gap and winner == a else gap for gap in gaps]
        yield from lesser_harms(results, winner, loser, toward_winner, allowed)
