"""One declared comparison of two policies, under its stop rule."""

from array import array
from collections import Counter
from math import ceil
from typing import Literal, NamedTuple

from cellconsole.results.shapes import LaterPairs, against_the_stop
from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import Decision, SequentialMcNemar, mcnemar_exact
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.tally import PairTable

# Why a comparison takes no more pairs.
Closure = Literal["winner", "futility", "budget", "policy_left", "pairs_missed"]


class Harm(NamedTuple):
    interventions: int
    failure_mode: str | None

    @classmethod
    def of(cls, trial: Trial) -> "Harm":
        return cls(trial.interventions.total(), None if trial.success else trial.failure_mode)


class PairedComparison:
    """The table and the wins describe every shared block. The rule sees those up to its stop."""

    def __init__(self, a: int, b: int, protocol: Protocol, schedule: Schedule) -> None:
        self.a, self.b = a, b
        self.table = PairTable()
        self.wins_a = self.wins_b = 0
        self.closure: Closure | None = None
        self.closed_at: int | None = None
        self.wins_at_close: tuple[int, int] | None = None
        self.winner: int | None = None
        self.harms: Counter[tuple[Harm, Harm]] = Counter()  # Of the pairs that had any.
        self.last_lead = 0  # b's, at the latest look at which they were not level.
        self._looks = array("i")  # Three numbers each: see `path`. A boundary of 0 is none.
        self._protocol, self._schedule = protocol, schedule
        self._by_scenario: Counter[int] = Counter()
        self._deepest = 0
        self._rule = None
        if protocol.stopping_rule == "sequential":
            self._rule = SequentialMcNemar(protocol.max_blocks, protocol.comparison_alpha, protocol.futility)

    @property
    def open(self) -> bool:
        return self.closure is None

    @property
    def loser(self) -> int | None:
        return None if self.winner is None else self.a + self.b - self.winner

    @property
    def later_pairs(self) -> LaterPairs | None:
        """Whether the pairs since its stop contradict it. A correction can move a stop far back."""
        if self.closed_at is None or self.table.pairs <= self.closed_at:
            return None
        won, lost = (self.wins_a, self.wins_b)[:: -1 if self.winner == self.b else 1]
        return against_the_stop(won, lost, self._protocol.comparison_alpha, winner=self.winner is not None)

    def add(self, block: Block) -> None:
        if self.a not in block.trials or self.b not in block.trials:
            return
        first, second = block.trials[self.a], block.trials[self.b]
        self.table.add(first.success, second.success)
        if first.interventions or first.failure_mode or second.interventions or second.failure_mode:
            self.harms[Harm.of(first), Harm.of(second)] += 1
        a, b = self._merit(block, self.a), self._merit(block, self.b)
        self.wins_a += a > b
        self.wins_b += b > a
        if not self.open:
            return
        self._by_scenario[block.scenario] += 1
        self._deepest = max(self._deepest, self._by_scenario[block.scenario])
        look = self._schedule.ends_round(self.table.pairs, self._deepest)
        decision = self._rule.update(a, b, look=look) if self._rule else self._fixed_decision()
        if look:
            lead, boundary = self.wins_b - self.wins_a, self._rule.boundary if self._rule else None
            self._looks.extend((self.table.pairs, lead, boundary or 0))
            self.last_lead = lead or self.last_lead
        if decision is Decision.NO_DIFFERENCE_SHOWN:
            self.close("budget" if self.table.pairs == self._protocol.max_blocks else "futility")
        elif decision is not Decision.CONTINUE:
            self.winner = self.a if decision is Decision.FIRST_BETTER else self.b
            self.close("winner")

    def path(self, most: int | None = None) -> list[tuple[int, int, int | None]]:
        """The pairs, b's lead and the boundary at each look, or at `most` even steps back from the latest."""
        looks, starts = self._looks, range(0, len(self._looks), 3)
        step = max(ceil(len(starts) / most), 1) if most else 1
        return [(looks[at], looks[at + 1], looks[at + 2] or None) for at in starts[::-step][::-1]]

    def close(self, closure: Closure) -> None:
        if self.open:
            self.closure, self.closed_at = closure, self.table.pairs
            self.wins_at_close = self.wins_a, self.wins_b

    def run_out(self) -> None:
        """The blocks are spent. If it is still open, it missed some while a policy was wrongly out."""
        if self.open and self._rule is None and (winner := self._by_mcnemar()) is not None:
            self.winner = winner
            self.close("winner")
        self.close("pairs_missed")

    def wins_needed(self) -> int | None:
        """The fewest further pairs, all to the leader, that would name a winner."""
        if self._rule is None or not self.open:
            return None
        in_rounds = len(self._schedule.scenarios) > 1
        return self._rule.wins_needed(self._schedule.round_ends(self.table.pairs) if in_rounds else None)

    def _merit(self, block: Block, policy: int) -> int:
        """Only who wins a pair counts. Weighting by the margin would make the test inexact."""
        trial = block.trials[policy]
        if self._protocol.endpoint == "preference":
            return block.preferred == policy
        return trial.success + (trial.milestones if self._protocol.endpoint == "milestones" else 0)

    def _fixed_decision(self) -> Decision:
        if self.table.pairs < self._protocol.max_blocks:
            return Decision.CONTINUE
        if (winner := self._by_mcnemar()) is None:
            return Decision.NO_DIFFERENCE_SHOWN
        return Decision.FIRST_BETTER if winner == self.a else Decision.SECOND_BETTER

    def _by_mcnemar(self) -> int | None:
        if mcnemar_exact(self.wins_a, self.wins_b) > self._protocol.comparison_alpha:
            return None
        return self.a if self.wins_a > self.wins_b else self.b
