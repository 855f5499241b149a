"""A pass rule that may pass early: an exact binomial test, with the error it leaves spent on the way."""

from collections.abc import Sequence
from decimal import MIN_EMIN, Context, Decimal, localcontext
from enum import StrEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellconsole.stats._acceptance import successes_needed
from cellconsole.stats._checks import Sided, outcome, share, whole
from cellconsole.stats._forecast import PassForecast
from cellconsole.stats._intervals import normal_quantile


class AcceptanceDecision(StrEnum):
    """What the early pass rule says. `FAIL` means that the threshold was not shown, not that it is missed."""

    CONTINUE = "continue"
    PASS = "pass"
    FAIL = "fail"


class SequentialAcceptance:
    """Show, trial by trial, that a success rate is above `threshold`, and pass as soon as it is shown.

    With independent trials, a policy at or under the threshold passes with chance at most
    `(1 - confidence) / 2`, or `1 - confidence` with `sided="one"`. It fails once it can no longer pass:
    from the start, if even `max_trials` successes would be too few. The count needed at the last trial is
    the exact binomial one, which can differ from Wilson's.

    >>> SequentialAcceptance(max_trials=50, threshold=0.80).passes_at
    (24, 34, 41, 46, 50)
    """

    def __init__(
        self, max_trials: int, threshold: float, confidence: float = 0.95, sided: Sided = "two"
    ) -> None:
        normal_quantile(confidence, sided)  # It checks both.
        error = (1 - float(confidence)) / (2 if sided == "two" else 1)
        max_trials, threshold = whole("max_trials", max_trials, least=1), share("threshold", threshold)
        self._passes_at = _passing_trials(max_trials, threshold, error)
        self._trials = self._failures = 0

    @property
    def passes_at(self) -> tuple[int, ...]:
        """The trial at which a policy passes with 0, 1, ... failures. One more failure than that fails."""
        return self._passes_at

    @property
    def trials(self) -> int:
        """The trials taken in, up to the stop."""
        return self._trials

    @property
    def failures(self) -> int:
        """The failures among them."""
        return self._failures

    @property
    def successes_needed(self) -> int | None:
        """The further successes in a row that would pass. It is 0 after a pass, and None after a fail."""
        if self._failures >= len(self._passes_at):
            return None
        return self._passes_at[self._failures] - self._trials

    @property
    def decision(self) -> AcceptanceDecision:
        """The latest decision."""
        if self.successes_needed is None:
            return AcceptanceDecision.FAIL
        return AcceptanceDecision.CONTINUE if self.successes_needed else AcceptanceDecision.PASS

    @property
    def stopped_at(self) -> int | None:
        """The number of trials at which the policy passed, if it has."""
        return self._trials if self.decision is AcceptanceDecision.PASS else None

    def update(self, success: Any) -> AcceptanceDecision:
        """Take in one trial. After a stop, further trials change nothing."""
        failed = not outcome("success", success)
        if self.decision is AcceptanceDecision.CONTINUE:
            self._trials += 1
            self._failures += failed
        return self.decision


def acceptance_forecast(
    rate: float,
    max_trials: int,
    threshold: float,
    confidence: float = 0.95,
    sided: Sided = "two",
    *,
    early: bool = True,
) -> PassForecast:
    """How a policy with this true success rate fares, exactly.

    `early` is for `SequentialAcceptance`. Without it, the Wilson bound decides at the full count. Either
    rule stops once the policy can no longer pass.
    """
    rate, max_trials = share("rate", rate, ends=True), whole("max_trials", max_trials, least=1)
    passes_at: Sequence[int] = ()
    if early:
        passes_at = SequentialAcceptance(max_trials, threshold, confidence, sided).passes_at
    elif (needed := successes_needed(max_trials, threshold, confidence, sided)) is not None:
        passes_at = [max_trials] * (max_trials - needed + 1)
    mass, passed, passes, used = 1.0 * (np.arange(len(passes_at)) == 0), 0, 0.0, 0.0
    for trial in range(1, max_trials + 1):
        used += float(mass.sum())
        mass = _after_a_trial(mass, rate)
        while len(mass) and passes_at[passed] == trial:
            passes, mass, passed = passes + float(mass[0]), mass[1:], passed + 1
    return PassForecast(min(passes, 1.0), min(used, float(max_trials)))


@lru_cache(maxsize=64)
def _passing_trials(max_trials: int, threshold: float, error: float) -> tuple[int, ...]:
    """For each count of failures, the first trial at which the error allowed so far affords a pass.

    A pass costs only the chance of the paths that would have gone on to fail. Decimals give the binomial
    chances, since they do not underflow and are the same on every platform.
    """
    with localcontext(Context(prec=60, Emin=MIN_EMIN)):
        good = Decimal(threshold)
        bad = 1 - good
        # The chances of just `spare` failures, and of at most that many, in the `left` trials to come.
        left, spare = max_trials, 0
        just = at_most = good**left
        if at_most > error:
            return ()
        while at_most + (one_more := just * (left - spare) / (spare + 1) * bad / good) <= error:
            just, at_most, spare = one_more, at_most + one_more, spare + 1
        unused, spent = error - float(at_most), 0.0
        mass, found = 1.0 * (np.arange(spare + 1) == 0), []
        for trial in range(1, max_trials + 1):
            mass = _after_a_trial(mass, threshold)
            just *= (left - spare) / (left * good)
            at_most += just * bad
            left -= 1
            while spent + (cost := float(mass[0]) * float(1 - at_most)) <= unused * trial / max_trials or (
                spare >= left
            ):
                found.append(trial)
                if not spare:
                    return tuple(found)
                spent, mass = spent + cost, mass[1:]
                at_most -= just
                just *= spare * good / ((left - spare + 1) * bad)
                spare -= 1
    raise AssertionError("every count of failures that is allowed passes by the last trial")


def _after_a_trial(mass: NDArray[np.float64], rate: float) -> NDArray[np.float64]:
    """The chances of each count of failures. Paths with one failure too many drop out."""
    after = mass * rate
    after[1:] += mass[:-1] * (1 - rate)
    return after
