"""What a study costs and can show, before its first trial."""

from collections.abc import Sequence
from pathlib import Path

from cellconsole.api.arguments import AnyPath, checked_numbers
from cellconsole.spec.plan import load_plan
from cellconsole.study.planning.forecast import StudyPlan, plan_study
from cellconsole.study.planning.two_rates import RatesPlan, plan_two_rates


def plan(protocol: AnyPath, *, rates: Sequence[float] | None = None) -> StudyPlan:
    """What a study costs and can show. `rates` are two true success rates, the baseline's first."""
    planned, given = load_plan(Path(protocol)).protocol, checked_numbers("rates", rates, 2, 1)
    return plan_study(planned, (given[0], given[1]) if given else None)


def plan_rates(
    rates: Sequence[float], *, max_pairs: int | None = None, alpha: float = 0.05, correlation: float = 0
) -> RatesPlan:
    """What it takes to tell two true success rates apart. By default the budget gives 80% power."""
    checked_numbers("rates", rates, 2, 1)
    return plan_two_rates((rates[0], rates[1]), alpha, correlation, max_pairs)
