"""A plan in words."""

from cellconsole.spec.protocol import Canary, Elimination, PassRule, Protocol
from cellconsole.study.planning.canary import Regression
from cellconsole.study.planning.comparison import ByTrials, ComparisonPlan, Prospect
from cellconsole.study.planning.figures import chance, floor_time, rate
from cellconsole.study.planning.forecast import AcceptancePlan, GradingPlan, ScreenPlan, StudyPlan, plan_study
from cellconsole.study.planning.odds import WANTED_POWER, trials_for_width
from cellconsole.study.planning.warnings import comparison_warnings, study_warnings
from cellconsole.study.wording.canary import CLEAN
from cellconsole.util.plain_text import paragraph, section, table
from cellconsole.util.text import count, percent

BLINDING = {
    "masked": "display: masked shows results by rank as they come in. That has a price: after a pair with a "
    "winner, an attentive operator can tell which trial was the leader's, and may learn its habits. "
    "display: sealed closes this; use it where the operator's scores are final for an acceptance.",
    "sealed": "display: sealed shows no result by policy until the session is unblinded.",
    "open": "display: open names the policies. The session is not blind, and its results will say so.",
}
_CANARY_BLINDING = (
    "The operator is never told who runs a job, and sees only pooled figures. A rollback is shown, and from "
    "then on every job is known to be the incumbent's."
)


def plan_lines(protocol: Protocol, plan: StudyPlan | None = None) -> list[str]:
    """The whole plan. Working it out takes up to a second or two, so keep it off a UI loop."""
    plan = plan or plan_study(protocol)
    lines = paragraph(f"Plan for {plan.name}", "") + _warnings(study_warnings(protocol, plan))
    lines += _budget(protocol, plan)
    if plan.questions:
        lines += _questions(plan)
    if plan.comparison:
        lines += _comparison(protocol, plan, plan.comparison)
    if plan.acceptance and protocol.pass_rule:
        lines += _acceptance(protocol, protocol.pass_rule, plan.acceptance)
    if plan.screen and protocol.screen:
        lines += _screen(protocol.screen, plan.screen, protocol.max_blocks)
    if plan.grading and plan.grading.clips_scored_twice:
        lines += _grading(protocol, plan.grading)
    if plan.canary and protocol.canary:
        blinding = BLINDING["open"] if protocol.display == "open" else _CANARY_BLINDING
        lines += _canary(protocol, protocol.canary, plan.canary)
        return lines + section("Blinding", blinding)
    if plan.comparison or plan.acceptance or not plan.questions:
        lines += _precision(plan.rates, plan.by_trials, compared=plan.comparison is not None)
    return lines + section("Blinding", BLINDING[protocol.display])


def rates_lines(plan: ComparisonPlan) -> list[str]:
    rule = plan.sequential
    lines = [f"Plan for {rate(plan.rates[0])} against {rate(plan.rates[1])}, two-sided alpha {rule.alpha:g}"]
    lines += _warnings(list(comparison_warnings(plan, "--max-pairs")))
    if plan.fixed_trials_per_policy:
        lines += section("Fixed size", _textbook(plan.fixed_trials_per_policy))
    lines += section(
        "Paired and sequential",
        f"At most {count(rule.max_pairs, 'pair')}, with a look after each. Assumed correlation "
        f"within a pair: {rule.correlation:g}.",
        *_prospects(plan, None),
    )
    return lines + _precision(plan.rates, plan.by_trials, compared=True)


def _warnings(warnings: list[str]) -> list[str]:
    return [line for warning in warnings for line in ("", *paragraph(f"WARNING: {warning}", ""))]


def _budget(protocol: Protocol, plan: StudyPlan) -> list[str]:
    assumed = " That is the time limit and a minute to reset: set minutes_per_trial under planning."
    each = "" if protocol.canary else f"{count(len(protocol.policies), 'policy', 'policies')} x "
    return section(
        "Budget",
        f"{each}{count(protocol.scenario_count, 'scenario')} x "
        f"{count(protocol.trials_per_task_per_condition, 'trial')}: "
        f"at most {count(plan.max_trials, 'trial')}.",
        f"At most {floor_time(plan.floor_hours * 60)} on the floor at {plan.minutes_per_trial:.3g} min a "
        f"trial, before voids and changeovers.{'' if protocol.planning.minutes_per_trial else assumed}",
    )


def _questions(plan: StudyPlan) -> list[str]:
    rows = [
        (each.question, each.assuming, chance(each.chance), floor_time(each.hours * 60))
        for each in plan.questions
    ]
    return section(
        "Questions",
        table(("Question", "If truly", "Chance to pass", "Expected time"), rows),
        "The baseline comes first. Set your own rates and seconds under planning."
        + " The session lasts until every question is answered." * (len(rows) > 1),
    )


