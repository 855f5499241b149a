"""Intervals and tests at a fixed number of trials.

The paired tables come from Newcombe (1998) and the test suites of the R packages contingencytables and
ratesci.
"""

import doctest
import subprocess
import sys
from itertools import combinations
from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference

from cellconsole import stats

counts = st.integers(0, 80)
tallies = st.tuples(counts, counts).map(lambda drawn: (drawn[0], sum(drawn))).filter(lambda drawn: drawn[1])


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high"),
    [
        (3, 10, 10.8, 60.3),
        (7, 10, 39.7, 89.2),
        (14, 20, 48.1, 85.5),
        (35, 50, 56.2, 80.9),
        (47, 50, 83.8, 97.9),
        (70, 100, 60.4, 78.1),
        (140, 200, 63.3, 75.9),
        (350, 500, 65.8, 73.9),
        (0, 0, 0, 100),
    ],
)
def test_wilson_reference_values(successes, trials, low, high):
    assert [round(100 * end, 1) for end in stats.wilson(successes, trials)] == [low, high]


@given(tallies, st.floats(0.51, 0.9999))
def test_wilson_agrees_with_scipy(tally, confidence):
    def scipy_interval(alternative):
        return reference.binomtest(*tally, alternative=alternative).proportion_ci(confidence, "wilson")

    assert stats.wilson(*tally, confidence) == pytest.approx(tuple(scipy_interval("two-sided")))
    assert stats.wilson(*tally, confidence, "one") == pytest.approx(
        (scipy_interval("greater").low, scipy_interval("less").high)
    )


def test_ends_are_plain_floats_and_reach_0_and_1_exactly():
    assert (stats.wilson(0, 7).low, stats.wilson(7, 7).high) == (0, 1)
    assert {type(end) for end in stats.wilson(np.int64(3), np.int64(9), np.float64(0.9))} == {float}


def test_eighty_percent_at_fifty_trials_needs_46():
    assert [round(100 * stats.wilson(successes, 50).low, 1) for successes in (45, 46)] == [78.6, 81.2]
    assert round(100 * stats.wilson(45, 50, sided="one").low, 1) == 80.8
    assert (stats.successes_needed(50, 0.8), stats.successes_needed(50, 0.8, sided="one")) == (46, 45)
    assert stats.successes_needed(10, 0.8) is None


@given(counts, st.floats(0, 1))
def test_successes_needed_is_the_fewest_that_pass(trials, threshold):
    passing = (each for each in range(trials + 1) if stats.wilson(each, trials).low >= threshold)
    assert stats.successes_needed(trials, threshold) == next(passing, None)


@pytest.mark.parametrize(
    ("table", "interval"),
    [
        ((59, 6, 16, 80), (-0.1186, -0.0046)),
        ((1, 1, 7, 12), (-0.5069, -0.0256)),
        ((20, 12, 2, 16), (0.0562, 0.3292)),
        ((54, 0, 0, 0), (-0.0664, 0.0664)),
        ((0, 30, 0, 0), (0.8395, 1)),
        ((0, 0, 0, 0), (-1, 1)),
    ],
)
def test_newcombe_paired_reference_values(table, interval):
    assert stats.newcombe_paired(*table) == pytest.approx(interval, abs=5e-5)


@given(counts, counts, counts, st.integers(1, 80))
def test_newcombe_paired_holds_the_difference_and_mirrors(both, only_a, only_b, neither):
    low, high = stats.newcombe_paired(both, only_a, only_b, neither)
    assert -1 <= low < (only_a - only_b) / (both + only_a + only_b + neither) < high <= 1
    assert stats.newcombe_paired(both, only_b, only_a, neither) == pytest.approx((-high, -low))


@given(tallies, tallies)
def test_newcombe_unpaired_combines_scipys_wilson_intervals(a, b):
    (low_a, high_a), (low_b, high_b) = (
        reference.binomtest(*x).proportion_ci(method="wilson") for x in (a, b)
    )
    rate_a, rate_b = a[0] / a[1], b[0] / b[1]
    reach = -np.hypot(rate_a - low_a, high_b - rate_b), np.hypot(high_a - rate_a, rate_b - low_b)
    assert stats.newcombe_unpaired(*a, *b) == pytest.approx([rate_a - rate_b + each for each in reach])


@pytest.mark.parametrize(
    ("only_a", "only_b", "p"), [(6, 16, 0.052479), (1, 7, 0.070312), (6, 19, 0.014633), (0, 0, 1)]
)
def test_mcnemar_reference_values(only_a, only_b, p):
    assert stats.mcnemar_exact(only_a, only_b) == pytest.approx(p, abs=1e-6)


@given(tallies)
def test_mcnemar_agrees_with_scipy(tally):
    assert stats.mcnemar_exact(tally[0], tally[1] - tally[0]) == pytest.approx(
        reference.binomtest(*tally).pvalue
    )


@given(tallies, tallies)
def test_fisher_agrees_with_scipy(a, b):
    table = [[successes, trials - successes] for successes, trials in (a, b)]
    assert stats.fisher_exact(*a, *b) == pytest.approx(reference.fisher_exact(table).pvalue, rel=1e-8)


