"""The task guard's rule, against reference figures and by enumeration."""

from itertools import product
from math import prod

import pytest

from cellconsole.stats import SequentialGuard, guard_forecast

ALPHA = 0.05 / 8
PAIRS = {1: (True, False), 0: (True, True), -1: (False, True)}  # By what each adds to the deficit.


def test_the_limits_of_one_task_in_eight():
    assert [SequentialGuard(20, ALPHA).limit(pairs) for pairs in (5, 10, 20)] == [5, 7, 10]


@pytest.mark.parametrize(
    ("rates", "reference"),
    [
        ((0.9, 0.9), (0.000, 0.002, 0.3)),
        ((0.5, 0.5), (0.005, 0.015, 1.0)),
        ((0.9, 0.1), (0.986, 0.001, 2.6)),
        ((0.9, 0.3), (0.809, 0.055, 5.8)),
        ((0.9, 0.5), (0.314, 0.227, 6.6)),
    ],
)
def test_the_forecast_matches_an_independent_simulation(rates, reference):
    found = guard_forecast(*rates, 20, 5, ALPHA)
    assert found[:2] == pytest.approx(reference[:2], abs=0.003)
    assert found.extra_pairs == pytest.approx(reference[2], abs=0.06)


def flagged_sequences(pairs, budget, alpha):
    for steps in product(PAIRS, repeat=pairs):
        guard = SequentialGuard(budget, alpha)
        if any(guard.update(*PAIRS[step]) for step in steps):
            yield steps


@pytest.mark.parametrize(
    ("budget", "alpha", "bound"), [(7, 0.025, 0.025), (7, ALPHA, ALPHA), (4, 0.025, 0.05)]
)
def test_every_sequence_of_pairs_keeps_the_error_within_its_bound(budget, alpha, bound):
    flagged = list(flagged_sequences(7, budget, alpha))

    def error(rates):
        chances = [{1: r * (1 - r), -1: r * (1 - r), 0: 1 - 2 * r * (1 - r)} for r in rates]
        return sum(
            prod(chance[step] for chance, step in zip(chances, steps, strict=True)) for steps in flagged
        )

    worst = error([0.5] * 7)
    assert bound / 4 < worst <= bound
    assert worst == pytest.approx(guard_forecast(0.5, 0.5, budget, 7, alpha).flagged)
    assert all(error([rate] * 7) < worst for rate in (0.1, 0.3, 0.45, 0.8))
    assert error([0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]) < worst


@pytest.mark.parametrize("budget", [6, 20, 100, 400])
def test_no_common_rate_is_flagged_more_often_than_alpha(budget):
    chances = [guard_forecast(rate, rate, budget, budget, ALPHA).flagged for rate in (0.5, 0.55, 0.7, 0.95)]
    assert max(chances) == chances[0] <= ALPHA


def test_a_flag_is_final():
    guard = SequentialGuard(20, ALPHA)
    assert all([guard.update(*PAIRS[step]) for step in [1] * 5 + [-1] * 15][4:])
    assert (guard.flagged_at, guard.in_doubt) == (5, False)


@pytest.mark.parametrize(
    "call",
    [lambda: SequentialGuard(0), lambda: SequentialGuard(5, 1), lambda: SequentialGuard(5).update(0.5, 1)],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ValueError, match="must be"):
        call()
