"""One declared comparison of two policies, under its stop rule."""

from dataclasses import replace
from math import ceil

from cellconsole.spec.measurements import MeasuredEndpoint
from cellconsole.stats import (
    Decision,
    Interval,
    SequentialMcNemar,
    anytime_mean,
    mcnemar_exact,
    newcombe_paired,
)
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.questions.base import Counts
from cellconsole.study.questions.pairing import Closure, Pairing
from cellconsole.study.shapes import Comparison, LaterPairs, against_the_stop

_RULES = {1: SequentialMcNemar, 2: SequentialMcNemar}  # By a session's `rule_version`.


class PairedComparison(Pairing):
    """One declared comparison, under its stop rule."""

    def __init__(self, a: int, b: int, counts: Counts) -> None:
        super().__init__(a, b, counts)
        self.wins_a = self.wins_b = 0
        self.wins_at_close: tuple[int, int] | None = None
        self.winner: int | None = None
        self.last_lead = 0  # b's lead at the latest look at which the two were not level.
        self._looks: list[tuple[int, int, int | None]] = []
        self._alpha, self._rule = self._protocol.comparison_alpha, None
        if self._protocol.stopping_rule == "sequential":
            rule = _RULES[counts.rule_version]
            self._rule = rule(self._schedule.planned_blocks, self._alpha, self._protocol.futility)

    @property
    def loser(self) -> int | None:
        return None if self.winner is None else self.a + self.b - self.winner

    @property
    def any_winner(self) -> int | None:
        """The winner within the planned budget, or else in the pairs that an amendment added."""
        if self.extended_at and self._interval:
            return self.b if self._interval.low > 0.5 else self.a
        return self.winner

    @property
    def later_pairs(self) -> LaterPairs | None:
        """How the pairs after the rule's stop contradict it, if they do.

        A correction can move a stop far back.
        """
        if self.closed_at is None or self.table.pairs <= self.closed_at or self.extended:
            return None
        won, lost = (self.wins_a, self.wins_b)[:: -1 if self.winner == self.b else 1]
        return against_the_stop(won, lost, self._alpha, winner=self.winner is not None)

    @property
    def winner_is_riskier(self) -> bool:
        sign = 1 if self.any_winner == self.a else -1
        return bool(self.shown_at) and any(sign * (g.count_a - g.count_b) > 0 for g in self.harms.gaps())

    def path(self, most: int | None = None) -> list[tuple[int, int, int | None]]:
        """The pairs, b's lead and the boundary at each look, or at `most` even steps back from the latest."""
        step = max(ceil(len(self._looks) / most), 1) if most else 1
        return self._looks[::-step][::-1]

    def wins_needed(self) -> int | None:
        """The fewest further pairs, all to the leader, that would name a winner."""
        return self._rule.wins_needed(self.next_looks()) if self._rule and self.open else None

    def settle(self) -> None:
        if self.wants_pairs and self.open and self._rule is None and not self._counts.unfinished:
            self._decide(self._by_mcnemar(), "pairs_missed")
        super().settle()

    def close(self, closure: Closure) -> None:
        if self.open:
            self.wins_at_close = self.wins_a, self.wins_b
        super().close(closure)

    def _take(self, block: Block, look: bool) -> None:
        lead = self._lead(block)
        self.wins_a += lead < 0
        self.wins_b += lead > 0
        if not self.open:
            return
        last = self.table.pairs == self._schedule.planned_blocks
        fixed = self._by_mcnemar() if last else Decision.CONTINUE
        decision = self._rule.update(0, lead, look=look) if self._rule else fixed
        if look:
            self._looks.append(
                (self.table.pairs, self.wins_b - self.wins_a, self._rule.boundary if self._rule else None)
            )
            self.last_lead = self.wins_b - self.wins_a or self.last_lead
        self._decide(decision, "budget" if last else "futility")

    def _decide(self, decision: Decision, without_winner: Closure) -> None:
        if decision is Decision.NO_DIFFERENCE_SHOWN:
            self.close(without_winner)
        elif decision is not Decision.CONTINUE:
            self.winner = self.a if decision is Decision.FIRST_BETTER else self.b
            self.close("winner")

    def _lead(self, block: Block) -> int:
        """1 if b won the pair, -1 if a did, and 0 for a tie. Using the margin would make the test inexact."""
        a, b, endpoint = block.trials[self.a], block.trials[self.b], self._protocol.endpoint
        lead: float = b.success - a.success
        if endpoint == "preference":
            lead = (block.preferred == self.b) - (block.preferred == self.a)
        elif endpoint == "milestones":
            lead += b.milestones - a.milestones
        elif (
            endpoint == "time" and a.success and b.success and a.seconds is not None and b.seconds is not None
        ):
            sooner = round(a.seconds - b.seconds, 6)
            lead = sooner if abs(sooner) > self._protocol.time_tolerance else 0
        elif isinstance(endpoint, MeasuredEndpoint) and a.success == b.success:
            lead = self._measured_lead(a, b, endpoint)
        return (lead > 0) - (lead < 0)

    def _measured_lead(self, a: Trial, b: Trial, endpoint: MeasuredEndpoint) -> float:
        """By how much b's value is the better. A pair that lacks a value ties."""
        name, declared = endpoint.measurement, self._protocol.deciding_measurement
        if declared is None or name not in a.measured or name not in b.measured:
            return 0
        higher = float(f"{b.measured[name] - a.measured[name]:.9g}")  # So 0.4 is within 0.1 of 0.3.
        if abs(higher) <= endpoint.tolerance:
            return 0
        return higher if declared.direction == "higher" else -higher

    def _by_mcnemar(self) -> Decision:
        if mcnemar_exact(self.wins_a, self.wins_b) > self._alpha:
            return Decision.NO_DIFFERENCE_SHOWN
        return Decision.FIRST_BETTER if self.wins_a > self.wins_b else Decision.SECOND_BETTER

    def _anytime(self) -> tuple[Interval, bool]:
        share = anytime_mean([0, 1], confidence=1 - self._alpha, repeats=[self.wins_a, self.wins_b])
        return share, not share.low <= 0.5 <= share.high

    def result(self, graded_failures: bool) -> Comparison:
        names, table, gaps, extension = self._counts.names, self.table, self.harms.gaps(), self.extension()
        ended_early = self.closed_at is not None and table.pairs != self._schedule.planned_blocks
        repeats = [table.only_b, table.both + table.neither, table.only_a]
        if extension and self.any_winner is not None:
            extension = replace(extension, winner=names[self.any_winner])
        return Comparison(
            a=names[self.a],
            b=names[self.b],
            pairs=table.pairs,
            both=table.both,
            only_a=table.only_a,
            only_b=table.only_b,
            neither=table.neither,
            mcnemar_p=mcnemar_exact(table.only_a, table.only_b),
            difference=table.difference,
            difference_interval=newcombe_paired(*table.counts),
            anytime_interval=anytime_mean([-1, 0, 1], -1, 1, repeats=repeats) if ended_early else None,
            wins_a=self.wins_a,
            wins_b=self.wins_b,
            wins_p=mcnemar_exact(self.wins_a, self.wins_b),
            alpha=self._alpha,
            closed_by=self.closure,
            closed_at=self.closed_at,
            wins_at_close=self.wins_at_close,
            winner=None if self.winner is None else names[self.winner],
            stopped_at=None if self.winner is None else self.closed_at,
            interventions=gaps[0],
            grave_failures=gaps[1] if graded_failures else None,
            critical_failures=gaps[2] if graded_failures else None,
            different_risk=self.winner_is_riskier,
            voids=self.harms.voids(),
            path=self.path(),
            extension=extension,
        )