def test_exact_tests_at_a_million_trials():
    expected = reference.fisher_exact([[250_000, 250_000], [251_000, 249_000]]).pvalue
    assert stats.fisher_exact(250_000, 500_000, 251_000, 500_000) == pytest.approx(expected)
    assert stats.mcnemar_exact(499_000, 501_000) == pytest.approx(reference.binomtest(499_000, 10**6).pvalue)


@pytest.mark.parametrize("trials", [7 * 10**8, 9 * 10**8])
def test_fisher_on_each_side_of_its_normal_limit(trials):
    table = [[trials // 2, trials // 2], [trials // 2 + 30_000, trials // 2 - 30_000]]
    expected = reference.chi2_contingency(np.array(table, float)).pvalue
    assert stats.fisher_exact(table[0][0], trials, table[1][0], trials) == pytest.approx(expected, rel=1e-5)


def test_fisher_with_rare_failures_in_a_great_many_trials():
    many = 10**14
    expected = reference.binomtest(3, 15).pvalue
    assert stats.fisher_exact(many - 3, many, many - 12, many) == pytest.approx(expected)
    assert stats.fisher_exact(0, 10**6, 10**6, 10**6) == 0


def test_a_mean_from_repeated_values():
    assert stats.anytime_mean([0.5, 1, 0], repeats=[3, 20, 0]) == stats.anytime_mean([0.5] * 3 + [1] * 20)
    for repeats in ([1], [1, -1], [1, 0.5], [1, nan]):
        with pytest.raises(ValueError, match="repeats"):
            stats.anytime_mean([0, 1], repeats=repeats)


def test_no_trials_show_nothing():
    assert (stats.fisher_exact(0, 0, 3, 5), stats.newcombe_unpaired(0, 0, 3, 5)) == (1, (-1, 1))


def test_kappa():
    assert stats.cohen_kappa([[20, 5], [10, 15]]) == pytest.approx(0.4)
    assert stats.cohen_kappa(np.array([[45, 15], [25, 15]])) == pytest.approx(0.1304, abs=5e-5)
    assert stats.cohen_kappa([[3, 0, 0], [0, 1, 0], [0, 0, 2]]) == 1
    assert stats.cohen_kappa([[9, 0], [0, 0]]) is stats.cohen_kappa([]) is None


def test_letters():
    assert stats.compact_letters(3, []) == ["a", "a", "a"]
    assert stats.compact_letters(3, [(2, 0)]) == ["a", "ab", "b"]
    assert stats.compact_letters(4, [(0, 1), (0, 2), (0, 3), (1, 3)]) == ["a", "b", "bc", "c"]
    assert stats.compact_letters(28, combinations(range(28), 2))[-3:] == ["z", "a2", "b2"]
    assert stats.compact_letters(0, []) == []


@given(st.sets(st.sampled_from(list(combinations(range(7), 2)))))
def test_items_share_a_letter_exactly_when_no_difference_was_shown(different):
    letters = stats.compact_letters(7, different)
    assert {(a, b) for a, b in combinations(range(7), 2) if not {*letters[a]} & {*letters[b]}} == different
    assert all(letters) and letters[0].startswith("a")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("wilson", (11, 10)),
        ("wilson", (-1, 10)),
        ("wilson", (0.7, 10)),
        ("wilson", (7, 10, 95)),
        ("wilson", (7, 10, nan)),
        ("wilson", (7, 10, 0.95, "both")),
        ("wilson", (7, 10, 0.3, "one")),
        ("successes_needed", (50, 80)),
        ("mcnemar_exact", (-1, 3)),
        ("fisher_exact", (1, 2, 4, 3)),
        ("newcombe_paired", (1, 2, 3, -4)),
        ("newcombe_unpaired", (3, 2, 1, 2)),
        ("cohen_kappa", ([[1, 2, 3], [4, 5, 6]],)),
        ("cohen_kappa", ([1, 2],)),
        ("compact_letters", (3, [(0, 3)])),
        ("compact_letters", (3, [(1, 1)])),
        ("anytime_mean", ([2],)),
        ("anytime_mean", ([nan],)),
        ("anytime_mean", ([], 1, 1)),
        ("forecast", (0.5, 70, 100)),
        ("forecast", (0.5, 0.7, 0)),
        ("fixed_trials_per_policy", (0.5, 0.7, 0.05, 1)),
    ],
)
def test_bad_arguments(name, arguments):
    with pytest.raises(ValueError):
        getattr(stats, name)(*arguments)


def test_the_consoles_calls_need_no_scipy():
    script = """
import sys
from cellconsole import stats
stats.wilson(7, 10), stats.newcombe_paired(1, 2, 3, 4), stats.SequentialMcNemar(9).update(0, 1)
sys.exit("scipy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_docstring_example_runs():
    assert tuple(doctest.testmod(sys.modules[stats.SequentialMcNemar.__module__])) == (0, 2)


@pytest.mark.parametrize("pairs", [2, 7, 1001, 20_000, 20_001])
def test_mcnemar_agrees_with_scipy_on_both_sides_of_its_change_of_method(pairs):
    for fewer in {0, 1, pairs // 3, pairs * 49 // 100, pairs // 2 - 1}:
        expected = reference.binomtest(fewer, pairs).pvalue
        assert stats.mcnemar_exact(fewer, pairs - fewer) == pytest.approx(expected, rel=1e-10, abs=1e-300)
