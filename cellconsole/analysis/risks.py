"""The harm that each policy of a comparison did, pair by pair."""

from collections.abc import Callable

from cellconsole.analysis.contest import Contest
from cellconsole.analysis.outcomes import Trial
from cellconsole.analysis.results import Gap
from cellconsole.analysis.study import Study
from cellconsole.spec.rubric import Questions
from cellconsole.stats import mcnemar_exact


def shared_trials(study: Study, contest: Contest) -> list[tuple[Trial, Trial]]:
    shared = (each.trials for each in study.blocks if contest.a in each.trials and contest.b in each.trials)
    return [(trials[contest.a], trials[contest.b]) for trials in shared]


def risk_gaps(pairs: list[tuple[Trial, Trial]], rubric: Questions) -> list[Gap]:
    """Interventions, failures that were major or critical, and critical failures."""

    def failed(*severities: str) -> Callable[[Trial], int]:
        return lambda trial: not trial.success and rubric.severity(trial.failure_mode) in severities

    harms = (lambda trial: trial.interventions.total(), failed("major", "critical"), failed("critical"))
    return [_gap([(harm(a), harm(b)) for a, b in pairs]) for harm in harms]


def winner_is_riskier(contest: Contest, gaps: list[Gap]) -> bool:
    sign = 1 if contest.winner == contest.a else -1
    return contest.winner is not None and any(sign * (gap.count_a - gap.count_b) > 0 for gap in gaps)


def _gap(harms: list[tuple[int, int]]) -> Gap:
    worse_a, worse_b = sum(a > b for a, b in harms), sum(b > a for a, b in harms)
    return Gap(
        count_a=sum(a for a, _ in harms),
        count_b=sum(b for _, b in harms),
        worse_a=worse_a,
        worse_b=worse_b,
        p=mcnemar_exact(worse_a, worse_b),
    )
