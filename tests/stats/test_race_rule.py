"""The race's rule, against hand-worked cases, its published figures, and its own vectorised form."""

import random

import numpy as np
import pytest

from cellconsole.stats import Race, simulate_races
from tests.benchmarks.bench_race import CASES, SWEEP


def raced(rates, budget, draw):
    race = Race(len(rates), budget, draw.sample(range(len(rates)), len(rates)))
    while race.running:
        race.update({policy: draw.random() < rates[policy] for policy in race.running})
    return race


def test_a_policy_leaves_once_it_trails_by_more_than_the_allowance():
    """At 50%, the allowance is 2.15 sqrt(b a / (b + a) / 2): 2.11 after block 2, and 2.55 after 3."""
    race = Race(2, 100)
    for _ in range(3):
        assert race.running == [0, 1] and race.pick is None
        race.update({0: False, 1: True})
    assert (race.running, race.pick, race.trials, race.trials_left) == ([], 1, [3, 3], 94)


def test_a_tie_follows_the_given_order_and_the_budget_holds():
    race = Race(3, 8, tie_order=[2, 0, 1])
    while race.running:
        race.update({0: True, 1: True, 2: True})
    assert (race.pick, race.ranking, sum(race.trials)) == (2, [2, 0, 1], 6)
    draw = random.Random(1)
    for size in range(2, 33):
        budget = draw.randint(2 * size, 10 * size)
        race = raced([draw.random() for _ in range(size)], budget, draw)
        assert sum(race.trials) <= budget and race.scores[race.pick] == max(race.scores)


def test_partial_credit_separates_policies_that_never_succeed():
    race = Race(3, 150)
    while race.running:
        race.update({policy: (1 / 3, 2 / 3, 0)[policy] for policy in race.running})
    assert race.ranking == [1, 0, 2] and race.trials[2] < race.trials[0] < 10


def test_nobody_leaves_for_trailing_a_policy_that_is_disqualified():
    race = Race(3, 100)
    race.update({0: True, 1: False, 2: False})
    race.update({0: True, 1: False, 2: False}, disqualified=[0])
    assert race.running == [1, 2]
    race.update({1: True, 2: True}, disqualified=[1, 2])
    assert (race.running, race.pick) == ([], None)


def test_bad_arguments_are_refused_and_change_nothing():
    for arguments in ((1, 10), (5, 9), (2, 10.5), (2, 10, [0, 0])):
        with pytest.raises(ValueError, match="must"):
            Race(*arguments)
    race = Race(3, 30)
    for scores in ({0: 1, 1: 1}, {0: 1, 1: 1, 2: None}, {0: 1, 1: 1, 2: 2}, {0: 1, 1: 1, 2: float("nan")}):
        with pytest.raises(ValueError, match="score"):
            race.update(scores)
    assert race.trials == [0, 0, 0]
    race.keep_only([0, 1])
    race.update({0: 1, 1: 1})
    with pytest.raises(ValueError, match="every block"):
        race.keep_only([0, 2])


@pytest.mark.parametrize(
    ("case", "chance", "trials"),
    list(zip(CASES, (0.65, 0.81, 0.61, 0.74), (134, 232, 132, 127), strict=True)),
)
@pytest.mark.slow
def test_it_picks_as_well_as_a_plain_allowance_of_two_deviations_in_no_more_trials(case, chance, trials):
    _, rates, budget = case
    found = simulate_races(np.tile(rates, (20_000, 1)), budget)
    assert (found.picks == np.argmax(rates)).mean() >= chance - 0.02
    assert found.trials.mean() <= trials


def test_the_simulation_follows_the_same_rule():
    for rates in ([1, 0, 0], [0, 1, 1, 0], [1] * 5):
        assert simulate_races([rates], 43).trials[0] == sum(raced(rates, 43, random.Random()).trials)
    draw = random.Random(2)
    races = [raced(SWEEP, 90, draw) for _ in range(1000)]
    many = simulate_races(np.tile(SWEEP, (10_000, 1)), 90)
    assert np.mean([race.pick == 1 for race in races]) == pytest.approx((many.picks == 1).mean(), abs=0.05)
    assert np.mean([sum(race.trials) for race in races]) == pytest.approx(many.trials.mean(), abs=1.5)
