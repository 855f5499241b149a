"""What a comparison can detect, and what it costs, before any trial is run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from cellconsole.stats._boundary import Futility, NullWalk
from cellconsole.stats._checks import share, whole
from cellconsole.stats._intervals import normal_quantile

# The more pairs have a winner, the less patterns of ties differ. So a fixed number of steps in all gives
# about the same precision, and takes about the same time, whatever the budget.
_STEPS_IN_ALL = 8_000

# Within a run of ties, stops are placed to one part in this many of the budget.
_GRID = 200

# Quantiles are read off this many sorted draws, which spares importing scipy.stats.
_DRAWS = 101


@dataclass(frozen=True)
class Forecast:
    """The chance of each winner, and the mean number of pairs used, with or without one."""

    first_better: float
    second_better: float
    mean_pairs: float


@dataclass(frozen=True)
class PassForecast:
    """The chance of passing, and the mean number of pairs or trials used, pass or not."""

    passes: float
    mean_used: float


def only_one_succeeds(rate_a: float, rate_b: float, correlation: float) -> tuple[float, float]:
    """The chances that only the first, and only the second, succeeds in a pair."""
    if not -1 <= correlation <= 1:
        raise ValueError(f"correlation must be between -1 and 1, not {correlation!r}")
    both = rate_a * rate_b + correlation * sqrt(rate_a * (1 - rate_a) * rate_b * (1 - rate_b))
    both = min(max(both, rate_a + rate_b - 1, 0), rate_a, rate_b)
    return rate_a - both, rate_b - both


def fixed_trials_per_policy(
    rate_a: float, rate_b: float, alpha: float = 0.05, power: float = 0.8
) -> int | None:
    """The textbook size of an unpaired, two-sided test that looks once. None for equal rates.

    It is the normal approximation with the pooled variance under the null, rounded up.
    """
    rate_a, rate_b = share("rate_a", rate_a, ends=True), share("rate_b", rate_b, ends=True)
    z_alpha, z_power = normal_quantile(1 - share("alpha", alpha)), NormalDist().inv_cdf(share("power", power))
    if rate_a == rate_b:
        return None
    pooled = (rate_a + rate_b) / 2
    reach = z_alpha * sqrt(2 * pooled * (1 - pooled))
    reach += z_power * sqrt(rate_a * (1 - rate_a) + rate_b * (1 - rate_b))
    return max(ceil((max(reach, 0) / (rate_a - rate_b)) ** 2), 1)


def forecast(
    rate_a: float,
    rate_b: float,
    max_pairs: int,
    alpha: float = 0.05,
    futility: bool = True,
    *,
    correlation: float = 0.0,
    look_every: int = 1,
    patterns: int | None = None,
) -> Forecast:
    """How `SequentialMcNemar` fares on two policies with these true success rates.

    `correlation` is Pearson's, between the two outcomes of a pair; it is limited to what the rates allow.
    `look_every` is the pairs in a round. At `max_pairs` it gives the exact McNemar test, run once.

    For each pattern of ties the result is computed, not simulated. It is averaged over a seeded sample of
    `patterns`, by default enough for chances to within about 0.01, or 0.03 where nearly every pair is a tie.
    """
    rate_a, rate_b = share("rate_a", rate_a, ends=True), share("rate_b", rate_b, ends=True)
    max_pairs, look_every = whole("max_pairs", max_pairs, least=1), whole("look_every", look_every, least=1)
    alpha = share("alpha", alpha)
    only_a, only_b = only_one_succeeds(rate_a, rate_b, correlation)
    discordant = only_a + only_b
    second_wins = only_b / discordant if discordant else 0.5
    if patterns is None:
        patterns = ceil(_STEPS_IN_ALL / (20 + min(max_pairs, 2 * discordant * max_pairs + _GRID)))
    patterns = whole("patterns", patterns, least=1)
    return _averaged(discordant, second_wins, max_pairs, alpha, futility, look_every, patterns)


@lru_cache(256)  # A plan asks for the same forecast in several of its tables.
def _averaged(
    discordant: float,
    second_wins: float,
    max_pairs: int,
    alpha: float,
    futility: bool,
    look_every: int,
    patterns: int,
) -> Forecast:
    """The mean of what `_follow` gives for so many patterns of ties."""
    # The patterns pass through the same few states.
    hopeless = cache(Futility(max_pairs, alpha).hopeless) if futility else None
    results = [
        _follow(pattern, second_wins, NullWalk(max_pairs, alpha), hopeless, look_every)
        for pattern in _tie_patterns(max_pairs, min(discordant, 1), patterns)
    ]
    first, second, pairs = (sum(column) / patterns for column in zip(*results, strict=True))
    return Forecast(min(first, 1.0), min(second, 1.0), min(pairs, float(max_pairs)))


def _tie_patterns(pairs: int, discordant: float, count: int) -> NDArray[np.bool_]:
    """Which pairs have a winner, one pattern to a row.

    How many do is what matters most. So that number is spread evenly over its distribution, then the
    number in the first half given the total, and so on (a Latin hypercube). Only places are left to chance.
    """
    random = np.random.default_rng(0)
    totals = np.sort(random.binomial(pairs, discordant, count * _DRAWS))[_DRAWS // 2 :: _DRAWS, None]
    ranks = ((np.arange(count) + 0.5) / count * _DRAWS).astype(int)
    stretches = []
    while pairs:
        half = pairs // 2 if pairs > 16 else 0
        draws = np.sort(random.hypergeometric(totals, pairs - totals, half, (count, _DRAWS)))
        earlier = draws[np.arange(count), random.permutation(ranks), None]
        stretches.append(random.permuted(np.arange(pairs - half) < totals - earlier, axis=1))
        pairs, totals = half, earlier
    return np.hstack(stretches[::-1])


def _looks(pattern: NDArray[np.bool_], look_every: int) -> list[tuple[int, int]]:
    """The pairs, and how many of them had a winner, at each look that can change the result."""
    pairs = np.arange(1, len(pattern) + 1)
    keep = pairs % look_every == 0
    if look_every == 1:
        # The last look of a run of ties removes all that the others would. Skipping them leaves time for
        # the many patterns that rare winners need.
        keep = pattern | np.roll(pattern, -1) | (pairs % ceil(len(pattern) / _GRID) == 0)
    keep[-1] = True
    return list(zip(pairs[keep].tolist(), pattern.cumsum()[keep].tolist(), strict=True))


def _follow(
    pattern: NDArray[np.bool_],
    second_wins: float,
    walk: NullWalk,
    hopeless: Callable[[int, int, int], bool] | None,
    look_every: int,
) -> tuple[float, float, float]:
    """Carry the true distribution of the lead beside the null one, and count what each look stops."""
    kernel = np.array([1 - second_wins, second_wins])
    mass, running = np.ones(1), 1.0
    first = second = mean_pairs = 0.0
    hopeful_from = counted = 0
    for pairs, discordant in _looks(pattern, look_every):
        mean_pairs += running * (pairs - counted)
        counted = pairs
        while walk.discordant < discordant:
            walk.step()
            mass = np.convolve(mass, kernel)
        if walk.look(pairs) is not None:
            cut = (len(mass) - len(walk.mass)) // 2
            first += float(mass[:cut].sum())
            second += float(mass[-cut:].sum())
            mass = mass[cut:-cut]
        if hopeless and pairs < len(pattern):
            # The limit moves little between looks, so the search starts from the last one.
            while hopeful_from and not hopeless(pairs, walk.discordant, hopeful_from - 1):
                hopeful_from -= 1
            while hopeful_from < len(mass) and hopeless(pairs, walk.discordant, hopeful_from):
                hopeful_from += 1
            spared = max((len(mass) + 1 - hopeful_from) // 2, 0)
            mass[spared : len(mass) - spared] = 0
        running = float(mass.sum())
        if running < 1e-9:
            return first, second, mean_pairs
    if look_every == 1 and (split := walk.split()):
        # Paths that end on one lead are equally likely, whatever the true rates.
        first += float(mass[0]) * split.share
        second += float(mass[-1]) * split.share
    return first, second, mean_pairs
