"""What the console shows of the comparisons, with no policy named."""

from collections.abc import Sequence

from cellconsole.session.events import Verdict
from cellconsole.session.status import Pair
from cellconsole.stats import mcnemar_exact, newcombe_paired
from cellconsole.study.questions.base import Announcement, Counts, Ranking
from cellconsole.study.questions.comparison.boundary import expected_boundary
from cellconsole.study.questions.comparison.rule import PairedComparison
from cellconsole.study.questions.comparison.wording import NOT_EQUAL

_PATH_POINTS = 150


def announced(
    pairings: Sequence[PairedComparison], decision: Verdict, ranking: Ranking | None
) -> Announcement:
    if decision == "continue":
        undecided = ranking and any(pairing.open for pairing in pairings)
        return Announcement(explanation="The rule has not decided." if undecided else None)
    later_pairs = _shown(pairings, ranking).later_pairs if ranking else None
    if later_pairs == "lead_not_held":
        return Announcement(
            headline="STOP: THE LEAD DID NOT HOLD" if decision == "difference" else None,
            explanation="The rule named a winner early, but the later pairs do not bear it out.",
        )
    if later_pairs == "late_lead":
        text = "The rule ended early with no winner. It does not count the lead in the later pairs."
    elif decision == "no_difference_shown" and all(pairing.closure == "policy_left" for pairing in pairings):
        text = "A policy reached the safety limit or was withdrawn, so no comparison could be finished."
    elif decision == "no_difference_shown":
        text = f"The rule named no winner. {NOT_EQUAL}"
    elif ranking is None:
        text = "The rule named a winner. Read the whole verdict and its safety record too."
    elif any(pairing.winner_is_riskier for pairing in pairings):
        text = "A policy wins more pairs, with more harm: a different risk profile."
    else:
        text = "A policy wins more pairs than chance explains."
    return Announcement(explanation=text)


def _shown(pairings: Sequence[PairedComparison], ranking: Ranking) -> PairedComparison:
    """The one comparison that the console shows: an open one, or else one that supports the headline.

    Showing them all would reveal the baseline, as the policy that is in every one.
    """
    ranked = list(ranking.labels)
    return min(
        pairings,
        key=lambda pairing: (
            not pairing.open,
            pairing.winner is None,
            bool(pairing.later_pairs),
            sorted(map(ranked.index, (pairing.a, pairing.b))),
        ),
    )


def shown_pair(study: Counts, pairings: Sequence[PairedComparison], ranking: Ranking) -> Pair:
    """The comparison on show, told from the side of whichever policy ranks higher."""
    comparison, ranked = _shown(pairings, ranking), list(ranking.labels)
    a_leads = ranked.index(comparison.a) < ranked.index(comparison.b)
    table = comparison.table if a_leads else comparison.table.mirrored()
    turn = 1 if a_leads else -1
    first, second = (ranking.labels[comparison.a], ranking.labels[comparison.b])[::turn]
    wins = (comparison.wins_a, comparison.wins_b)[::turn]
    # The chart's upper side is whichever policy led last. A fixed side would identify a policy.
    up = -1 if comparison.last_lead < 0 else 1
    return Pair(
        a=first,
        b=second,
        both=table.both,
        only_a=table.only_a,
        only_b=table.only_b,
        neither=table.neither,
        wins_a=wins[0],
        wins_b=wins[1],
        mcnemar_p=mcnemar_exact(*wins),
        difference=table.difference,
        interval=newcombe_paired(*table.counts),
        open=comparison.open,
        wins_needed=comparison.wins_needed(),
        max_pairs=study.schedule.planned_blocks,
        expected=expected_boundary(study, sum(wins) / max(table.pairs, 1)),
        path=[(pairs, up * lead, boundary) for pairs, lead, boundary in comparison.path(_PATH_POINTS)],
    )
