"""Exact tests at a fixed number of trials."""

from math import ceil, comb, erfc, floor, sqrt

import numpy as np

from cellconsole.stats._checks import tally, whole

# Up to this many pairs, whole numbers take milliseconds, and spare a console the import of scipy.
_BY_COUNTING = 20_000
_NORMAL_SPREAD = 10_000  # The standard deviation of a cell, from which there are too many tables to sum.


def mcnemar_exact(only_a: int, only_b: int) -> float:
    """The two-sided p-value of the exact McNemar test, from the pairs that each policy won."""
    fewer, more = sorted((whole("only_a", only_a), whole("only_b", only_b)))
    if more - fewer <= 1:
        return 1.0
    if (pairs := fewer + more) <= _BY_COUNTING:
        ways = tail = comb(pairs, fewer)
        while ways > tail >> 80:
            ways, fewer = ways * fewer // (pairs - fewer + 1), fewer - 1
            tail += ways
        return tail / (1 << pairs - 1)
    from scipy.special import betainc

    return min(2 * float(betainc(more, fewer + 1, 0.5)), 1.0)


def fisher_exact(successes_a: int, trials_a: int, successes_b: int, trials_b: int) -> float:
    """The two-sided p-value of Fisher's exact test: the chance of a table no likelier than this one.

    With over a billion or so trials, its normal limit stands in.
    """
    successes_a, trials_a = tally(successes_a, trials_a)
    successes_b, trials_b = tally(successes_b, trials_b)
    total, trials = successes_a + successes_b, trials_a + trials_b
    if not (trials_a and trials_b):
        return 1.0
    spread = sqrt(trials_a * trials_b * total * (trials - total) / (trials**2 * (trials - 1)))
    excess = (successes_a * trials - total * trials_a) / trials
    if spread > _NORMAL_SPREAD:
        return min(erfc((abs(excess) - 0.5) / spread / sqrt(2)), 1.0)
    # The tables, by the successes that each moves from b to a. Those further out round to no chance at all.
    failures_a, failures_b, reach = trials_a - successes_a, trials_b - successes_b, 40 * spread + 500
    if abs(excess) > reach:
        return 0.0
    fewest = max(-successes_a, -failures_b, floor(-excess - reach))
    moved = np.arange(fewest, min(failures_a, successes_b, ceil(reach - excess)), dtype=np.float64)
    ratios = (
        (failures_a - moved) * (successes_b - moved) / (successes_a + moved + 1) / (failures_b + moved + 1)
    )
    log_weight = np.append(0, np.log(ratios).cumsum())
    weight = np.exp(log_weight - log_weight.max())
    # Tables that are equally likely must count, though rounding may tell them apart.
    no_likelier = log_weight <= log_weight[-fewest] + 1e-7
    return min(float(weight[no_likelier].sum() / weight.sum()), 1.0)
