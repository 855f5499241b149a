"""The harm that each policy of a comparison did, pair by pair."""

from collections.abc import Callable

from cellconsole.results.shapes import Gap
from cellconsole.spec.rubric import Questions
from cellconsole.stats import mcnemar_exact
from cellconsole.study.questions.comparison import Harm, PairedComparison


def risk_gaps(contest: PairedComparison, rubric: Questions) -> list[Gap]:
    """Interventions, failures that were major or critical, and critical failures."""

    def failed(*severities: str) -> Callable[[Harm], int]:
        return lambda harm: rubric.severity(harm.failure_mode) in severities

    measures = (lambda harm: harm.interventions, failed("major", "critical"), failed("critical"))
    return [_gap(contest, measure) for measure in measures]


def winner_is_riskier(contest: PairedComparison, gaps: list[Gap]) -> bool:
    sign = 1 if contest.winner == contest.a else -1
    return contest.winner is not None and any(sign * (gap.count_a - gap.count_b) > 0 for gap in gaps)


def _gap(contest: PairedComparison, measure: Callable[[Harm], int]) -> Gap:
    return paired_gap([(measure(a), measure(b), pairs) for (a, b), pairs in contest.harms.items()])


def paired_gap(harms: list[tuple[int, int, int]]) -> Gap:
    """From a's count, b's count and the pairs that had them.

    The test counts pairs, since one lasting fault can strike the same trial many times.
    """
    worse_a, worse_b = (
        sum(pairs for a, b, pairs in harms if a > b),
        sum(pairs for a, b, pairs in harms if b > a),
    )
    return Gap(
        count_a=sum(a * pairs for a, _, pairs in harms),
        count_b=sum(b * pairs for _, b, pairs in harms),
        worse_a=worse_a,
        worse_b=worse_b,
        p=mcnemar_exact(worse_a, worse_b),
    )
