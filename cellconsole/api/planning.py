"""What a study costs and can show, before its first trial."""

from collections.abc import Sequence
from pathlib import Path

from cellconsole.api.arguments import AnyPath, checked_numbers
from cellconsole.spec.plan import load_plan
from cellconsole.study.planning.forecast import StudyPlan, plan_study
from cellconsole.study.planning.two_rates import RatesPlan, plan_two_rates


def plan(protocol: AnyPath, *, rates: Sequence[float] | None = None) -> StudyPlan:
    """What a study costs and can show. `rates` are true success rates, the baseline's first.

    There are two, or with a race, one for each policy. A single one stands for them all.
    """
    planned = load_plan(Path(protocol)).protocol
    size = len(planned.policies) if planned.race else 2
    given = checked_numbers("rates", list(rates) * size if rates and len(rates) == 1 else rates, size, 1)
    return plan_study(planned, tuple(given) if given else None)


def plan_rates(
    rates: Sequence[float], *, max_pairs: int | None = None, alpha: float = 0.05, correlation: float = 0
) -> RatesPlan:
    """What it takes to tell two true success rates apart. By default the budget gives 80% power."""
    checked_numbers("rates", rates, 2, 1)
    return plan_two_rates((rates[0], rates[1]), alpha, correlation, max_pairs)
