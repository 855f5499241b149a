"""Exact tests at a fixed number of trials."""

from math import comb

import numpy as np

from cellconsole.stats._checks import tally, whole

# Up to this many pairs, whole numbers take milliseconds, and spare a console the import of scipy.
_BY_COUNTING = 20_000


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
    """The two-sided p-value of Fisher's exact test: the chance of a table no likelier than this one."""
    from scipy.special import gammaln

    successes_a, trials_a = tally(successes_a, trials_a)
    successes_b, trials_b = tally(successes_b, trials_b)
    total = successes_a + successes_b
    fewest = max(total - trials_b, 0)
    a = np.arange(fewest, min(total, trials_a) + 1)
    log_weight = -sum(gammaln(entry + 1.0) for entry in (a, trials_a - a, total - a, trials_b - total + a))
    log_weight = np.asarray(log_weight) - np.max(log_weight)
    weight = np.exp(log_weight)
    # Tables that are equally likely must count, though rounding may tell them apart.
    no_likelier = log_weight <= log_weight[successes_a - fewest] + 1e-7
    return min(float(weight[no_likelier].sum() / weight.sum()), 1.0)
