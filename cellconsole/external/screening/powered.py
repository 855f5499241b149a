"""A prediction-powered interval for a real success rate.

The estimate is PPI++ (Angelopoulos, Duchi and Zrnic, 2023). Its normal interval fails at the sizes of a robot
evaluation, so the ends are Clopper-Pearson's at the effective number of trials (Korn and Graubard, 1998).
"""

from dataclasses import dataclass
from math import floor, sqrt

import numpy as np
import scipy  # It loads `special` on first use, so a refusal does not wait for that.
from numpy.typing import ArrayLike

from cellconsole.stats import Interval, newcombe_paired
from cellconsole.study.shapes import Rate, rate

_Z = 1.959963984540054
_UNLIKE = 2.576  # Two samples of one simulator differ by more standard errors than this once in 100.


@dataclass(frozen=True, kw_only=True)
class Powered:
    name: str
    real: Rate
    rollouts: int  # Those that are paired with no real trial.
    estimate: float
    interval: Interval
    weight: float  # Of the simulator: 0 ignores it.
    bias: float  # Simulated less real, in the pairs.
    bias_interval: Interval
    trials_saved: int
    alike: bool  # False if the paired and the further rollouts seem to come from different start states.


def powered(
    name: str, real: ArrayLike, paired: ArrayLike, further: ArrayLike, repeats: ArrayLike | None = None
) -> Powered:
    """`real` holds 0 or 1, `paired` the simulator's score for each, and `further` its other scores.

    `repeats` says how often each of those came, if not once.
    """
    truth, twins, others = (np.asarray(each, float) for each in (real, paired, further))
    times = np.ones(len(others)) if repeats is None else np.asarray(repeats, float)
    estimate, interval, weight = estimate_rate(truth, twins, others, times)
    successes, trials = int(truth.sum()), len(truth)
    variance = np.cov(np.append(twins, others), aweights=np.append(np.ones(trials), times), bias=True)
    error = sqrt(variance * (1 / trials + 1 / times.sum()))
    alike = bool(abs(np.average(others, weights=times) - twins.mean()) <= _UNLIKE * error + 1e-9)
    as_narrow = _trials_for(interval.high - interval.low, estimate, successes / trials)
    return Powered(
        name=name,
        real=rate(name, successes, trials),
        rollouts=int(times.sum()),
        estimate=estimate,
        interval=interval,
        weight=weight,
        bias=float((twins - truth).mean()),
        bias_interval=_bias_interval(truth, twins),
        trials_saved=max(as_narrow - trials, 0) if weight and alike else 0,
        alike=alike,
    )


def estimate_rate(
    truth: np.ndarray, twins: np.ndarray, others: np.ndarray, repeats: np.ndarray | None = None
) -> tuple[float, Interval, float]:
    """The real rate, its 95% interval, and the weight that the simulator was given."""
    weight, effective = _weigh(truth, twins, others, len(others) if repeats is None else repeats.sum())
    shift = np.average(others, weights=repeats) - twins.mean()
    estimate = float(min(max(truth.mean() + weight * shift, 0), 1))
    return estimate, _clopper_pearson(estimate * effective, effective), weight


def _weigh(truth: np.ndarray, twins: np.ndarray, others: np.ndarray, rollouts: float) -> tuple[float, float]:
    """The simulator's weight, and the number of real trials that the whole is worth."""
    trials, least, most = len(truth), min(twins.min(), others.min()), max(twins.max(), others.max())
    if most - least < 1e-9:
        return 0.0, trials
    # One made-up pair in each corner: twenty pairs that all agree do not show that all pairs would.
    pairs = np.concatenate([[truth, twins], [[0, 0, 1, 1], [least, most, least, most]]], axis=1)
    pairs -= pairs.mean(axis=1, keepdims=True)
    spread = pairs @ pairs.T / (trials + 4)
    noise = spread[1, 1] * (1 + trials / rollouts)
    weight = float(min(max(spread[0, 1] / noise, 0), 1))
    left = 1 - (2 * weight * spread[0, 1] - weight**2 * noise) / spread[0, 0]
    effective = float((trials - 1) / left)  # Fitting the weight costs one trial.
    return (weight, effective) if effective > trials else (0.0, trials)


def _clopper_pearson(successes: float, trials: float) -> Interval:
    failures = trials - successes
    return Interval(
        float(scipy.special.betaincinv(successes, failures + 1, 0.025)) if successes > 1e-9 else 0.0,
        float(scipy.special.betaincinv(successes + 1, failures, 0.975)) if failures > 1e-9 else 1.0,
    )


def _trials_for(width: float, *rates: float) -> int:
    """The real trials at which Wilson's interval is this wide, at whichever rate needs fewer."""
    variance = min(each * (1 - each) for each in rates)
    slack = 2 * variance - width**2
    return floor(_Z**2 * (slack + sqrt(slack**2 + width**2 * (1 - width**2))) / width**2)


def _bias_interval(truth: np.ndarray, twins: np.ndarray) -> Interval:
    if np.isin(twins, (0, 1)).all():
        neither, only_real, only_twin, both = np.bincount(
            (2 * twins + truth).astype(int), minlength=4
        ).tolist()
        return newcombe_paired(both, only_twin, only_real, neither)
    gaps = np.append(twins - truth, [-1, 1])  # Made up, for the same reason as the corners.
    reach = scipy.special.stdtrit(len(truth), 0.975) * gaps.std(ddof=1) / sqrt(len(truth))
    middle = (twins - truth).mean()
    return Interval(float(max(middle - reach, -1)), float(min(middle + reach, 1)))
