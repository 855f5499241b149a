"""What a protocol's comparisons can detect, in figures and in words."""

from collections.abc import Iterator

from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import MAX_TRIALS, Protocol
from cellconsole.stats import forecast, time_chances
from cellconsole.study.planning.figures import chance, figure_table, floor_time, rate
from cellconsole.study.planning.odds import WANTED_POWER
from cellconsole.study.planning.outlook import DEFAULT_RATES, TRIALS_KEY, Forecast, Outlook, Rates
from cellconsole.study.questions.comparison.power import ComparisonPlan, Design, Prospect, plan_comparison
from cellconsole.util.document import Paragraph, Part, Section, paragraphs
from cellconsole.util.text import count, percent


def comparison_forecast(protocol: Protocol, minutes_per_trial: float) -> Forecast:
    outlook = comparison_outlook(protocol, either_order=True)
    # The table of power is for pairs that success decides, and for a study that stops when they do.
    if protocol.endpoint == "time" or protocol.no_worse:
        return Forecast(outlook=outlook)
    plan = _comparison(protocol, protocol.planning.rates or DEFAULT_RATES)
    warnings = list(comparison_warnings(plan, TRIALS_KEY, protocol.scenario_count))
    one_round = plan.sequential.look_every >= protocol.max_blocks > protocol.scenario_count
    if one_round and protocol.stopping_rule == "sequential":
        in_order = Schedule(protocol).pass_length > 1
        remedy = "Remove `order: listed`." if in_order else "Lower blocks_per_visit."
        warnings.append(f"The session is a single round, so it cannot stop early. {remedy}")
    return Forecast(
        outlook=outlook,
        figures={"comparison": plan},
        sections=[_section(protocol, plan, minutes_per_trial)],
        warnings=warnings,
        precision="compared",
    )


