"""Rows that may only add up other rows, whatever they are called. Arithmetic alone drops none: it asks."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers.labels import Labels, Scores
from cellconsole.external.readers.sheet import Sheet
from cellconsole.util.tables.cells import fold

MOST_SEARCHED = 2_000  # Counts in a file. The search is quadratic.


class _Count(NamedTuple):
    row: int  # Its place in the table.
    policy: str
    scenario: tuple[str, ...]  # Its task and conditions; or, if the table has none, its turn in the policy.
    successes: int
    trials: int


def settle_sums(sheet: Sheet, rows: NDArray[np.intp], policy: Labels, won: Scores, ran: Scores) -> None:
    """Counts that add up the scenarios of their policy, or the policies of their scenario."""
    if len(rows) > MOST_SEARCHED:
        sheet.cautions.append(
            f"With over {MOST_SEARCHED:,} counts, subtotals were known only by their names."
        )
        return
    counts, sums = list(_listed(sheet, rows, policy, won, ran)), set[int]()
    for label, group in (("scenario", "policy"), ("policy", "scenario"))[: 1 + bool(sheet.layout.policy)]:
        peers = _by(counts, group)
        # The smallest first, so that a grand total meets no subtotal among its parts.
        for alike in sorted(_by(counts, label).values(), key=lambda alike: max(one.trials for one in alike)):
            if all(_adds_up(one, peers[getattr(one, group)], sums) for one in alike):
                sums.update(one.row for one in alike)
    sheet.settle(sorted(sums), "equal the sum of other rows")
    sheet.settle(_running_totals(sheet, counts), "may be running totals, which a later row includes")


def _running_totals(sheet: Sheet, counts: list[_Count]) -> list[int]:
    """All but the last rows of each policy and scenario, if each has three or more that only ever grow."""
    series = defaultdict(list)
    for one in counts:
        if sheet.kept[one.row]:
            series[one.policy, one.scenario if sheet.layout.task or sheet.layout.condition else ()].append(
                one
            )
    steps = [step for rows in series.values() for step in pairwise(rows)]
    grows = all(
        a.trials < b.trials and 0 <= b.successes - a.successes <= b.trials - a.trials for a, b in steps
    )
    return (
        sorted({a.row for a, _ in steps}) if grows and all(len(rows) > 2 for rows in series.values()) else []
    )


def settle_means(sheet: Sheet, rows: NDArray[np.intp], policy: Labels, scores: Scores) -> None:
    """A policy's only fraction, if it comes last and is the mean of the others as a sheet would round it."""
    partial = np.flatnonzero((scores > 0) & (scores < 1))
    if not len(partial):
        return
    codes, own = policy.codes, policy.codes[partial]
    last = np.zeros(len(policy.names), np.intp)
    np.maximum.at(last, codes, np.arange(len(codes)))
    mean = (np.bincount(codes, scores)[own] - scores[partial]) / np.maximum(np.bincount(codes)[own] - 1, 1)
    means = (np.bincount(own)[own] == 1) & (partial == last[own]) & (abs(mean - scores[partial]) < 0.006)
    sheet.settle(np.unique(rows[partial[means]]).tolist(), "equal the mean of other rows")


def _listed(
    sheet: Sheet, rows: NDArray[np.intp], policy: Labels, won: Scores, ran: Scores
) -> Iterator[_Count]:
    turns = Counter[str]()
    for at, row in enumerate(rows.tolist()):
        turns[name := fold(policy[at])] += 1
        scenario = tuple(
            fold(sheet.column[part][row]) for part in (*sheet.layout.task, *sheet.layout.condition)
        )
        yield _Count(row, name, scenario or (str(turns[name]),), int(won[at]), int(ran[at]))


def _by(counts: Sequence[_Count], field: str) -> dict[Hashable, list[_Count]]:
    groups = defaultdict(list)
    for one in counts:
        groups[getattr(one, field)].append(one)
    return groups


def _adds_up(total: _Count, peers: list[_Count], sums: set[int]) -> bool:
    """Whether a run of neighbours adds up to `total`: of all its peers, or those of one task or condition."""
    smaller = [one for one in peers if one.trials < total.trials and one.row not in sums]
    pools = [[one for one in smaller if one.scenario[at] == name] for at, name in enumerate(total.scenario)]
    for pool in (smaller, *pools):
        successes = trials = 0
        before = {(0, 0)}
        for one in pool:
            successes, trials = successes + one.successes, trials + one.trials
            before.add((successes, trials))
            if (successes - total.successes, trials - total.trials) in before:
                return True
    return False
