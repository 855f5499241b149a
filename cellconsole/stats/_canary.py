"""The canary's rule: the stop rule, one-sided, with a biased coin."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellconsole.stats._checks import share, whole


class SequentialCanary:
    """Watch a candidate that is given each job with chance `fraction`, and fire if it does worse.

    If the policy makes no difference, each bad job is the candidate's with chance `fraction`, whatever
    the drift. The rule then fires with chance at most `alpha` in `max_jobs` jobs.

    >>> canary = SequentialCanary(max_jobs=100, fraction=0.1)
    >>> [canary.update(candidate=True, bad=True) for _ in range(3)]
    [False, False, True]
    """

    def __init__(self, max_jobs: int, fraction: float, alpha: float = 0.05) -> None:
        self._max_jobs = whole("max_jobs", max_jobs, least=1)
        self._fraction, self._alpha = share("fraction", fraction), share("alpha", alpha)
        # The chances that 0, 1, ... bad jobs are an equal candidate's, over the paths that have not fired.
        self._mass: NDArray[np.float64] = np.ones(1)
        self._spent = 0.0
        self._jobs = self._blamed = 0
        self._fired_at: int | None = None

    @property
    def jobs(self) -> int:
        """The jobs taken in, up to the firing."""
        return self._jobs

    @property
    def fired_at(self) -> int | None:
        """The number of jobs at which the rule fired, if it has."""
        return self._fired_at

    def update(self, candidate: bool, bad: bool) -> bool:
        """Take in one job, and say whether the rule has fired. Jobs past that or the last change nothing."""
        if self._fired_at is None and self._jobs < self._max_jobs:
            self._blamed += bool(bad and candidate)
            if self._blamed >= self._look(bool(bad)):
                self._fired_at = self._jobs
        return self._fired_at is not None

    def _look(self, bad: bool) -> int:
        """Remove the largest upper tail that the unspent alpha affords, and give the least count in it."""
        self._jobs += 1
        if bad:
            self._mass = _toss(self._mass, self._fraction)
        unspent = self._alpha * self._jobs / self._max_jobs - self._spent
        if self._mass[-1] <= unspent:
            tails = self._mass[:0:-1].cumsum()
            if removed := int(tails.searchsorted(unspent, side="right")):
                self._spent += float(tails[removed - 1])
                self._mass = self._mass[:-removed]
        return len(self._mass)


class CanaryForecast(NamedTuple):
    """The chance that the rule fires, and the mean number of jobs that the candidate is given."""

    fires: float
    candidate_jobs: float


def canary_forecast(
    incumbent: float, candidate: float, max_jobs: int, fraction: float, alpha: float = 0.05
) -> CanaryForecast:
    """What the rule does where these shares of each policy's jobs are good.

    It is exact given which jobs are bad, and averaged over a fixed sample of such patterns.
    """
    fraction, max_jobs = share("fraction", fraction), whole("max_jobs", max_jobs, least=1)
    own = fraction * (1 - share("candidate", candidate, ends=True))
    either = own + (1 - fraction) * (1 - share("incumbent", incumbent, ends=True))
    patterns = np.random.default_rng(0).random((min(max(60_000 // max_jobs, 3), 2000), max_jobs)) < either
    fires = jobs = 0.0
    for pattern in patterns.tolist():
        rule, mass, alive = SequentialCanary(max_jobs, fraction, alpha), np.ones(1), 1.0
        for bad in pattern:
            jobs += alive
            limit = rule._look(bad)
            if bad:
                mass = _toss(mass, own / either)
            if limit < len(mass):
                mass = mass[:limit]
                alive = float(mass.sum())
        fires += 1 - alive
    return CanaryForecast(max(fires, 0.0) / len(patterns), fraction * jobs / len(patterns))


def _toss(mass: NDArray[np.float64], chance: float) -> NDArray[np.float64]:
    after = np.zeros(len(mass) + 1)
    after[1:] = mass * chance
    after[:-1] += mass * (1 - chance)
    return after
