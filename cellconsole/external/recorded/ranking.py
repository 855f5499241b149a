"""A Bradley-Terry ranking from pairwise preferences, with Davidson's term for ties.

With a gap d between two strengths, the chances of win, tie and loss are as exp(d/2), exp(t) and exp(-d/2).
A wide normal prior keeps the estimates finite where a policy has never lost. Intervals come from the
curvature at the optimum.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax

from cellconsole.external.recorded.results import Ranked
from cellconsole.stats import Interval
from cellconsole.util.errors import InputError

PRIOR_SD = 3.0

Floats = NDArray[np.float64]


def rank(names: list[str], wins: Floats, ties: Floats, alpha: float) -> list[Ranked]:
    """`wins[i, j]` is how often i was preferred to j. `ties` is symmetric. The strongest comes first."""
    _require_connected(names, wins + wins.T + ties)
    strengths, covariance = _fit(wins, ties)
    variances = np.diag(covariance)
    reach = NormalDist().inv_cdf(0.975) * np.sqrt(variances)
    gap_errors = np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))
    # Bonferroni over every gap, so that the ranges of rank all hold at once.
    z = -NormalDist().inv_cdf(alpha / (len(names) * (len(names) - 1)))
    above = strengths[:, None] - strengths > z * gap_errors
    return [
        Ranked(
            name=names[at],
            strength=float(strengths[at]),
            interval=Interval(float(strengths[at] - reach[at]), float(strengths[at] + reach[at])),
            best_rank=1 + int(above[:, at].sum()),
            worst_rank=len(names) - int(above[at].sum()),
            wins=int(wins[at].sum()),
            ties=int(ties[at].sum()),
            losses=int(wins[:, at].sum()),
        )
        for at in np.argsort(-strengths.round(6), kind="stable").tolist()
    ]


def _require_connected(names: list[str], meetings: Floats) -> None:
    groups, group = connected_components(meetings > 0, directed=False)
    if groups > 1:
        other = names[int(np.argmax(group != group[0]))]
        raise InputError(
            f"No chain of comparisons joins {names[0]} to {other}, so one ranking cannot hold both. "
            "Compare them, or rank one group at a time with --only NAME."
        )


def _fit(wins: Floats, ties: Floats) -> tuple[Floats, Floats]:
    """Strengths that sum to zero, and their covariance."""
    size = len(wins)
    counts = np.stack([wins, ties, wins.T])
    met = counts.sum(axis=0)

    def log_chances(point: Floats) -> Floats:
        gap = point[:size, None] - point[:size]
        logs: Floats = log_softmax(np.stack([gap / 2, np.full_like(gap, point[size]), -gap / 2]), axis=0)
        return logs

    # Every meeting is in the matrices twice, once from each side.
    def loss(point: Floats) -> float:
        return float(-(counts * log_chances(point)).sum() / 2 + point @ point / (2 * PRIOR_SD**2))

    def slope(point: Floats) -> Floats:
        win, tie, lose = met * np.exp(log_chances(point)) - counts
        of_data: Floats = np.append((win - lose).sum(axis=1), tie.sum()) / 2
        return of_data + point / PRIOR_SD**2

    def curvature(point: Floats) -> Floats:
        win, tie, lose = np.exp(log_chances(point))
        weights = met * (win + lose - (win - lose) ** 2) / 4
        result = np.eye(size + 1) / PRIOR_SD**2
        result[:size, :size] += np.diag(weights.sum(axis=1)) - weights
        result[size, :size] = result[:size, size] = -(met * tie * (win - lose)).sum(axis=1) / 2
        result[size, size] += (met * tie * (1 - tie)).sum() / 2
        return result

    best = minimize(loss, np.zeros(size + 1), jac=slope, hess=curvature, method="trust-exact", tol=1e-8).x
    centring = np.eye(size) - 1 / size
    return centring @ best[:size], centring @ np.linalg.inv(curvature(best))[:size, :size] @ centring
