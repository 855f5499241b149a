"""Where a study cannot do what it is meant to, and what to change."""

from collections.abc import Iterator

from cellconsole.spec.protocol import MAX_TRIALS, PassRule, Protocol
from cellconsole.study.planning.comparison import ComparisonPlan
from cellconsole.study.planning.figures import chance, rate
from cellconsole.study.planning.forecast import AcceptancePlan, StudyPlan
from cellconsole.study.planning.odds import WANTED_POWER
from cellconsole.util.text import count

TRIALS_KEY = "trials_per_task_per_condition"


def study_warnings(protocol: Protocol, plan: StudyPlan) -> list[str]:
    found = [each.warning for each in plan.questions if each.warning]
    for each in plan.questions:
        if each.question == "accepted" and not plan.acceptance and each.chance < WANTED_POWER:
            odds = f"At a true {each.assuming}, the chance to pass is {chance(each.chance)}."
            odds = odds if each.chance else "No policy can pass, even with a success in every trial."
            found.append(f"{odds} Raise {TRIALS_KEY}.")
    if plan.comparison:
        found += comparison_warnings(plan.comparison, TRIALS_KEY, protocol.scenario_count)
        one_round = plan.comparison.sequential.look_every >= protocol.max_blocks > protocol.scenario_count
        if one_round and protocol.stopping_rule == "sequential":
            found.append("The session is a single round, so it cannot stop early. Lower blocks_per_visit.")
    if plan.acceptance and protocol.pass_rule:
        found += _acceptance(protocol.pass_rule, plan.acceptance, plan)
    if plan.screen and plan.screen.rejects_up_to is None:
        found.append(f"The screen cannot reject even a policy that never succeeds. Raise {TRIALS_KEY}.")
    if (
        plan.canary
        and (worst := plan.canary[-1]).candidate < worst.incumbent
        and worst.rollback < WANTED_POWER
    ):
        odds = f"the chance of a rollback is {chance(worst.rollback)}"
        odds = odds if worst.rollback else "the rule can never roll back"
        found.append(
            f"Too small to catch a fall from {rate(worst.incumbent)} to {rate(worst.candidate)} reliably: "
            f"{odds}. Raise {TRIALS_KEY} or the fraction."
        )
    if plan.grading and not plan.grading.clips_scored_twice:
        found.append(
            "No clip is scored twice, so max_grader_discrepancy checks nothing. Set qa_rescore_fraction."
        )
    if protocol.pass_rule and protocol.scoring.grader == "operator" and protocol.display != "sealed":
        found.append(
            f"The operator's scores are final for an acceptance, and display: {protocol.display} lets the "
            "operator learn about the policies. Use display: sealed."
        )
    return found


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


def _acceptance(rule: PassRule, acceptance: AcceptancePlan, plan: StudyPlan) -> Iterator[str]:
    if acceptance.successes_needed is None:
        yield f"No policy can pass, even with a success in every trial. Raise {TRIALS_KEY}."
        return
    for each in acceptance.chance_to_pass:
        if plan.rates_declared and each.rate == plan.rates[1] and each.session < WANTED_POWER:
            remedy = (
                f"Raise {TRIALS_KEY}." if each.rate > rule.threshold else "It is not above the threshold."
            )
            yield f"At the planned {rate(each.rate)}, the chance to pass is {chance(each.session)}. {remedy}"
