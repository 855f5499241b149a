"""What a protocol costs and can show, worked out before its first trial. `text` words it."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import fmean

from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import MAX_TRIALS, Elimination, PassRule, Protocol
from cellconsole.stats import successes_needed, wilson
from cellconsole.study.planning.canary import CANARY_RATES, Regression, plan_canary
from cellconsole.study.planning.comparison import (
    ByTrials,
    ComparisonPlan,
    Design,
    Rates,
    by_trials,
    plan_comparison,
)
from cellconsole.study.planning.odds import WANTED_POWER, at_least, exceeds_limit, rate_for
from cellconsole.study.questions.base import Outlook
from cellconsole.study.questions.comparison import DEFAULT_RATES
from cellconsole.study.study import Study
from cellconsole.util.jsonable import Jsonable

RESET_MINUTES = 1.0
DISAGREEMENTS = (0.01, 0.0231)


@dataclass(frozen=True)
class Chance:
    """The chance of something at a true rate: in one scenario, and over all that the session has."""

    rate: float
    one_scenario: float
    session: float


@dataclass(frozen=True)
class AcceptancePlan:
    successes_needed: int | None
    chance_to_pass: list[Chance]  # over the session: to pass every scenario
    rate_for_likely_pass: float | None


@dataclass(frozen=True)
class ScreenPlan:
    rejects_up_to: int | None  # successes
    chance_to_reject: list[tuple[float, float]]  # by true rate


@dataclass(frozen=True)
class GradingPlan:
    clips_scored_twice: int  # in each scenario
    chance_over_limit: list[Chance]  # by true disagreement; over the session: in any scenario


@dataclass(frozen=True, kw_only=True)
class StudyPlan(Jsonable):
    """What a protocol costs and can show."""

    name: str
    max_trials: int
    minutes_per_trial: float
    floor_hours: float
    comparisons: int
    comparison_alpha: float
    uncorrected_false_winner: float
    rates: Rates
    rates_declared: bool
    comparison: ComparisonPlan | None
    acceptance: AcceptancePlan | None
    screen: ScreenPlan | None
    canary: list[Regression] | None
    grading: GradingPlan | None
    by_trials: list[ByTrials]
    questions: list[Outlook]
    warnings: list[str] = field(default_factory=list)


def plan_study(protocol: Protocol, rates: Rates | None = None) -> StudyPlan:
    """`rates` stand in for those under `planning:`."""
    declared = rates or protocol.planning.rates
    rates = declared or (CANARY_RATES if protocol.canary else DEFAULT_RATES)
    minutes = protocol.planning.minutes_per_trial or (
        fmean(task.time_limit for task in protocol.tasks) / 60 + RESET_MINUTES
    )
    comparisons = len(protocol.compared_pairs)
    # The tables for a comparison and for a Wilson bound would mislead about the other rules.
    plain_comparison = comparisons and protocol.endpoint != "time" and not protocol.no_worse
    plain_rule = protocol.pass_rule and not (
        protocol.pass_rule.early or any(t.threshold for t in protocol.tasks)
    )
    assumed = protocol.model_copy(
        update={"planning": protocol.planning.model_copy(update={"rates": declared})}
    )
    hours = protocol.block_size(len(protocol.policies)) * minutes / 60
    return StudyPlan(
        name=protocol.name,
        max_trials=protocol.max_trials,
        minutes_per_trial=minutes,
        floor_hours=protocol.max_trials * minutes / 60,
        comparisons=comparisons,
        comparison_alpha=protocol.comparison_alpha,
        uncorrected_false_winner=1 - (1 - protocol.alpha) ** comparisons,
        rates=(min(rates), max(rates)),
        rates_declared=declared is not None,
        comparison=_comparison(protocol, rates) if plain_comparison else None,
        acceptance=_acceptance(protocol, protocol.pass_rule, declared)
        if protocol.pass_rule and plain_rule
        else None,
        screen=_screen(protocol.screen, protocol.max_blocks) if protocol.screen else None,
        canary=plan_canary(protocol, protocol.canary, rates) if protocol.canary else None,
        grading=_grading(protocol),
        by_trials=by_trials(rates, protocol.max_blocks),
        questions=[
            replace(each, hours=each.mean_blocks * hours)
            for question in Study(assumed).questions
            for each in question.outlooks()
        ],
    )


def _comparison(protocol: Protocol, rates: Rates) -> ComparisonPlan:
    fixed = protocol.stopping_rule == "fixed"
    # A single look at the end is the exact McNemar test.
    look_every = protocol.max_blocks if fixed else Schedule(protocol).round_ends(0)[0]
    design = Design(
        max_pairs=protocol.max_blocks,
        alpha=protocol.comparison_alpha,
        correlation=protocol.planning.correlation,
        futility=protocol.futility and look_every < protocol.max_blocks,
        look_every=look_every,
    )
    most = MAX_TRIALS // len(protocol.policies)
    return plan_comparison(rates, design, step=protocol.scenario_count, most=most, fixed=fixed)


def _acceptance(protocol: Protocol, rule: PassRule, declared: Rates | None) -> AcceptancePlan:
    trials, scenarios = protocol.trials_per_task_per_condition, protocol.scenario_count
    needed = successes_needed(trials, rule.threshold, rule.confidence, rule.sided)
    if needed is None:
        return AcceptancePlan(None, [], None)
    above = (round(rule.threshold + (1 - rule.threshold) * part, 9) for part in (0, 0.25, 0.5, 0.75, 0.95))
    chances = {rate: at_least(needed, trials, rate) for rate in sorted({*above, *(declared or ())})}
    return AcceptancePlan(
        needed,
        [Chance(rate, chance, chance**scenarios) for rate, chance in chances.items()],
        rate_for(needed, trials, WANTED_POWER ** (1 / scenarios)),
    )


def _screen(screen: Elimination, trials: int) -> ScreenPlan:
    survives = bisect_left(
        range(trials + 1),
        screen.floor,
        key=lambda successes: wilson(successes, trials, screen.confidence).high,
    )
    if not survives:
        return ScreenPlan(None, [])
    rates = [round(screen.floor * part, 9) for part in (0.25, 0.5, 0.75, 1)]
    return ScreenPlan(survives - 1, [(rate, 1 - at_least(survives, trials, rate)) for rate in rates])


def _grading(protocol: Protocol) -> GradingPlan | None:
    limit, fraction = protocol.scoring.max_grader_discrepancy, protocol.scoring.qa_rescore_fraction
    if limit is None:
        return None
    clips = ceil(round(fraction * protocol.max_trials / protocol.scenario_count, 9))
    chances = {rate: exceeds_limit(clips, limit, rate) for rate in DISAGREEMENTS}
    return GradingPlan(
        clips,
        [
            Chance(rate, chance, 1 - (1 - chance) ** protocol.scenario_count)
            for rate, chance in chances.items()
        ],
    )
