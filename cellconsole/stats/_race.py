"""Picking the best of many policies within one budget of trials. The pick claims no significance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellconsole.stats._checks import share, whole

# A policy may trail by this many standard deviations when two are in, and by fewer when more are: in a
# large field, a trial spent on a straggler is taken from many that could still win.
_DEVIATIONS, _CROWDING = 2.15, 0.15


def _allowed_deficit(
    field: ArrayLike, blocks: int, total: ArrayLike, squares: ArrayLike, trials_left: ArrayLike
) -> NDArray[np.float64]:
    """How far a policy may trail the leader and stay. `total` and `squares` sum the field's scores."""
    field = np.asarray(field)
    mean, mean_square = (np.add(summed, 1) / (field * blocks + 2) for summed in (total, squares))
    to_come = np.maximum(trials_left, 0) / field
    spread = np.sqrt(2 * (mean_square - mean**2) * blocks * to_come / (blocks + to_come))
    return np.asarray(np.maximum(1, _DEVIATIONS * (2 / field) ** _CROWDING * spread))


def _checked_budget(policies: int, max_trials: int) -> int:
    """Two blocks are the least in which a policy can leave."""
    return whole("max_trials", max_trials, 2 * whole("policies", policies, 2))


class Race:
    """Runs blocks of all the policies that are still in, and lets go of those that trail too far.

    Policies are numbered from 0. A tie for the pick goes to whichever comes first in `tie_order`, which
    should be random, and by default is their own order.
    """

    def __init__(self, policies: int, max_trials: int, tie_order: Sequence[int] | None = None) -> None:
        self.max_trials = _checked_budget(policies, max_trials)
        self.tie_order = list(range(policies) if tie_order is None else tie_order)
        if sorted(self.tie_order) != list(range(policies)):
            raise ValueError(f"tie_order must list each of the {policies} policies once, not {tie_order!r}")
        self.blocks = 0
        self.trials = [0] * policies  # By policy, as is the next.
        self.scores = [0.0] * policies
        self.still_in = list(range(policies))  # At the end, those among which the pick was made.
        self._squares = [0.0] * policies

    @property
    def trials_left(self) -> int:
        return max(self.max_trials - sum(self.trials), 0)

    @property
    def running(self) -> list[int]:
        """The policies of the next block. Empty once the race has ended."""
        return list(self.still_in) if 1 < len(self.still_in) <= self.trials_left else []

    @property
    def ranking(self) -> list[int]:
        """Every policy, best first: those still in, then the others by how long they stayed."""
        return sorted(
            self.tie_order,
            key=lambda policy: (policy not in self.still_in, -self.trials[policy], -self.scores[policy]),
        )

    @property
    def pick(self) -> int | None:
        """None while the race runs, and if every policy was disqualified."""
        return self.ranking[0] if self.still_in and not self.running else None

    def update(self, scores: Mapping[int, float], disqualified: Collection[int] = ()) -> None:
        """Take one block: for each policy that is in, whether it succeeded, or partial credit from 0 to 1.

        The `disqualified` leave after it whatever they scored, and no other leaves for trailing them.
        """
        if not self.running:
            raise ValueError("the race has ended")
        if sorted(scores) != self.still_in:
            raise ValueError(f"a block needs a score for each of {self.still_in}, not for {list(scores)}")
        credits = {policy: share("a score", score, ends=True) for policy, score in scores.items()}
        self.blocks += 1
        for policy, credit in credits.items():
            self.trials[policy] += 1
            # Rounded, so that equal sums of thirds tie in whatever order they came.
            self.scores[policy] = round(self.scores[policy] + credit, 12)
            self._squares[policy] += credit**2
        field = [policy for policy in self.still_in if policy not in disqualified]
        if field:
            own, squares = [self.scores[policy] for policy in field], sum(self._squares[p] for p in field)
            allowed = _allowed_deficit(len(field), self.blocks, sum(own), squares, self.trials_left)
            field = [policy for policy in field if max(own) - self.scores[policy] <= allowed + 1e-9]
        self.still_in = field

    def keep_only(self, policies: Collection[int]) -> None:
        """Go on with just these, whatever the rule said. Each must have run in every block so far."""
        for policy in policies:
            if policy not in self.tie_order or self.trials[policy] < self.blocks:
                raise ValueError(f"policy {policy!r} has not run in every block")
        self.still_in = sorted(set(policies))


@dataclass(frozen=True)
class SimulatedRaces:
    """The pick of each simulated race, and the trials that it took."""

    picks: NDArray[np.intp]
    trials: NDArray[np.intp]


def simulate_races(rates: ArrayLike, max_trials: int, seed: int = 0) -> SimulatedRaces:
    """Run many races at once. `rates` has a row for each race, of each policy's true success rate."""
    truth, draw = np.asarray(rates, float), np.random.default_rng(seed)
    if truth.ndim != 2 or not ((truth >= 0) & (truth <= 1)).all():
        raise ValueError("rates must be a table of numbers between 0 and 1, with a row for each race")
    max_trials = _checked_budget(truth.shape[1], max_trials)
    scores, still_in = np.zeros(truth.shape), np.ones(truth.shape, bool)
    trials, going, blocks = np.zeros(len(truth), np.intp), np.arange(len(truth)), 0
    while len(going):
        field, blocks = still_in[going], blocks + 1
        scores[going] = own = (scores[going] + (draw.random(field.shape) < truth[going])) * field
        trials[going] += field.sum(1)
        total, left = own.sum(1), max_trials - trials[going]
        allowed = _allowed_deficit(field.sum(1), blocks, total, total, left)
        still_in[going] = field = field & (own.max(1, keepdims=True) - own <= allowed[:, None] + 1e-9)
        going = going[(field.sum(1) > 1) & (field.sum(1) <= left)]
    return SimulatedRaces(np.where(still_in, scores + draw.random(truth.shape) / 2, -1).argmax(1), trials)
