"""Of many policies, which are analysed and which pairs are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers.labels import Labels
from cellconsole.external.readers.trials import Trials
from cellconsole.stats import wilson
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold

MOST_ANALYSED = 1_000
MOST_IN_ALL_PAIRS = 20


@dataclass(frozen=True)
class ComparedPairs:
    pairs: list[tuple[int, int]]
    shares: int  # Of alpha. The results choose the leader and the shortlist, so every possible pair has one.
    leader: str | None = None


def chosen(trials: Trials, only: Sequence[str]) -> Trials:
    if not only:
        return trials
    return trials.take(np.isin(trials.policy.codes, [place(trials, name) for name in only]))


def place(trials: Trials, name: str) -> int:
    names = [fold(each) for each in trials.policy.names]
    if fold(name) not in names:
        raise InputError(f"No policy is called {name!r}. Choose from {', '.join(trials.policy.names[:30])}.")
    return names.index(fold(name))


def shortlist(trials: Trials, baseline: str | None) -> Trials:
    """Many policies are put in order: the baseline, and then the best first. Too many lose the last."""
    names = trials.policy.names
    if len(names) <= MOST_IN_ALL_PAIRS:
        return trials
    order = _best_first(trials)
    if baseline is not None:
        first = place(trials, baseline)
        order = np.append(first, order[order != first])
    codes = np.argsort(order).astype(np.int32)[trials.policy.codes]
    kept = codes < MOST_ANALYSED
    policy = Labels([names[at] for at in order[:MOST_ANALYSED].tolist()], codes[kept])
    return replace(trials.take(kept), policy=policy)


def contests(trials: Trials, baseline: str | None, found: int) -> ComparedPairs:
    """Among a shortlist, which was made from `found` policies."""
    policies = range(len(trials.policy.names))
    if baseline is not None:
        first = place(trials, baseline)
        return ComparedPairs([(first, other) for other in policies if other != first], found - 1)
    if found <= MOST_IN_ALL_PAIRS:
        return ComparedPairs(list(combinations(policies, 2)), comb(found, 2))
    return ComparedPairs([(0, other) for other in policies[1:]], comb(found, 2), trials.policy.names[0])


def _best_first(trials: Trials) -> NDArray[np.intp]:
    """By Wilson's lower bound, so that 1 of 1 does not lead 95 of 100. Partial credit breaks ties."""
    codes = trials.policy.codes
    judged = trials if trials.preferred is None else replace(trials, score=trials.preferred)
    won, lost = judged.tally(codes, len(trials.policy.names))
    tallies, which = np.unique(won + 1j * lost, return_inverse=True)
    bounds = np.array([wilson(int(each.real), int(each.real) + int(each.imag)).low for each in tallies])
    credit = np.bincount(codes, judged.score * trials.repeats) / (won + lost)
    return np.lexsort((-credit, -bounds[which]))
