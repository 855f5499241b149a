"""The base of the tests between two policies: counting their pairs, when to look, and a raised budget."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Literal

from cellconsole.stats import Interval
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Counts
from cellconsole.study.risks import Harms
from cellconsole.study.shapes import Extension
from cellconsole.study.tally import PairTable

# Why a rule stopped. `winner` covers any positive answer, including a pass as no worse.
Closure = Literal["winner", "futility", "budget", "policy_left", "pairs_missed"]


class Pairing(ABC):
    """A sequential test between policies `a` and `b`.

    `table` counts every block that both ran. The rule is given only those up to its stop.
    """

    def __init__(self, a: int, b: int, counts: Counts) -> None:
        self.a, self.b = a, b
        self.table, self.harms = PairTable(), Harms()
        self.closure: Closure | None = None
        self.closed_at: int | None = None
        self.extended_at: int | None = None  # The pair at which the pairs beyond the plan showed an answer.
        self._counts, self._protocol, self._schedule = counts, counts.protocol, counts.schedule
        self._by_scenario: Counter[int] = Counter()
        self._deepest = 0
        self._interval: Interval | None = None

    @property
    def open(self) -> bool:
        return self.closure is None

    @property
    def extended(self) -> bool:
        """Whether it ended with no answer, and an amendment has raised the budget for a second verdict."""
        return self.closure in ("futility", "budget") and self._schedule.depth > self._schedule.planned_depth

    @property
    def shown_at(self) -> int | None:
        """The pair at which it showed an answer, within the planned budget or beyond it."""
        return self.closed_at if self.closure == "winner" else self.extended_at

    @property
    def wants_pairs(self) -> bool:
        both_here = not {self.a, self.b} & self._counts.departures.keys()
        return both_here and (self.open or (self.extended and self.extended_at is None))

    def add(self, block: Block) -> None:
        if self.a not in block.trials or self.b not in block.trials:
            return
        first, second = block.trials[self.a], block.trials[self.b]
        self.table.add(first.success, second.success)
        self.harms.add(first, second)
        self._by_scenario[block.scenario] += 1
        self._deepest = max(self._deepest, self._by_scenario[block.scenario])
        look = self._schedule.ends_round(self.table.pairs, self._deepest)
        self._take(block, look)
        beyond = self.table.pairs > self._schedule.planned_blocks
        if look and beyond and self.extended and self.extended_at is None:
            self._interval, shown = self._anytime()
            self.extended_at = self.table.pairs if shown else None

    def add_harms(self, block: Block) -> None:
        """Count only the safety events, severe failures and voids of a block that another question kept."""
        if self.a in block.trials and self.b in block.trials:
            self.harms.add(block.trials[self.a], block.trials[self.b])

    def settle(self) -> None:
        """Close it if no more pairs can come."""
        if {self.a, self.b} & self._counts.departures.keys():
            self.close("policy_left")
        elif not self._counts.unfinished:  # It missed some while a policy was wrongly out.
            self.close("pairs_missed")

    def close(self, closure: Closure) -> None:
        if self.open:
            self.closure, self.closed_at = closure, self.table.pairs

    def extension(self) -> Extension | None:
        if not self.extended:
            return None
        waiting = "open" if self.wants_pairs and self._counts.unfinished else "not_shown"
        return Extension(
            pairs=self.extended_at or self.table.pairs,
            interval=self._interval or self._anytime()[0],
            standing="shown" if self.extended_at else waiting,
        )

    def next_looks(self) -> list[int] | None:
        """The pair counts at which the rule will look. None if it looks after every pair."""
        if self._protocol.stopping_rule == "fixed":
            return []
        every_pair = len(self._schedule.scenarios) == 1 == self._schedule.look_step
        return None if every_pair else self._schedule.round_ends(self.table.pairs)

    @abstractmethod
    def _take(self, block: Block, look: bool) -> None:
        """Count the pair, and give it to the rule if that is open."""

    @abstractmethod
    def _anytime(self) -> tuple[Interval, bool]:
        """The anytime-valid interval over all the pairs, and whether it shows an answer."""
