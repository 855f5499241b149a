"""The canary's rule, by enumeration and against its reference figures."""

from itertools import product
from math import prod

import numpy as np
import pytest

from cellconsole.stats import SequentialCanary, canary_forecast


def run(jobs, fraction, alpha=0.05, max_jobs=None):
    rule = SequentialCanary(max_jobs or len(jobs), fraction, alpha)
    any(rule.update(candidate, bad) for candidate, bad in jobs)
    return rule


@pytest.mark.parametrize("fraction", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("pattern", ["xxxxxxxxxxx", "x..x.x.....xx..x.x..xxx", "..............xxxxxxxxx"])
def test_the_false_rollback_rate_is_at_most_alpha_whichever_jobs_are_bad(fraction, pattern):
    chance = 0
    for blamed in product([False, True], repeat=pattern.count("x")):
        owners = iter(blamed)
        if run([(job == "x" and next(owners), job == "x") for job in pattern], fraction).fired_at:
            chance += prod(fraction if each else 1 - fraction for each in blamed)
    assert 0.02 < chance <= 0.05


def test_the_reference_figures():
    assert canary_forecast(0.95, 0.95, 1000, 0.1).fires == pytest.approx(0.047, abs=0.002)
    fires, jobs = canary_forecast(0.95, 0.80, 1000, 0.1)
    assert (round(fires, 2), jobs) == (0.99, pytest.approx(33, abs=1.5))


@pytest.mark.parametrize("candidate", [0.95, 0.8])
def test_the_forecast_agrees_with_the_rule_run_on_random_jobs(candidate):
    draw, runs, fired, given = np.random.default_rng(1), 600, 0, 0
    for _ in range(runs):
        chosen = draw.random(400) < 0.1
        bad = draw.random(400) > np.where(chosen, candidate, 0.95)
        rule = run(list(zip(chosen.tolist(), bad.tolist(), strict=True)), 0.1)
        fired, given = fired + bool(rule.fired_at), given + chosen[: rule.jobs].sum()
    fires, jobs = canary_forecast(0.95, candidate, 400, 0.1)
    assert fired / runs == pytest.approx(fires, abs=3 * (fires * (1 - fires) / runs) ** 0.5 + 0.005)
    assert given / runs == pytest.approx(jobs, rel=0.06)


def test_a_candidate_that_does_better_is_never_rolled_back():
    assert run([(True, False), (False, True)] * 200, 0.1, alpha=0.5).fired_at is None


def test_jobs_past_the_last_spend_no_more_alpha():
    assert run([(False, False)] * 5 + [(True, True)] * 20, 0.1, max_jobs=5).fired_at is None


@pytest.mark.parametrize("arguments", [(0, 0.1), (10, 0), (10, 1), (10, 0.1, 0)])
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match="must be"):
        SequentialCanary(*arguments)
