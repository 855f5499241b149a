"""The chances and sizes that planning needs, as plain functions of numbers."""

from math import ceil, floor, sqrt
from statistics import NormalDist

import numpy as np

from cellconsole.stats import fixed_trials_per_policy, forecast

WANTED_POWER = 0.8


def at_least(successes: int, trials: int, rate: float) -> float:
    """The chance of at least that many successes in `trials`, at this true rate."""
    from scipy.special import betainc

    if successes <= 0 or successes > trials:
        return float(successes <= 0)
    return float(betainc(successes, trials - successes + 1, rate))


def rate_for(successes: int, trials: int, chance: float) -> float:
    """The true rate at which `at_least` is `chance`."""
    from scipy.special import betaincinv

    return float(betaincinv(successes, trials - successes + 1, chance))


def worse_ties_or_wins(worse: float, better: float, trials: int) -> float:
    """The chance that the worse policy gets as many successes as the better, in `trials` each."""
    from scipy.special import betainc

    counts = np.arange(1, trials + 1)
    worse_reaches, better_reaches = (
        np.append(1.0, betainc(counts, trials - counts + 1, rate)) for rate in (worse, better)
    )
    return float(-np.diff(better_reaches, append=0.0) @ worse_reaches)


def interval_width(rate: float, trials: int) -> float:
    """The width of the 95% Wilson interval, if exactly this rate were observed."""
    z = NormalDist().inv_cdf(0.975)
    return 2 * z * sqrt(trials * rate * (1 - rate) + z * z / 4) / (trials + z * z)


def trials_for_width(rate: float, width: float) -> int:
    trials = 1
    while interval_width(rate, trials) > width:
        trials += 1
    return trials


def exceeds_limit(clips: int, limit: float, disagreement: float) -> float:
    """The chance that graders differ on more than the share `limit` of a sample of clips."""
    # Rounded, so that 0.29 of 100 allows 29 and not 28.
    return at_least(floor(round(limit * clips, 9)) + 1, clips, disagreement)


def budget_for_power(
    rates: tuple[float, ...],
    alpha: float,
    *,
    futility: bool,
    correlation: float,
    look_every: int,
    step: int,
    most: int,
) -> int | None:
    """A budget of pairs that gives just over the wanted power. None if it would exceed `most`.

    It is a multiple of `step`. `rates` are the worse, then the better. Each try costs a forecast, so this
    starts from the textbook size and settles for a near miss of the smallest budget.
    """
    fixed = fixed_trials_per_policy(rates[0], rates[1], alpha, WANTED_POWER)
    if fixed is None:
        return None
    most = most // step * step
    guess = 1.2 * fixed * (1 - correlation / 2)
    powers: dict[int, float] = {}
    while (pairs := min(ceil(guess / step) * step, most)) not in powers:
        power = powers[pairs] = forecast(
            rates[0], rates[1], pairs, alpha, futility, correlation=correlation, look_every=look_every
        ).second_better
        if 0 <= power - WANTED_POWER <= 0.02 or (len(powers) >= 5 and max(powers.values()) >= WANTED_POWER):
            break
        guess = _next_guess(powers, alpha)
    return min((pairs for pairs, power in powers.items() if power >= WANTED_POWER), default=None)


def _next_guess(powers: dict[int, float], alpha: float) -> float:
    aim, quantile = WANTED_POWER + 0.01, NormalDist().inv_cdf
    short = max((pairs for pairs, power in powers.items() if power < WANTED_POWER), default=0)
    enough = min((pairs for pairs, power in powers.items() if power >= WANTED_POWER), default=0)
    if short and enough:
        return short + (enough - short) * min((aim - powers[short]) / (powers[enough] - powers[short]), 1)
    # The distance that the lead travels, in standard deviations, grows with the root of the pairs.
    pairs, boundary = short or enough, -1.1 * quantile(alpha / 2)
    reached = boundary + quantile(min(max(powers[pairs], 0.4), 0.99))
    return pairs * ((boundary + quantile(aim)) / reached) ** 2
