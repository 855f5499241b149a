"""Whole studies on simulated outcomes: the false-winner rate, and when each question is answered."""

import random
from collections import Counter

import pytest
from scipy.stats import binom

from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import PassRule, Protocol
from cellconsole.stats import Decision, SequentialMcNemar
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.questions.acceptance.question import AcceptanceQuestion
from cellconsole.study.questions.acceptance.rule import AcceptanceRule
from cellconsole.study.questions.screen import ScreenQuestion
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally
from tests.sessions import pairings

pytestmark = pytest.mark.slow

WON, LOST = Trial(True), Trial(False)


def protocol(policies=2, scenarios=1, trials=40, **keys):
    names = {"policies": [f"p{n}" for n in range(policies)], "tasks": [f"t{n}" for n in range(scenarios)]}
    return Protocol.model_validate({"name": "study", "trials_per_task_per_condition": trials} | names | keys)


def run(plan, trial):
    """As the console would: `trial(policy, scenario, blocks so far)` for whatever is owed next."""
    study = Study(plan, Schedule(plan))
    while needed := study.needed:
        number, scenario = min((study.schedule.number(each, study.blocks_in[each]), each) for each in needed)
        done = study.blocks_done
        study.add(Block(number, scenario, {each: trial(each, scenario, done) for each in study.present}))
    return study


def sessions(plan, rate, runs, harm=0):
    draw = random.Random(1).random
    harmed = Trial(False, interventions=Counter(protective_stop=1))

    def trial(*where):
        return WON if draw() < rate(*where) else harmed if draw() < harm else LOST

    return [run(plan, trial) for _ in range(runs)]


def within_alpha(studies, equal):
    """Whether false winners among the `equal` policies are no more than 5% would explain."""
    false = sum(any(c.winner is not None and {c.a, c.b} <= equal for c in pairings(each)) for each in studies)
    return false <= binom.ppf(0.99, len(studies), 0.05)


@pytest.mark.parametrize(("policies", "runs"), [(3, 600), (6, 200)])
def test_equal_policies_under_drift(policies, runs):
    studies = sessions(protocol(policies), lambda policy, scenario, done: 0.9 - 0.6 * done / 40, runs)
    assert within_alpha(studies, set(range(policies)))


def test_without_the_correction_the_same_check_fails():
    studies = sessions(protocol(6, alpha=0.5), lambda policy, scenario, done: 0.9 - 0.6 * done / 40, 100)
    assert not within_alpha(studies, set(range(6)))


@pytest.mark.parametrize(("policies", "runs"), [(3, 500), (6, 200)])
def test_equal_policies_while_beaten_and_unsafe_ones_leave(policies, runs):
    plan = protocol(policies, drop_beaten=True, safety={"drop_policy_on": {"protective_stop": 4}})
    studies = sessions(plan, lambda policy, scenario, done: 0.7 if policy else 0.15, runs, harm=0.15)
    assert {each.kind for study in studies for each in study.departures.values()} == {"beaten", "unsafe"}
    assert within_alpha(studies, set(range(1, policies)))


CANCELLING = [(0.95, 0.55), (0.15, 0.55)]  # By scenario, then policy. Nobody passes the second.


@pytest.mark.parametrize(("policies", "runs"), [(2, 400), (3, 300), (6, 100)])
def test_effects_that_cancel_between_scenarios_of_which_one_cannot_pass(policies, runs):
    plan = protocol(policies, 2, 30, pass_rule={"threshold": 0.7})
    studies = sessions(plan, lambda policy, scenario, done: CANCELLING[scenario][policy % 2], runs)
    assert all(
        each.question(AcceptanceQuestion).standing(0, 1) in ("cannot_pass", "fail") for each in studies
    )
    assert within_alpha(studies, set(range(policies)))


def test_dropping_the_scenario_that_cannot_pass_would_name_false_winners():
    draw, named = random.Random(1).random, Counter()
    for dropped_after in (5, 50):
        for _ in range(400):
            rule = SequentialMcNemar(100, futility=False)
            for block in range(50):
                rounds = [(0.9, 0.7), (0.2, 0.4)][: 1 + (block < dropped_after)]
                for each in rounds:
                    rule.update(draw() < each[0], draw() < each[1], look=each is rounds[-1])
            named[dropped_after] += rule.decision in (Decision.FIRST_BETTER, Decision.SECOND_BETTER)
    assert named[50] / 400 < 0.05 < 0.25 < named[5] / 400


def test_the_rule_looks_only_at_round_ends():
    study = run(protocol(2, 3, blocks_per_visit=4), lambda policy, *_: WON if policy else LOST)
    assert (pairings(study)[0].closed_at, list(study.blocks_in.values()), study.decision) == (
        12,
        [4, 4, 4],
        "difference",
    )


def test_a_fixed_design_decides_once():
    study = run(protocol(stopping_rule="fixed"), lambda policy, *_: WON if policy else LOST)
    assert (pairings(study)[0].winner, pairings(study)[0].closed_at) == (1, 40)


def test_against_the_baseline_shares_alpha_among_fewer_comparisons():
    plan = protocol(4, comparisons="against_baseline")
    assert (plan.compared_pairs, plan.comparison_alpha) == ([(0, 1), (0, 2), (0, 3)], 0.05 / 3)


def test_a_scenario_ends_early_only_when_it_can_no_longer_pass():
    plan = protocol(1, 2, 50, pass_rule={"threshold": 0.8}, blocks_per_visit=1)
    study = run(plan, lambda policy, scenario, done: LOST if scenario else WON)
    assert study.blocks_in == {0: 50, 1: 5}
    assert [study.question(AcceptanceQuestion).standing(0, each) for each in (0, 1)] == [
        "pass",
        "cannot_pass",
    ]
    assert study.decision == "complete"


def test_a_session_goes_on_for_acceptance_after_its_comparison_has_closed():
    study = run(protocol(trials=50, pass_rule={"threshold": 0.8}), lambda policy, *_: WON if policy else LOST)
    assert (
        pairings(study)[0].closed_at,
        study.blocks_done,
        study.question(AcceptanceQuestion).standing(1, 0),
    ) == (8, 50, "pass")


def test_voiding_half_its_failures_would_lift_a_poor_policy_and_so_the_pass_is_conditional():
    bar = AcceptanceRule(PassRule(threshold=0.8), 50)
    # Each void is repeated, so 0.8 of every 0.9 attempts that count succeed.
    assert [round(binom.sf(bar.needed - 1, 50, rate), 3) for rate in (0.8, 0.8 / 0.9)] == [0.018, 0.335]
    assert [bar.standing(Tally(47, 50, voids)) for voids in (0, 1, 2)] == ["pass", "pass", "conditional"]


def test_a_screen_rejects_and_never_selects():
    study = run(
        protocol(3, trials=10, screen={"floor": 0.7}), lambda p, _, done: WON if done < 3 + p**3 else LOST
    )
    assert [study.question(ScreenQuestion).standing(each) for each in range(3)] == [
        "rejected",
        "rejected",
        "not_rejected",
    ]
    assert (pairings(study), study.decision) == ([], "complete")


def test_milestones_count_who_won_a_pair_and_not_by_how_much():
    def trial(policy, _, done):
        return Trial(False, milestones=(1, 2)[policy] if done % 7 else (6, 0)[policy])

    assert pairings(run(protocol(endpoint="milestones"), trial))[0].winner == 1
