"""The prediction-powered interval: coverage by simulation and enumeration, and ppi-python's values."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from cellconsole.external.screening.powered import powered
from cellconsole.stats import newcombe_paired, wilson
from tests.external.powered_cases import draw, large_case
from tests.external.powered_coverage import coverage, spelled_out

pytestmark = pytest.mark.slow

# From ppi-python 0.2.3: ppi_py.ppi_mean_ci(*large_case(simulator, rate), alpha=0.05).
PPI_PYTHON = {
    ("good", 0.7): (0.689732, 0.703469),
    ("fair", 0.5): (0.490664, 0.513626),
    ("useless", 0.7): (0.689322, 0.714678),
    ("rosy", 0.8): (0.794235, 0.811014),
    ("gloomy", 0.9): (0.894261, 0.909791),
    ("contrary", 0.6): (0.593864, 0.620936),
    ("graded", 0.7): (0.691337, 0.707060),
}


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize(("case", "theirs"), PPI_PYTHON.items())
def test_large_samples_agree_with_ppi_python(case, theirs):
    assert powered("p", *large_case(*case)).interval == pytest.approx(theirs, abs=0.03 * width(theirs))


def from_counts(*counts):
    return powered("p", *spelled_out(*counts))


@pytest.mark.parametrize("simulator", ["perfect", "good", "useless", "rosy", "gloomy"])
@pytest.mark.parametrize(("trials", "rollouts"), [(20, 1000), (50, 200), (100, 1000)])
def test_it_covers_at_least_94_percent(simulator, trials, rollouts):
    for rate in (0.5, 0.85, 0.95):
        assert coverage(simulator, rate, trials, rollouts, 600) >= 0.94, rate


@pytest.mark.parametrize("rate", [0.6, 0.95])
def test_it_covers_with_fractional_scores(rate):
    random = np.random.RandomState(1)
    results = [powered("p", *draw(random, "graded", rate, 25, 500)) for _ in range(500)]
    assert np.mean([each.interval.low <= rate <= each.interval.high for each in results]) >= 0.94
    bias = 0.25 - rate / 2
    assert np.mean([each.bias_interval.low <= bias <= each.bias_interval.high for each in results]) >= 0.94


@pytest.mark.parametrize("trials", [20, 37, 100])
def test_a_simulator_that_always_succeeds_leaves_the_exact_interval(trials):
    results = [from_counts(k, 0, trials - k, 0, 200, 200) for k in range(trials + 1)]
    assert results[9].interval == pytest.approx(tuple(binomtest(9, trials).proportion_ci()))
    assert {(each.weight, each.trials_saved) for each in results} == {(0, 0)}
    low, high = np.array([each.interval for each in results]).T
    rates = np.linspace(0.001, 0.999, 999)[:, None]
    covered = binom.pmf(np.arange(trials + 1), trials, rates) * ((low <= rates) & (rates <= high))
    assert covered.sum(axis=1).min() >= 0.95


def test_trials_saved_are_those_that_wilson_would_need():
    found = from_counts(34, 1, 1, 14, 1400, 2000)
    enough = 50 + found.trials_saved
    assert found.trials_saved > 50
    tens = enough // 10
    assert (
        width(wilson(7 * tens, 10 * tens))
        >= width(found.interval)
        > width(wilson(7 * tens + 7, 10 * tens + 10))
    )


def test_a_useless_simulator_seldom_claims_a_saving():
    random = np.random.RandomState(2)
    saved = [powered("p", *draw(random, "useless", 0.7, 50, 1000)).trials_saved for _ in range(300)]
    assert np.mean(np.array(saved) > 0) < 0.05


def test_bias_is_simulated_less_real():
    found = from_counts(20, 2, 12, 16, 640, 1000)
    assert found.bias == pytest.approx(0.2)
    assert found.bias_interval == newcombe_paired(20, 12, 2, 16) == pytest.approx((0.0562, 0.3292), abs=1e-4)


def test_rollouts_from_easier_start_states_are_noticed():
    found = from_counts(24, 1, 1, 24, 950, 1000)
    assert (found.alike, found.trials_saved) == (False, 0)
