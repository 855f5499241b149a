"""What the no-worse rule can show, and what it costs, before any trial is run."""

from math import ceil, sqrt
from statistics import NormalDist

import numpy as np

from cellconsole.stats._checks import share, whole
from cellconsole.stats._forecast import PassForecast, only_one_succeeds
from cellconsole.stats._intervals import normal_quantile
from cellconsole.stats._no_worse import BettingRule, NoWorseFutility, checked_margin
from cellconsole.stats._no_worse_boundary import MOST_EXACT_PAIRS, ExactRule, tango

_NO_CHANCE = 1e-13
_RUNS = 2000


def no_worse_forecast(
    baseline: float,
    candidate: float,
    max_pairs: int,
    margin: float,
    alpha: float = 0.05,
    futility: bool = True,
    *,
    correlation: float = 0.0,
    look_every: int = 1,
) -> PassForecast:
    """How `SequentialNoWorse` fares on two policies with these true success rates.

    `correlation` and `look_every` are as in `forecast`. The result is exact where the rule is. For the
    betting rule it comes from 2,000 seeded runs, so the chance is good to about 0.02.
    """
    loss, win = _loss_and_win(baseline, candidate, correlation)
    max_pairs, look_every = whole("max_pairs", max_pairs, least=1), whole("look_every", look_every, least=1)
    design = (max_pairs, checked_margin(margin), share("alpha", alpha))
    give_up = NoWorseFutility(*design) if futility else None
    if max_pairs <= MOST_EXACT_PAIRS:
        return _computed(ExactRule(*design), give_up, loss, win, max_pairs, look_every)
    return _simulated(BettingRule(*design), give_up, loss, win, max_pairs, look_every)


def no_worse_budget(
    baseline: float,
    candidate: float,
    margin: float,
    alpha: float = 0.05,
    power: float = 0.8,
    *,
    correlation: float = 0.0,
    fixed: bool = False,
) -> int | None:
    """About how large `max_pairs` must be for the candidate to pass with chance `power`.

    None if the candidate is worse by the margin or more. `fixed` is for one look, at the last pair.
    This is a normal approximation, fitted to `no_worse_forecast`: show it as approximate.
    """
    loss, win = _loss_and_win(baseline, candidate, correlation)
    margin, alpha = checked_margin(margin), share("alpha", alpha)
    z_alpha, z_power = normal_quantile(1 - alpha), NormalDist().inv_cdf(share("power", power))
    room = win - loss + margin
    if room < 1e-9:
        return None
    null_spread = sqrt(2 * tango(1, win, loss, margin)[1] + margin * (1 - margin))
    spread = sqrt(max(win + loss - (win - loss) ** 2, 0))

    def budget(stricter: float) -> int:
        """For a rule that acts as one look would, with its critical value higher by `stricter`."""
        return max(ceil((max((z_alpha + stricter) * null_spread + z_power * spread, 0) / room) ** 2), 1)

    if (pairs := budget(0.03 if fixed else 0.17)) <= MOST_EXACT_PAIRS:
        return pairs
    return max(budget(0.8 if fixed else 0.5), MOST_EXACT_PAIRS + 1)


def _loss_and_win(baseline: float, candidate: float, correlation: float) -> tuple[float, float]:
    rates = share("baseline", baseline, ends=True), share("candidate", candidate, ends=True)
    return only_one_succeeds(*rates, correlation)


def _computed(
    rule: ExactRule, futility: NoWorseFutility | None, loss: float, win: float, last: int, look_every: int
) -> PassForecast:
    """Carry the chance of each table that has not stopped, in a window around those that have any."""
    mass, fewest_losses, fewest_wins = np.ones((1, 1)), 0, 0
    passes = used = 0.0
    for pairs in range(1, last + 1):
        used += float(mass.sum())
        before, mass = mass, np.zeros((mass.shape[0] + 1, mass.shape[1] + 1))
        mass[:-1, :-1] = before * max(1 - loss - win, 0)
        mass[1:, :-1] += before * loss
        mass[:-1, 1:] += before * win
        if pairs % look_every and pairs < last:
            continue
        losses = fewest_losses + np.arange(mass.shape[0])[:, None]
        wins = fewest_wins + np.arange(mass.shape[1])
        passed = wins >= rule.look(pairs)[losses]
        passes += float(mass[passed].sum())
        mass[passed] = 0
        if futility:
            # The window's corner can hold tables with more wins and losses than pairs. They have no chance.
            mass[futility.hopeless(pairs, np.minimum(wins, pairs - losses), losses)] = 0
        rows, columns = (np.flatnonzero(mass.max(axis=axis) > _NO_CHANCE) for axis in (1, 0))
        if not len(rows):
            break
        mass = mass[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        fewest_losses, fewest_wins = fewest_losses + int(rows[0]), fewest_wins + int(columns[0])
    return PassForecast(min(passes, 1.0), min(used, float(last)))


def _simulated(
    rule: BettingRule, futility: NoWorseFutility | None, loss: float, win: float, last: int, look_every: int
) -> PassForecast:
    random = np.random.default_rng(0)
    wins, losses, running = np.zeros(_RUNS), np.zeros(_RUNS), np.ones(_RUNS, dtype=bool)
    passes = used = 0
    for pairs in range(1, last + 1):
        used += int(np.count_nonzero(running))
        draws = random.random(_RUNS)
        won, lost = 1.0 * (draws < win), 1.0 * (draws >= 1 - loss)
        rule.bet(pairs - 1, wins, losses, won - lost)
        wins, losses = wins + won, losses + lost
        if pairs % look_every and pairs < last:
            continue
        passed = running & rule.passes()
        passes += int(np.count_nonzero(passed))
        running &= ~passed
        if futility:
            running &= ~futility.hopeless(pairs, wins, losses)
        if not running.any():
            break
    return PassForecast(passes / _RUNS, used / _RUNS)
