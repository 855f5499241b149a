"""Where the exact no-worse rule passes.

A *win* is a pair in which only the candidate succeeds, and a *loss* one in which only the baseline does.
At the edge of the null, a loss is likelier than a win by exactly the margin. That leaves one unknown, u
from 0 to 1: a win has chance u (1 - margin) / 2, and a tie (1 - u) (1 - margin). The chance of a table
of wins and losses is the count of the orders that reach it unstopped, times powers of those chances. Each
look passes the most convincing tables that the error allowed so far affords at every u of a grid.

Between the grid's points. The chance of passing is a sum of terms c u^k (1 - u)^(N - k) with c >= 0.
Divided by (1 - u)^N it is log-convex in logit(u). So between two points it exceeds the larger of its two
values by a factor of at most exp(N C), with C the Chernoff information between coins of those two biases.
The grid is fine enough that `HELD_BACK` covers this factor.

Inside the null. A table that passes also passes with a loss made a tie, so a candidate that is worse by
more than the margin passes less often.

As in `_boundary`, whatever decides uses only + - * / and square roots, in a fixed order: `cumsum` and
`cumprod`, never `sum`, `@` or `**`. Sorts are stable.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Numbers = Any  # A number or an array of them: a test has one table, and a forecast many.

# The work grows with the cube of the budget, and past 646 pairs a count of orders overflows a float.
MOST_EXACT_PAIRS = 500

HELD_BACK = 0.011  # of the error allowed
_NEGLIGIBLE = 1e-12  # of the error allowed. All the tables rarer than this are also within `HELD_BACK`.
_AT_ONCE = 128  # tables


@dataclass(frozen=True, eq=False, repr=False)
class Look:
    """The boundary after `pairs` pairs, given the looks before it: with l losses, `wins[l]` wins pass."""

    pairs: int
    wins: Integers
    spent: Floats  # at each point of the grid
    earlier: "Look | None" = None
    later: dict[int, "Look"] = field(default_factory=dict)


class Boundary:
    """The looks of one design, each worked out when it is first asked for, and kept."""

    def __init__(self, max_pairs: int, margin: float, alpha: float) -> None:
        self._max_pairs, self._margin = max_pairs, margin
        self._allowed = alpha / 2 * (1 - HELD_BACK)
        self._grid = grid(max_pairs)
        win = self._grid * (1 - margin) / 2
        self._win, self._loss, self._tie = (
            np.vstack([np.ones(len(win)), np.tile(chance, (max_pairs, 1)).cumprod(axis=0)])
            for chance in (win, win + margin, (1 - self._grid) * (1 - margin))
        )
        self.start = Look(0, np.ones(1, dtype=np.intp), np.zeros(len(win)))
        # Counts of orders are too large to keep for every look. Threads may share this: it is only replaced.
        self._latest: tuple[Look, Floats] = (self.start, np.ones((1, 1)))

    def after(self, look: Look, pairs: int) -> Look:
        """The look at `pairs`, if the one before it was `look`."""
        if pairs not in look.later:
            orders = _extended(self._orders(look), pairs - look.pairs)
            found = look.later.setdefault(pairs, self._look(look, pairs, orders))
            self._latest = (found, _unstopped(orders, found))
        return look.later[pairs]

    def _orders(self, look: Look) -> Floats:
        """How many orders of the pairs reach each table unstopped, by losses and then wins."""
        known, orders = self._latest
        missing = []
        while look is not known and look.earlier:
            missing.append(look)
            look = look.earlier
        if look is not known:
            orders = np.ones((1, 1))
        for step in reversed(missing):
            orders = _unstopped(_extended(orders, step.pairs + 1 - len(orders)), step)
        return orders

    def _allowed_by(self, pairs: int) -> Floats:
        """The error that may be spent by now, at each u. It grows with the square of the pairs, and
        sooner where nearly all of them tie, since there the answer comes early."""
        done, mostly_ties = pairs / self._max_pairs, 1 - self._grid
        for _ in range(3):
            mostly_ties = mostly_ties * mostly_ties
        return self._allowed * done * (done + (1 - done) * 0.6 * mostly_ties)

    def _look(self, earlier: Look, pairs: int, orders: Floats) -> Look:
        allowed, gap, rows = self._allowed_by(pairs), pairs - earlier.pairs, np.arange(pairs + 1)
        # The tables in question. Each row has one count of losses, and runs down from the most wins that
        # can be unstopped. Only a candidate that is within the margin so far may pass.
        most = np.minimum(earlier.wins[np.minimum(rows, earlier.pairs)] - 1 + gap, pairs - rows)
        every = most[:, None] - np.arange(gap + 1)
        within = (every >= 0) & (every - rows[:, None] + pairs * self._margin > 0)
        losses, wins = within.nonzero()[0], every[within]
        count, ties = orders[losses, wins], pairs - wins - losses
        score, win_chance = tango(pairs, wins, losses, self._margin)
        home = self._grid[:-1].searchsorted(win_chance * 2 / (1 - self._margin))  # its likeliest u
        peak = count * self._win[wins, home] * self._loss[losses, home] * self._tie[ties, home]
        passes = peak <= _NEGLIGIBLE * self._allowed
        costly = (~passes).nonzero()[0]

        def totals(order: Integers, stride: int) -> Iterator[tuple[Integers, Floats]]:
            """Some tables at a time, and the error spent at each u if all up to each of them passed."""
            total = earlier.spent[::stride]
            for start in range(0, len(order), _AT_ONCE):
                some = order[start : start + _AT_ONCE]
                chances = self._win[wins[some], ::stride] * count[some, None]
                chances *= self._loss[losses[some], ::stride]
                chances *= self._tie[ties[some], ::stride]
                chances[0] += total
                total = chances.cumsum(axis=0, out=chances)[-1]
                yield some, chances

        # Tango's score is not equally strict at every u, and the laxest u would hold back all the others.
        # So rank each table by the share of the allowance that it and all higher scores would use at its
        # own u. Any ranking is valid, so every other point of the grid will do.
        cost = np.where(passes, 0.0, np.inf)
        for some, total in totals(costly[np.argsort(-score[costly], kind="stable")], 2):
            near = (home[some] + 1) // 2
            cost[some] = total[np.arange(len(some)), near] / allowed[2 * near]
            if cost[some].min() > 1:
                break
        by_row = np.full(every.shape, np.inf)
        by_row[within] = cost
        cost = np.maximum.accumulate(by_row, axis=1)[within]  # Fewer wins never rank ahead of more.

        order, spent = costly[np.argsort(cost[costly], kind="stable")], earlier.spent
        for some, total in totals(order[cost[order] <= 1], 1):
            if fit := int(np.count_nonzero((total <= allowed).all(axis=1))):
                passes[some[:fit]], spent = True, total[fit - 1].copy()
            if fit < len(some):
                break
        passed = np.zeros_like(within)
        passed[within] = passes
        needed = most + 1 - np.count_nonzero(np.logical_and.accumulate(passed, axis=1), axis=1)
        return Look(pairs, np.maximum.accumulate(needed), spent, earlier)


_shared = lru_cache(maxsize=4)(Boundary)


class ExactRule:
    """One test's place on the boundary that all tests of its design share.

    A copy or a pickle holds only the design and the looks so far.
    """

    def __init__(self, max_pairs: int, margin: float, alpha: float, looks: Iterable[int] = ()) -> None:
        self._design = (max_pairs, margin, alpha)
        self._boundary = _shared(*self._design)
        self._look = self._boundary.start
        for pairs in looks:
            self.look(pairs)

    def look(self, pairs: int) -> Integers:
        """Look after `pairs` pairs, and give the fewest wins that pass with each count of losses."""
        self._look = self._boundary.after(self._look, pairs)
        return self._look.wins

    def __reduce__(self) -> tuple[type["ExactRule"], tuple[int, float, float, list[int]]]:
        look, looks = self._look, []
        while look.earlier:
            looks.append(look.pairs)
            look = look.earlier
        return ExactRule, (*self._design, looks[::-1])


def grid(max_pairs: int) -> Floats:
    """Values of u: the squared sines of evenly spaced angles, so closer together near 0 and 1."""
    turn = sqrt(0.02 / max_pairs)
    sine, half = 0.7 * turn, []
    while sine * sine < 0.5:
        half.append(sine * sine)
        sine = sine * sqrt(1 - turn * turn) + sqrt(1 - sine * sine) * turn
    return np.array([*half, 0.5, *(1 - u for u in reversed(half))])


def tango(pairs: float, wins: Numbers, losses: Numbers, margin: float) -> tuple[Numbers, Numbers]:
    """Tango's score against a difference of -margin, and the likeliest chance of a win at that difference."""
    linear = wins + losses - margin * (2 * pairs + wins - losses)
    root = np.sqrt(linear * linear + 8 * pairs * wins * margin * (1 - margin))
    win_chance = (root + linear) / (4 * pairs)
    spread = np.sqrt(pairs * (2 * win_chance + margin * (1 - margin)))
    return (wins - losses + pairs * margin) / spread, win_chance


def _extended(orders: Floats, pairs: int) -> Floats:
    for _ in range(pairs):
        before, orders = orders, np.zeros((orders.shape[0] + 1, orders.shape[1] + 1))
        orders[:-1, :-1] = before
        orders[1:, :-1] += before
        orders[:-1, 1:] += before
    return orders


def _unstopped(orders: Floats, look: Look) -> Floats:
    """Clear the tables that pass at this look, in place."""
    kept: Floats = orders[:, : look.wins[-1]]
    kept[np.arange(kept.shape[1]) >= look.wins[:, None]] = 0
    return kept