def comparison_outlook(protocol: Protocol, *, either_order: bool) -> Outlook:
    """A comparison's chance of passing the candidate, and its mean length.

    With `either_order`, the candidate is taken to have the higher of the two rates.
    """
    planning = protocol.planning
    timed = protocol.endpoint == "time"
    rates = planning.rates or ((0.9, 0.9) if timed or protocol.no_worse else DEFAULT_RATES)
    assuming, correlation = f"{rates[0]:.0%} and {rates[1]:.0%}", planning.correlation
    if timed:
        typical = min(task.time_limit for task in protocol.tasks) / 2
        seconds = planning.seconds or (typical, typical * 0.85)
        assuming += f", {seconds[0]:g} s and {seconds[1]:g} s"
        rates = time_chances(
            rates[0], rates[1], *seconds, tolerance=protocol.time_tolerance, correlation=correlation
        )
        correlation = -1
    fixed = protocol.stopping_rule == "fixed"
    look_every = protocol.max_blocks if fixed else Schedule(protocol).round_ends(0)[0]
    design = protocol.max_blocks, protocol.comparison_alpha, protocol.futility
    found = forecast(rates[0], rates[1], *design, correlation=correlation, look_every=look_every)
    name, chance = "faster" if timed else "better", found.second_better
    if protocol.no_worse and protocol.endpoint == "success":
        name, chance = "not beaten", 1 - found.first_better
    elif either_order and not timed and rates[0] > rates[1]:
        chance = found.first_better
    warning = None
    if timed and chance < 0.8:
        warning = (
            f"At {assuming}, the chance of showing that the candidate is faster is {chance:.0%}. "
            "Raise trials_per_task_per_condition, or lower time_tolerance."
        )
    return Outlook(
        question=name, assuming=assuming, chance=chance, mean_blocks=found.mean_pairs, warning=warning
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


def comparison_warnings(plan: ComparisonPlan, setting: str, scenarios: int = 1) -> Iterator[str]:
    rule = plan.sequential
    if rule.earliest_stop and not plan.underpowered:
        return
    remedy = f"No session within the limit of {MAX_TRIALS:,} trials reaches {WANTED_POWER:.0%} power."
    if plan.pairs_for_power:
        remedy = (
            f"For {WANTED_POWER:.0%} power, raise {setting} to about {plan.pairs_for_power // scenarios:,}."
        )
    if rule.earliest_stop is None:
        pairs = count(rule.max_pairs, "pair")
        impossible = f"No winner is possible: with {pairs}, even winning every one cannot name a winner."
        yield f"{impossible} {remedy}" if plan.underpowered else impossible
        return
    power = chance(rule.power) if rule.power < WANTED_POWER - 0.005 else f"just under {WANTED_POWER:.0%}"
    yield (
        f"Too small to detect {rate(plan.rates[0])} against {rate(plan.rates[1])} reliably: the chance of "
        f"naming the better policy is {power}. {remedy}"
    )


def _section(protocol: Protocol, plan: ComparisonPlan, minutes_per_trial: float) -> Section:
    rule, comparisons = plan.sequential, len(protocol.compared_pairs)
    alpha = f"One comparison at two-sided alpha {protocol.alpha:g}."
    if comparisons > 1:
        alpha = (
            f"{comparisons} comparisons share two-sided alpha {protocol.alpha:g}, so each runs at "
            f"{protocol.comparison_alpha:.3g}. Uncorrected, the chance of some false winner would be about "
            f"{percent(1 - (1 - protocol.alpha) ** comparisons)}."
        )
    looks = "after each" if rule.look_every == 1 else f"after each round of {rule.look_every:,}"
    if rule.look_every >= rule.max_pairs:
        looks = "at the end only, by the exact McNemar test"
    before = [
        f"{alpha} At most {count(rule.max_pairs, 'pair')}, with a look {looks}.",
        f"Meant to detect {rate(plan.rates[0])} against {rate(plan.rates[1])}"
        f"{'' if protocol.planning.rates else ' (assumed: set rates under planning)'}"
        f"{' in every scenario' if protocol.scenario_count > 1 else ''}, with a "
        f"correlation of {rule.correlation:g} within a pair.",
    ]
    if protocol.endpoint != "success":
        before.append(
            "These figures treat each trial as a success or a failure, so with endpoint: "
            f"{protocol.endpoint_name} they are only a guide."
        )
    alone = comparisons == 1 and not protocol.pass_rule
    after = [textbook_size(plan.fixed_trials_per_policy)] if plan.fixed_trials_per_policy else []
    if not alone:
        after.insert(
            0,
            "These figures are for one comparison. The session goes on until every question is answered, so "
            "allow for the whole budget.",
        )
    table = prospects(plan, minutes_per_trial if alone else None)
    return Section("Comparison", [*paragraphs(before), *table, *paragraphs(after)])


def prospects(plan: ComparisonPlan, minutes: float | None) -> list[Part]:
    rule = plan.sequential
    meant = Prospect(plan.rates, rule.power, rule.mean_pairs, rule.mean_trials)
    rows = [
        (
            f"{'> ' if each is meant else ''}{rate(each.rates[0])} and {rate(each.rates[1])}",
            _power(each) if rule.earliest_stop else "none",
            f"{each.mean_pairs:,.0f}",
            f"{each.mean_trials:,.0f}",
            floor_time(each.mean_trials * (minutes or 0)),
        )
        for each in sorted([meant, *rule.other_rates], key=lambda each: each.rates[1] - each.rates[0])
    ]
    head = ("True rates", "Power", "Mean pairs", "Mean trials", "Floor time")
    notes = "Power is the chance of naming the better policy."
    if rule.earliest_stop is None:
        notes += f" There is none: no winner is possible in {count(rule.max_pairs, 'pair')}."
    elif patient := rule.without_futility:
        notes += f" Without futility, the marked row has {chance(patient.power)} and "
        notes += f"{patient.mean_trials:,.0f} trials."
    if rule.earliest_stop and rule.earliest_stop < rule.max_pairs:
        notes += f" The earliest stop with a winner is at pair {rule.earliest_stop:,}."
    return [figure_table(head, rows, 5 if minutes else 4), Paragraph(notes)]


def _power(each: Prospect) -> str:
    return f"{chance(each.power, 1)} (false)" if each.rates[0] == each.rates[1] else chance(each.power)


def textbook_size(trials: int) -> str:
    return (
        f"For {WANTED_POWER:.0%} power, an unpaired test of fixed size needs {count(trials, 'trial')} "
        "per policy."
    )
