"""The plan of a study: what its protocol costs, and what each of its questions can show."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import fmean

from cellconsole.spec.protocol import Protocol
from cellconsole.spec.redacted import same_policies
from cellconsole.study.coverage import Coverage, coverage_forecast
from cellconsole.study.planning.figures import chance, figure_table, floor_time
from cellconsole.study.planning.grading import GradingPlan, grading_forecast
from cellconsole.study.planning.limits import LimitsPlan, limits_forecast
from cellconsole.study.planning.outlook import DEFAULT_RATES, Forecast, Outlook, Rates
from cellconsole.study.planning.precision import ByTrials, by_trials, precision_section
from cellconsole.study.questions.acceptance.forecast import AcceptancePlan
from cellconsole.study.questions.canary.forecast import Regression
from cellconsole.study.questions.comparison.power import ComparisonPlan
from cellconsole.study.questions.race.forecast import RacePlan
from cellconsole.study.questions.screen import ScreenPlan
from cellconsole.study.questions.task_guard.forecast import GuardPlan
from cellconsole.study.study import Study
from cellconsole.study.wording.verdicts import same_policy
from cellconsole.util.document import Document, Paragraph, Section, paragraphs
from cellconsole.util.jsonable import NOT_IN_JSON, Jsonable
from cellconsole.util.text import count

RESET_MINUTES = 1.0
BLINDING = {
    "masked": "display: masked shows results by rank as they come in. That has a price: after a pair with a "
    "winner, an attentive operator can tell which trial was the leader's, and may learn its habits. "
    "display: sealed closes this; use it where the operator's scores are final for an acceptance.",
    "sealed": "display: sealed shows no result by policy until the session is unblinded.",
    "open": "display: open names the policies. The session is not blind, and its results will say so.",
}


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
    comparison: ComparisonPlan | None = None
    acceptance: AcceptancePlan | None = None
    screen: ScreenPlan | None = None
    race: RacePlan | None = None
    canary: list[Regression] | None = None
    task_guard: list[GuardPlan] = field(default_factory=list)
    grading: GradingPlan | None = None
    limits: LimitsPlan | None = None
    coverage: list[Coverage] = field(default_factory=list)  # Of listed start states, by the whole budget.
    by_trials: list[ByTrials] = field(default_factory=list)
    questions: list[Outlook]
    warnings: list[str]
    document: Document = field(default=Document(()), repr=False, metadata=NOT_IN_JSON)


def plan_study(protocol: Protocol, rates: Rates | None = None) -> StudyPlan:
    """Forecast a protocol. It takes a second or two, so keep it off a UI loop.

    `rates` override those under the protocol's `planning`.
    """
    declared = rates or protocol.planning.rates
    protocol = protocol.model_copy(
        update={"planning": protocol.planning.model_copy(update={"rates": declared})}
    )
    minutes = protocol.planning.minutes_per_trial or (
        fmean(task.time_limit for task in protocol.tasks) / 60 + RESET_MINUTES
    )
    study, comparisons = Study(protocol), len(protocol.compared_pairs)
    forecasts = [*(question.forecast(minutes) for question in study.questions), grading_forecast(protocol)]
    forecasts += [limits_forecast(protocol), coverage_forecast(study.schedule)]
    hours_per_block = protocol.block_size(len(protocol.policies)) * minutes / 60
    outlooks = [found.outlook for found in forecasts if found.outlook]
    worse, *_, better = sorted(declared or DEFAULT_RATES)
    plan = StudyPlan(
        name=protocol.name,
        max_trials=protocol.max_trials,
        minutes_per_trial=minutes,
        floor_hours=protocol.max_trials * minutes / 60,
        comparisons=comparisons,
        comparison_alpha=protocol.comparison_alpha,
        uncorrected_false_winner=1 - (1 - protocol.alpha) ** comparisons,
        rates=(worse, better),
        rates_declared=declared is not None,
        questions=[replace(outlook, hours=outlook.mean_blocks * hours_per_block) for outlook in outlooks],
        warnings=[
            *(
                f"{same_policy(*names)} The study may be run, but its gate fails."
                for names in same_policies(protocol.policies)
            ),
            *(outlook.warning for outlook in outlooks if outlook.warning),
            *(warning for found in forecasts for warning in found.warnings),
        ],
    )
    for found in forecasts:
        plan = replace(plan, **found.figures)
    plan = replace(plan, by_trials=by_trials(plan.rates, protocol.max_blocks))
    return replace(plan, document=_document(protocol, plan, forecasts))


def _document(protocol: Protocol, plan: StudyPlan, forecasts: list[Forecast]) -> Document:
    found = [warnings_section(f"Plan for {plan.name}", plan.warnings), _budget(protocol, plan)]
    if plan.questions:
        found.append(_questions(plan))
    found += [section for forecast in forecasts for section in forecast.sections]
    precision = {forecast.precision for forecast in forecasts} - {None}
    own_blinding = next((forecast.blinding for forecast in forecasts if forecast.blinding), None)
    if precision or not (plan.questions or own_blinding):
        found.append(precision_section(plan.rates, plan.by_trials, compared="compared" in precision))
    blinding = own_blinding if own_blinding and protocol.display != "open" else BLINDING[protocol.display]
    return Document([*found, Section("Blinding", [Paragraph(blinding)])])


def warnings_section(title: str, warnings: Iterable[str]) -> Section:
    return Section(title, paragraphs((f"WARNING: {warning}" for warning in warnings), "bad"))


def _budget(protocol: Protocol, plan: StudyPlan) -> Section:
    size = protocol.race.finalists if protocol.race else protocol.block_size(len(protocol.policies))
    policies = "" if protocol.canary else f"{count(size, 'policy', 'policies')} x "
    trials = (
        f"{policies}{count(protocol.scenario_count, 'scenario')} x "
        f"{count(protocol.trials_per_task_per_condition, 'trial')}: "
        f"at most {count(plan.max_trials, 'trial')}."
    )
    if protocol.race:
        then = f", and then {trials}" if protocol.confirming_blocks else "."
        trials = f"A race of at most {count(protocol.race.trials, 'trial')}{then}"
    time = (
        f"At most {floor_time(plan.floor_hours * 60)} on the floor at {plan.minutes_per_trial:.3g} min a "
        "trial, before voids and changeovers."
    )
    if not protocol.planning.minutes_per_trial:
        time += " That is the time limit and a minute to reset: set minutes_per_trial under planning."
    return Section("Budget", paragraphs([trials, time]))


def _questions(plan: StudyPlan) -> Section:
    rows = [
        (outlook.question, outlook.assuming, chance(outlook.chance), floor_time(outlook.hours * 60))
        for outlook in plan.questions
    ]
    note = "The baseline comes first. Set your own rates and seconds under planning."
    if len(rows) > 1:
        note += " The session lasts until every question is answered."
    table = figure_table(("Question", "If truly", "Chance to pass", "Expected time"), rows)
    return Section("Questions", [table, Paragraph(note)])
