"""The test that one candidate is no worse than the baseline."""

from dataclasses import replace

from cellconsole.session.status import Course
from cellconsole.stats import Interval, NoWorseDecision, SequentialNoWorse, anytime_mean, newcombe_paired
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Counts
from cellconsole.study.questions.course import sampled
from cellconsole.study.questions.pairing import Pairing
from cellconsole.study.shapes import BEYOND_CHANCE, NoWorseResult, rate
from cellconsole.study.tally import PairTable

_RULES = {1: SequentialNoWorse, 2: SequentialNoWorse}  # By a session's `rule_version`.


class MarginTest(Pairing):
    """Whether b is no worse than a."""

    def __init__(self, a: int, b: int, counts: Counts, margin: float, alpha: float, futility: bool) -> None:
        super().__init__(a, b, counts)
        self.margin, self.alpha = margin, alpha
        self.leads = [0]  # Of b over a, after each pair.
        design = self._schedule.planned_blocks, margin, alpha, futility
        self.rule = _RULES[counts.rule_version](*design)

    def _take(self, block: Block, look: bool) -> None:
        self.leads.append(self.table.only_b - self.table.only_a)
        if not self.open:
            return
        look = look and self._protocol.stopping_rule == "sequential"
        decision = self.rule.update(block.trials[self.a].success, block.trials[self.b].success, look=look)
        if decision is NoWorseDecision.NO_WORSE:
            self.close("winner")
        elif decision is NoWorseDecision.NOT_SHOWN:
            self.close("futility" if self.rule.futile else "budget")

    def _anytime(self) -> tuple[Interval, bool]:
        repeats = [self.table.only_a, self.table.both + self.table.neither, self.table.only_b]
        gain = anytime_mean([-1, 0, 1], -1, 1, 1 - self.alpha, repeats=repeats)
        return gain, gain.low > -self.margin

    def pairs_needed(self) -> int:
        """How many more pairs it needs to pass if they all tie. If ties cannot pass it, all that are left."""
        left = self._schedule.planned_blocks - self.table.pairs
        return (self.rule.pairs_needed(self.next_looks(), tied=True) or left) if self.open else 0

    def course(self, whose: str) -> Course:
        """A chart of b's lead, with a line for a policy that is worse by exactly the margin."""
        pairs, away = self.table.pairs, self.pairs_needed()
        budget = max(self._schedule.planned_blocks, pairs)
        return Course(
            caption=f"{whose}. Line: worse by the margin.{' ×: soonest pass, on ties.' if away else ''}",
            budget=budget,
            path=sampled(pairs, self.leads.__getitem__),
            limits=[[(0, 0), (budget, -self.margin * budget)]],
            target=(pairs + away, self.leads[-1]) if away else None,
        )

    def result(self) -> NoWorseResult:
        names, gaps = self._counts.names, self.harms.gaps()
        return replace(
            described(names[self.a], names[self.b], self.table, self.rule, self.margin, self.alpha),
            standing="open" if self.open else "no_worse" if self.closure == "winner" else "not_shown",
            stopped_at=self.closed_at,
            closed_by=self.closure,
            harms=gaps,
            different_risk=any(gap.worse_b > gap.worse_a and gap.p <= BEYOND_CHANCE for gap in gaps),
            voids=self.harms.voids(),
            extension=self.extension(),
        )


def described(
    baseline: str, candidate: str, table: PairTable, rule: SequentialNoWorse, margin: float, alpha: float
) -> NoWorseResult:
    """The result of a no-worse test, from its rule and the table of all its pairs."""
    shown, undecided = rule.decision is NoWorseDecision.NO_WORSE, rule.decision is NoWorseDecision.CONTINUE
    return NoWorseResult(
        baseline=baseline,
        candidate=candidate,
        margin=margin,
        standing="no_worse" if shown else "open" if undecided else "not_shown",
        stopped_at=None if undecided else rule.pairs,
        closed_by="winner" if shown else None if undecided else "futility" if rule.futile else "budget",
        alpha=alpha,
        exact=rule.exact,
        baseline_rate=rate(baseline, table.both + table.only_a, table.pairs),
        candidate_rate=rate(candidate, table.both + table.only_b, table.pairs),
        only_baseline=table.only_a,
        only_candidate=table.only_b,
        difference_interval=newcombe_paired(*table.mirrored().counts),
    )