def _comparison(protocol: Protocol, plan: StudyPlan, comparison: ComparisonPlan) -> list[str]:
    rule = comparison.sequential
    alpha = f"One comparison at two-sided alpha {protocol.alpha:g}."
    if plan.comparisons > 1:
        alpha = (
            f"{plan.comparisons} comparisons share two-sided alpha {protocol.alpha:g}, so each runs at "
            f"{plan.comparison_alpha:.3g}. Uncorrected, the chance of some false winner would be about "
            f"{percent(plan.uncorrected_false_winner)}."
        )
    looks = "after each" if rule.look_every == 1 else f"after each round of {rule.look_every:,}"
    if rule.look_every >= rule.max_pairs:
        looks = "at the end only, by the exact McNemar test"
    lasts = ""
    if plan.comparisons > 1 or protocol.pass_rule:
        lasts = (
            "These figures are for one comparison. The session goes on until every question is answered, so "
        )
        lasts += "allow for the whole budget."
    return section(
        "Comparison",
        f"{alpha} At most {count(rule.max_pairs, 'pair')}, with a look {looks}.",
        f"Meant to detect {rate(plan.rates[0])} against {rate(plan.rates[1])}"
        f"{'' if plan.rates_declared else ' (assumed: set rates under planning)'}"
        f"{' in every scenario' if protocol.scenario_count > 1 else ''}, with a "
        f"correlation of {rule.correlation:g} within a pair.",
        ""
        if protocol.endpoint == "success"
        else f"These figures treat each trial as a success or a failure, so with endpoint: "
        f"{protocol.endpoint} they are only a guide.",
        *_prospects(comparison, None if lasts else plan.minutes_per_trial),
        lasts,
        _textbook(comparison.fixed_trials_per_policy) if comparison.fixed_trials_per_policy else "",
    )


def _prospects(plan: ComparisonPlan, minutes: float | None) -> list[str | list[str]]:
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
    return [table(head, rows, 5 if minutes else 4), notes]


def _power(each: Prospect) -> str:
    return f"{chance(each.power, 1)} (false)" if each.rates[0] == each.rates[1] else chance(each.power)


def _textbook(trials: int) -> str:
    return (
        f"For {WANTED_POWER:.0%} power, an unpaired test of fixed size needs {count(trials, 'trial')} "
        "per policy."
    )


def _acceptance(protocol: Protocol, rule: PassRule, plan: AcceptancePlan) -> list[str]:
    trials, scenarios = protocol.trials_per_task_per_condition, protocol.scenario_count
    bound = f"a {rule.sided}-sided {rate(rule.confidence)} Wilson lower bound of {rate(rule.threshold)}"
    if plan.successes_needed is None or plan.rate_for_likely_pass is None:
        return section("Acceptance", f"No result in {count(trials, 'trial')} reaches {bound}.")
    rows = [
        (rate(each.rate), chance(each.one_scenario), chance(each.session)) for each in plan.chance_to_pass
    ]
    return section(
        "Acceptance",
        f"A scenario needs {plan.successes_needed:,} of {count(trials, 'success', 'successes')}, "
        f"for {bound}.",
        table(("True rate", "Passes a scenario", f"Passes all {scenarios}"), rows, 3 if scenarios > 1 else 2),
        f"For an {WANTED_POWER:.0%} chance to pass{' them all' if scenarios > 1 else ''}, a policy must "
        f"truly succeed {chance(plan.rate_for_likely_pass, 1)} of the time.",
    )


def _screen(screen: Elimination, plan: ScreenPlan, trials: int) -> list[str]:
    bound = f"upper bound is under the floor of {rate(screen.floor)}"
    if plan.rejects_up_to is None:
        return section("Screen", f"In {count(trials, 'trial')} there is no result whose {bound}.")
    return section(
        "Screen",
        f"A policy is rejected with at most {plan.rejects_up_to:,} of "
        f"{count(trials, 'success', 'successes')}: then its {bound}. A screen never selects a policy.",
        table(
            ("True rate", "Rejected"), [(rate(true), chance(odds)) for true, odds in plan.chance_to_reject]
        ),
    )


def _grading(protocol: Protocol, plan: GradingPlan) -> list[str]:
    scenarios = protocol.scenario_count
    rows = [
        (rate(each.rate), chance(each.one_scenario), chance(each.session)) for each in plan.chance_over_limit
    ]
    head = ("Graders truly differ on", "A scenario is over", f"Any of {scenarios} is over")
    return section(
        "Grading",
        f"Each scenario has {count(plan.clips_scored_twice, 'clip')} scored twice. How often the "
        "discrepancy in that sample is over the limit of "
        f"{rate(protocol.scoring.max_grader_discrepancy or 0)}:",
        table(head, rows, 3 if scenarios > 1 else 2),
    )


def _precision(rates: tuple[float, float], by_trials: list[ByTrials], *, compared: bool) -> list[str]:
    worse, better = rates
    rows = [
        (
            f"{each.trials:,}",
            f"{each.interval_width * 100:.1f} points",
            chance(each.worse_ties_or_wins or 0, 1),
        )
        for each in by_trials
    ]
    head = ("Trials each", f"Width at {rate(better)}", f"{rate(worse)} ties or beats {rate(better)}")
    return section(
        "What a count of successes can tell",
        f"A 95% Wilson interval 10 points wide at {rate(better)} takes "
        f"{trials_for_width(better, 0.1):,} trials.",
        table(head, rows, 3 if compared and worse < better else 2),
    )


def _canary(protocol: Protocol, canary: Canary, regressions: list[Regression]) -> list[str]:
    rows = [
        (
            f"{rate(each.incumbent)} and {rate(each.candidate)}",
            chance(each.rollback, 1) + " (false)" * (each.candidate == each.incumbent)
            if each.rollback
            else "never",
            f"{each.candidate_jobs:,.0f}",
        )
        for each in regressions
    ]
    return section(
        "Canary",
        f"Each of {count(protocol.max_blocks, 'job')} goes to the candidate with chance {canary.fraction:g}. "
        f"The rule is one-sided, at alpha {protocol.alpha:g}, and looks after every job.",
        table(("Clean jobs: incumbent, candidate", "Rolled back", "Candidate's jobs"), rows),
        f"{CLEAN} Set the two rates under planning.",
    )
