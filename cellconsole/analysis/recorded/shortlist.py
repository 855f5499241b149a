"""Of many policies, which are shown and which pairs are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from cellconsole.errors import InputError
from cellconsole.records.trials import Trials
from cellconsole.stats import wilson

MOST_SHOWN = 200
MOST_IN_ALL_PAIRS = 20


@dataclass(frozen=True)
class Contests:
    pairs: list[tuple[int, int]]
    shares: int  # Of alpha. The results choose the leader and the shortlist, so every possible pair has one.
    leader: str | None = None


def chosen(trials: Trials, only: Sequence[str]) -> Trials:
    if not only:
        return trials
    return trials.take(np.isin(trials.policy.codes, [place(trials, name) for name in only]))


def place(trials: Trials, name: str) -> int:
    names = [each.casefold() for each in trials.policy.names]
    if name.casefold() not in names:
        raise InputError(f"No policy is called {name!r}. Choose from {', '.join(trials.policy.names[:30])}.")
    return names.index(name.casefold())


def shortlist(trials: Trials, baseline: str | None) -> Trials:
    """The baseline and the best. For a ranking, those with the most preferences, whichever way they went."""
    if len(trials.policy.names) <= MOST_SHOWN:
        return trials
    if trials.preferred is None:
        order = _best_first(trials)
    else:
        order = np.argsort(-np.bincount(trials.policy.codes), kind="stable")
    if baseline is not None:
        first = place(trials, baseline)
        order = np.append(first, order[order != first])
    return trials.take(np.isin(trials.policy.codes, order[:MOST_SHOWN]))


def contests(trials: Trials, baseline: str | None, found: int) -> Contests:
    """`found` is the number of policies before the shortlist."""
    policies = range(len(trials.policy.names))
    if baseline is not None:
        first = place(trials, baseline)
        return Contests([(first, other) for other in policies if other != first], found - 1)
    if found <= MOST_IN_ALL_PAIRS:
        return Contests(list(combinations(policies, 2)), comb(found, 2))
    first = int(_best_first(trials)[0])
    pairs = [(first, other) for other in policies if other != first]
    return Contests(pairs, comb(found, 2), trials.policy.names[first])


def _best_first(trials: Trials) -> NDArray[np.intp]:
    """By Wilson's lower bound, so that 1 of 1 does not lead 95 of 100. Partial credit breaks ties."""
    codes = trials.policy.codes
    won, lost = trials.tally(codes, len(trials.policy.names))
    tallies, which = np.unique(won + 1j * lost, return_inverse=True)
    bounds = np.array([wilson(int(each.real), int(each.real) + int(each.imag)).low for each in tallies])
    credit = np.bincount(codes, trials.score * trials.repeats) / (won + lost)
    return np.lexsort((-credit, -bounds[which]))
