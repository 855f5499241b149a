import numpy as np
import pytest
from scipy.stats import binom

from cellconsole.stats import SequentialMcNemar, fixed_trials_per_policy, forecast, mcnemar_exact


@pytest.mark.parametrize(
    ("a", "b", "trials"),
    [(50, 70, 93), (70, 90, 62), (70, 80, 294), (65, 75, 329), (60, 70, 356), (90, 95, 435), (70, 75, 1251)],
)
def test_textbook_sizes(a, b, trials):
    assert fixed_trials_per_policy(a / 100, b / 100) == fixed_trials_per_policy(b / 100, a / 100) == trials


def test_equal_rates_have_no_size():
    assert fixed_trials_per_policy(0.7, 0.7) is None


@pytest.mark.parametrize(("look_every", "futility"), [(1, True), (1, False), (7, True)])
@pytest.mark.slow
def test_matches_running_the_rule(look_every, futility):
    random, runs = np.random.default_rng(2), []
    for _ in range(2500):
        test = SequentialMcNemar(30, futility=futility)
        for pair, (a, b) in enumerate((random.random((30, 2)) < (0.5, 0.75)).tolist(), 1):
            test.update(a, b, look=pair % look_every == 0)
        runs.append((test.decision == "second_better", test.pairs))
    expected = forecast(0.5, 0.75, 30, futility=futility, look_every=look_every)
    errors = np.mean(runs, axis=0) - (expected.second_better, expected.mean_pairs)
    assert np.all(abs(errors) < 3 * np.std(runs, axis=0) / 50)


def test_a_single_look_has_the_power_of_exact_mcnemar():
    only_a, only_b = 0.5 * 0.3, 0.5 * 0.7
    power = sum(
        binom.pmf(total, 40, only_a + only_b) * binom.pmf(wins, total, only_b / (only_a + only_b))
        for total in range(41)
        for wins in range(total // 2 + 1, total + 1)
        if mcnemar_exact(total - wins, wins) <= 0.05
    )
    expected = forecast(0.5, 0.7, 40, look_every=40)
    assert (expected.second_better, expected.mean_pairs) == pytest.approx((power, 40), abs=0.005)


@pytest.mark.parametrize(
    ("rates", "correlation", "least_power", "pairs"),
    [((0.5, 0.7), 0, 0.742, 63.1), ((0.5, 0.7), 0.3, 0.888, 55.5), ((0.6, 0.7), 0, 0.237, 71.3)],
)
def test_reference_power_at_100_pairs(rates, correlation, least_power, pairs):
    expected = forecast(*rates, 100, correlation=correlation)
    assert least_power <= expected.first_better + expected.second_better < least_power + 0.03
    assert expected.mean_pairs == pytest.approx(pairs, abs=1)


def test_equal_policies_use_nearly_all_of_alpha_and_two_thirds_of_the_budget():
    expected = forecast(0.5, 0.5, 100)
    assert 0.024 < expected.first_better == pytest.approx(expected.second_better)
    assert expected.first_better <= 0.025
    assert expected.mean_pairs == pytest.approx(66.6, abs=1)


def test_certain_outcomes():
    sure = forecast(1, 0, 50)
    assert (sure.first_better, sure.second_better, sure.mean_pairs) == (1, 0, 8)
    assert forecast(1, 1, 50).first_better == 0


def test_correlation_is_limited_to_what_the_rates_allow():
    assert forecast(0.5, 0.9, 20, correlation=0.9) == forecast(0.5, 0.9, 20, correlation=0.5)
