"""What one comparison of two policies can detect, and what it costs."""

from dataclasses import dataclass, replace

from cellconsole.spec.protocol import MAX_TRIALS
from cellconsole.stats import SequentialMcNemar, fixed_trials_per_policy, forecast
from cellconsole.study.planning.odds import (
    WANTED_POWER,
    budget_for_power,
    trials_for_width,
)
from cellconsole.study.planning.outlook import Rates
from cellconsole.study.planning.precision import ByTrials, by_trials


@dataclass(frozen=True, kw_only=True)
class Design:
    """The settings of a comparison's stop rule, and what is assumed of its pairs."""

    max_pairs: int
    alpha: float
    correlation: float = 0.0
    futility: bool = True
    look_every: int = 1


@dataclass(frozen=True)
class Prospect:
    """A forecast at two true rates. `power` is the chance of naming the better, or if equal, either."""

    rates: Rates
    power: float
    mean_pairs: float
    mean_trials: float


@dataclass(frozen=True, kw_only=True)
class Sequential(Design):
    power: float
    mean_pairs: float
    mean_trials: float
    earliest_stop: int | None
    without_futility: Prospect | None
    other_rates: list[Prospect]


@dataclass(frozen=True, kw_only=True)
class ComparisonPlan:
    rates: Rates  # the worse, then the better
    fixed_trials_per_policy: int | None
    sequential: Sequential
    underpowered: bool
    pairs_for_power: int | None  # only sought when underpowered
    by_trials: list[ByTrials]
    trials_for_ten_point_width: int


def plan_rates(rates: Rates, alpha: float, correlation: float, max_pairs: int | None) -> ComparisonPlan:
    """Plan a comparison of two rates. With no budget, it finds one for 80% power, or uses the largest."""
    most = MAX_TRIALS // 2
    design = Design(max_pairs=max_pairs or most, alpha=alpha, correlation=correlation)
    if max_pairs is None:
        design = replace(design, max_pairs=_budget((min(rates), max(rates)), design, 1, most) or most)
    return plan_comparison(rates, design, step=1, most=most)


def plan_comparison(
    rates: Rates, design: Design, *, step: int, most: int, fixed: bool = False
) -> ComparisonPlan:
    """Forecast a design. If it lacks power, also find a larger budget: a multiple of `step`, up to `most`."""
    rates = worse, better = min(rates), max(rates)
    meant = _prospect(rates, design)
    looks = range(design.look_every, design.max_pairs, design.look_every)
    underpowered = worse < better and meant.power < WANTED_POWER
    larger = None
    if underpowered and design.max_pairs < most:
        larger = _budget(rates, replace(design, look_every=most) if fixed else design, step, most)
    return ComparisonPlan(
        rates=rates,
        fixed_trials_per_policy=fixed_trials_per_policy(*rates, design.alpha, WANTED_POWER),
        sequential=Sequential(
            **vars(design),
            power=meant.power,
            mean_pairs=meant.mean_pairs,
            mean_trials=meant.mean_trials,
            earliest_stop=SequentialMcNemar(design.max_pairs, design.alpha, design.futility).wins_needed(
                looks
            ),
            without_futility=_prospect(rates, replace(design, futility=False)) if design.futility else None,
            other_rates=[_prospect(other, design) for other in _neighbours(worse) if other != rates],
        ),
        underpowered=underpowered,
        pairs_for_power=larger,
        by_trials=by_trials(rates, design.max_pairs),
        trials_for_ten_point_width=trials_for_width(better, 0.1),
    )


def _neighbours(rate: float) -> list[Rates]:
    """Equal policies, and gaps of 10, 20 and 30 points: above the rate where there is room, else below."""
    gaps = (0, 0.1, 0.2, 0.3)
    others = [round(rate + gap if rate + gap < 1 - 1e-9 else rate - gap, 9) if gap else rate for gap in gaps]
    return [(min(rate, other), max(rate, other)) for other in others]


def _prospect(rates: Rates, design: Design) -> Prospect:
    expected = forecast(rates[0], rates[1], **vars(design))
    power = expected.second_better + (expected.first_better if rates[0] == rates[1] else 0)
    return Prospect(rates, power, expected.mean_pairs, 2 * expected.mean_pairs)


def _budget(rates: Rates, design: Design, step: int, most: int) -> int | None:
    settings = {key: value for key, value in vars(design).items() if key != "max_pairs"}
    return budget_for_power(rates, **settings, step=step, most=most)
