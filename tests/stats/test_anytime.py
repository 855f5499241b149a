import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellconsole.stats import anytime_mean, newcombe_paired

counts = st.integers(0, 12) | st.integers(0, 1500)


def test_no_values_rule_nothing_out():
    assert anytime_mean([], -1, 1) == (-1, 1)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_holds_the_sample_mean_on_any_scale_in_any_order(values):
    low, high = anytime_mean(values)
    assert 0 <= low <= np.mean(values) <= high <= 1
    flipped = anytime_mean((3 - 4 * value for value in reversed(values)), -1, 3)
    assert flipped == pytest.approx((3 - 4 * high, 3 - 4 * low), abs=1e-9)


@given(counts, counts, counts, counts)
def test_is_never_narrower_than_newcombes(both, only_a, only_b, neither):
    low, high = anytime_mean([0] * (both + neither) + [1] * only_a + [-1] * only_b, -1, 1)
    fixed = newcombe_paired(both, only_a, only_b, neither)
    assert high - low >= fixed.high - fixed.low


@pytest.mark.parametrize("scale", [1, 3, 10, 100])
def test_is_less_than_twice_as_wide_as_newcombes(scale):
    low, high = anytime_mean(([0] * 17 + [1] * 3 + [-1] * 10) * scale, -1, 1)
    fixed = newcombe_paired(*(scale * count for count in (12, 3, 10, 5)))
    assert high - low < 2 * (fixed.high - fixed.low)


@pytest.mark.parametrize(
    "rates",
    [np.full(30, 0.5), np.linspace(0.95, 0.2, 30), np.repeat([0.9, 0.3, 0.9], 10)],
    ids=["steady", "drift", "scenarios"],
)
def test_the_exact_chance_of_ever_missing_the_running_average(rates):
    covering = np.ones(1)  # by number of successes, the chance of having covered so far
    for count, rate in enumerate(rates, 1):
        covering = np.convolve(covering, [1 - rate, rate])
        for successes in np.flatnonzero(covering):
            low, high = anytime_mean(np.arange(count) < successes, confidence=0.8)
            covering[successes] *= low <= rates[:count].mean() <= high
    assert 0 < 1 - covering.sum() <= 0.2
