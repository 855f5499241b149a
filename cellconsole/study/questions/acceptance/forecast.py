"""The chance that a policy passes an acceptance, in figures and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from cellconsole.spec.protocol import PassRule, Protocol
from cellconsole.stats import acceptance_forecast, successes_needed
from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.odds import WANTED_POWER, at_least, rate_for
from cellconsole.study.planning.outlook import TRIALS_KEY, Chance, Forecast, Outlook, Rates
from cellconsole.util.document import Paragraph, Part, Section
from cellconsole.util.text import count

_IMPOSSIBLE = "No policy can pass, even with a success in every trial."


@dataclass(frozen=True)
class AcceptancePlan:
    successes_needed: int | None
    chance_to_pass: list[Chance]  # over the session: to pass every scenario
    rate_for_likely_pass: float | None


def forecast_acceptance(protocol: Protocol, rules: Sequence[PassRule]) -> Forecast:
    """An acceptance's part of a plan. `rules` has the pass rule of each scenario."""
    outlook, rule, warnings = _outlook(protocol, rules), rules[0], []
    if protocol.scoring.grader == "operator" and protocol.display != "sealed":
        warnings.append(
            f"The operator's scores are final for an acceptance, and display: {protocol.display} lets the "
            "operator learn about the policies. Use display: sealed."
        )
    # The table is for one Wilson bound, and would mislead about an early pass or a task's own bar.
    if rule.early or any(task.threshold for task in protocol.tasks):
        if outlook.chance < WANTED_POWER:
            odds = f"At a true {outlook.assuming}, the chance to pass is {chance(outlook.chance)}."
            warnings.insert(0, f"{odds if outlook.chance else _IMPOSSIBLE} Raise {TRIALS_KEY}.")
        return Forecast(outlook=outlook, warnings=warnings)
    plan = _acceptance(protocol, rule, protocol.planning.rates)
    return Forecast(
        outlook=outlook,
        figures={"acceptance": plan},
        sections=[Section("Acceptance", list(_parts(protocol, rule, plan)))],
        warnings=[*_warnings(protocol, rule, plan), *warnings],
        precision="alone",
    )


def _outlook(protocol: Protocol, rules: Sequence[PassRule]) -> Outlook:
    declared = protocol.planning.rates
    true = max(declared) if declared else round(1 - (1 - max(rule.threshold for rule in rules)) / 4, 4)
    found = {
        rule: acceptance_forecast(
            true,
            protocol.trials_per_task_per_condition,
            rule.threshold,
            rule.confidence,
            rule.sided,
            early=rule.early,
        )
        for rule in set(rules)
    }
    return Outlook(
        question="accepted",
        assuming=f"{true * 100:g}%",
        chance=prod(found[rule].passes for rule in rules),
        mean_blocks=sum(found[rule].mean_used for rule in rules),
    )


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


def _warnings(protocol: Protocol, rule: PassRule, plan: AcceptancePlan) -> Iterator[str]:
    if plan.successes_needed is None:
        yield f"{_IMPOSSIBLE} Raise {TRIALS_KEY}."
    for odds in plan.chance_to_pass:
        if odds.rate == max(protocol.planning.rates or [-1]) and odds.session < WANTED_POWER:
            remedy = (
                f"Raise {TRIALS_KEY}." if odds.rate > rule.threshold else "It is not above the threshold."
            )
            yield f"At the planned {rate(odds.rate)}, the chance to pass is {chance(odds.session)}. {remedy}"


def _parts(protocol: Protocol, rule: PassRule, plan: AcceptancePlan) -> Iterator[Part]:
    trials, scenarios = protocol.trials_per_task_per_condition, protocol.scenario_count
    bound = f"a {rule.sided}-sided {rate(rule.confidence)} Wilson lower bound of {rate(rule.threshold)}"
    if plan.successes_needed is None or plan.rate_for_likely_pass is None:
        yield Paragraph(f"No result in {count(trials, 'trial')} reaches {bound}.")
        return
    yield Paragraph(
        f"A scenario needs {plan.successes_needed:,} of {count(trials, 'success', 'successes')}, for {bound}."
    )
    rows = [
        (rate(odds.rate), chance(odds.one_scenario), chance(odds.session)) for odds in plan.chance_to_pass
    ]
    yield figure_table(
        ("True rate", "Passes a scenario", f"Passes all {scenarios}"), rows, 3 if scenarios > 1 else 2
    )
    yield Paragraph(
        f"For an {WANTED_POWER:.0%} chance to pass{' them all' if scenarios > 1 else ''}, a policy must "
        f"truly succeed {chance(plan.rate_for_likely_pass, 1)} of the time."
    )
