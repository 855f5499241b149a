"""The no-worse rule and the early pass rule, against plain enumeration and published values."""

from functools import cache
from itertools import product
from math import prod

import numpy as np
import pytest
from scipy.stats import binom

from cellconsole.stats import (
    SequentialAcceptance,
    SequentialNoWorse,
    acceptance_forecast,
    median_interval,
    no_worse_budget,
    no_worse_forecast,
    successes_per_hour,
    time_chances,
)

PAIRS = {"win": (False, True), "loss": (True, False), "tie": (True, True)}


def decided(kinds, *design, every=1, **options):
    test = SequentialNoWorse(*design, **options)
    for pair, kind in enumerate(kinds, 1):
        test.update(*PAIRS[kind], look=pair % every == 0)
    return test


@cache
def passing_orders(max_pairs, margin, alpha, every):
    """Through the public interface alone: how many orders of the pairs first pass at each table."""
    alive, passed = {(0, 0): (1, ())}, []
    for pairs in range(1, max_pairs + 1):
        reached = {}
        for ((wins, losses), (orders, path)), kind in product(alive.items(), PAIRS):
            table = wins + (kind == "win"), losses + (kind == "loss")
            reached[table] = (reached.get(table, (0,))[0] + orders, (*path, kind))
        alive = {}
        for table, (orders, path) in reached.items():
            if decided(path, max_pairs, margin, alpha, every=every, futility=False).decision == "no_worse":
                passed.append((orders, *table, pairs - sum(table)))
            else:
                alive[table] = orders, path
    return passed


@pytest.mark.parametrize("design", [(30, 0.2, 0.05, 1), (30, 0.3, 0.01, 1), (28, 0.1, 0.2, 7)])
@pytest.mark.parametrize("beyond", [0, 0.05])
def test_a_candidate_worse_by_the_margin_passes_at_most_half_alpha_between_the_grids_points(design, beyond):
    gap = design[1] + beyond
    win = np.linspace(0, (1 - gap) / 2, 4001)
    tie = np.maximum(1 - 2 * win - gap, 0)
    chance = sum(n * win**w * (win + gap) ** lost * tie**t for n, w, lost, t in passing_orders(*design))
    assert chance.max() <= design[2] / 2
    assert beyond or chance.max() > 0.7 * design[2] / 2


@pytest.mark.parametrize(("max_pairs", "margin"), [(100, 0.1), (200, 0.1), (100, 0.15)])
def test_it_holds_at_the_usual_sizes(max_pairs, margin):
    rates = np.linspace(margin, 1, 23)
    assert (
        max(no_worse_forecast(p, p - margin, max_pairs, margin, futility=False).passes for p in rates)
        <= 0.025
    )


def test_the_forecast_is_the_sum_over_every_sequence():
    chances, design = {"win": 0.8 * 0.4, "loss": 0.6 * 0.2}, (7, 0.4, 0.3)
    chances["tie"] = 1 - sum(chances.values())
    runs = [(prod(map(chances.get, kinds)), decided(kinds, *design)) for kinds in product(PAIRS, repeat=7)]
    found = no_worse_forecast(0.6, 0.8, *design)
    assert found.passes == pytest.approx(sum(chance for chance, test in runs if test.stopped_at))
    assert found.mean_used == pytest.approx(sum(chance * test.pairs for chance, test in runs))


@pytest.mark.parametrize(
    ("rates", "max_pairs", "margin", "power", "pairs"),
    [
        ((0.95, 0.95), 100, 0.10, 0.739, 78.7),
        ((0.90, 0.90), 100, 0.10, 0.530, 84.7),
        ((0.80, 0.90), 100, 0.10, 0.961, 55.7),
        ((0.95, 0.95), 100, 0.15, 0.976, 58.5),
        ((0.90, 0.90), 200, 0.10, 0.858, 132.7),
    ],
)
def test_it_is_as_strong_as_plain_quadratic_spending(rates, max_pairs, margin, power, pairs):
    found = no_worse_forecast(*rates, max_pairs, margin, futility=False)
    assert found.passes >= power - 0.01 and found.mean_used <= pairs


def test_a_clearly_worse_candidate_is_dropped_early():
    assert no_worse_forecast(0.95, 0.70, 100, 0.10).mean_used < 35


def test_past_the_exact_size_betting_keeps_the_error():
    assert not SequentialNoWorse(501, 0.1).exact and SequentialNoWorse(500, 0.1).exact
    assert (
        no_worse_forecast(0.9, 0.8, 600, 0.1).passes
        < 0.035
        < 0.9
        < no_worse_forecast(0.9, 0.9, 600, 0.1).passes
    )


@pytest.mark.parametrize("rate", [0.8, 0.95])
def test_the_suggested_budget_has_about_the_wanted_power(rate):
    assert no_worse_forecast(rate, rate, no_worse_budget(rate, rate, 0.1), 0.1).passes == pytest.approx(
        0.8, abs=0.05
    )


@pytest.mark.parametrize("arguments", [(0, 0.1), (10, 0), (10, 0.5), (10, "0.1"), (10, 0.1, 1)])
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match="must"):
        SequentialNoWorse(*arguments)


@pytest.mark.parametrize(
    ("design", "passes_at", "false_pass"),
    [
        ((50, 0.8), (24, 34, 41, 46, 50), 0.0245),
        ((100, 0.8), (26, 36, 45, 52, 60, 66, 72, 79, 84, 90, 95, 100), 0.0243),
        ((200, 0.95), (92, 133, 165, 191), 0.0239),
    ],
)
def test_early_acceptance_has_the_reference_values(design, passes_at, false_pass):
    assert SequentialAcceptance(*design).passes_at == passes_at
    assert acceptance_forecast(design[1], *design).passes == pytest.approx(false_pass, abs=5e-5)
    assert binom.cdf(len(passes_at) - 1, design[0], 1 - design[1]) <= 0.025


def test_early_acceptance_by_enumeration():
    passed = 0
    for outcomes in product((True, False), repeat=12):
        test = SequentialAcceptance(12, 0.5, 0.9)
        passed += [test.update(each).value for each in outcomes][-1] == "pass"
    assert (
        passed / 2**12 == pytest.approx(acceptance_forecast(0.5, 12, 0.5, 0.9).passes)
        and passed / 2**12 <= 0.05
    )
    assert acceptance_forecast(0.99, 50, 0.8).mean_used == pytest.approx(26.5, abs=0.05)


def test_the_intervals_on_time_cover():
    draw, covered = np.random.default_rng(1), np.zeros(2)
    hourly = 3600 * 0.85 / (0.85 * 10 * np.exp(0.045) + 0.15 * 20)
    for _ in range(400):
        good = draw.lognormal(np.log(10), 0.3, draw.binomial(40, 0.85))
        bad = draw.uniform(10, 30, 40 - len(good))
        ends = median_interval(good), successes_per_hour(good, bad, timeout=30)
        covered += [low <= true <= high for true, (low, high) in zip((10, hourly), ends, strict=True)]
    assert (covered / 400 > 0.93).all()
    assert median_interval(range(1, 11)) == (2, 9)


def test_the_chances_of_a_timed_pair_match_a_simulation():
    draw = np.random.default_rng(2)
    a, b = (
        np.where(draw.random(200_000) < p, draw.lognormal(np.log(s), 0.2, 200_000), 1e9)
        for p, s in ((0.9, 10), (0.8, 8))
    )
    assert time_chances(0.9, 0.8, 10, 8, tolerance=1) == pytest.approx(
        ((a + 1 < b).mean(), (b + 1 < a).mean()), abs=0.005
    )
