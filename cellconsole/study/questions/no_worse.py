"""Whether each candidate is no worse than the baseline, by a margin."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import Self

from cellconsole.session.status import Gauge
from cellconsole.spec.protocol import MAX_TRIALS, Protocol
from cellconsole.stats import (
    Interval,
    NoWorseDecision,
    SequentialNoWorse,
    anytime_mean,
    newcombe_paired,
    no_worse_budget,
    no_worse_forecast,
)
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Counts, Outlook, Question
from cellconsole.study.questions.pairing import Pairing
from cellconsole.study.shapes import BEYOND_CHANCE, Finding, NoWorseResult, Qualification, Results, rate
from cellconsole.study.tally import PairTable
from cellconsole.study.wording import figures, verdicts, voids
from cellconsole.util.text import count

_RULES = {1: SequentialNoWorse}  # By a session's `rule_version`.
_HARMS = ("safety interventions", "major or critical failures", "critical failures")
_ASSUMED = (0.9, 0.9)


class MarginTest(Pairing):
    """Whether b is no worse than a."""

    def __init__(self, a: int, b: int, counts: Counts, margin: float, alpha: float, futility: bool) -> None:
        super().__init__(a, b, counts)
        self.margin, self.alpha = margin, alpha
        design = self._schedule.planned_blocks, margin, alpha, futility
        self.rule = _RULES[counts.rule_version](*design)

    def _take(self, block: Block, look: bool) -> None:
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
        """To pass, if they all tie from here. Where that would not do, all that are left."""
        left = self._schedule.planned_blocks - self.table.pairs
        return (self.rule.pairs_needed(self.next_looks(), tied=True) or left) if self.open else 0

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
    """A rule's standing, beside the table of all the pairs."""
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


class NoWorseQuestion(Question):
    kind = "no_worse"

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.no_worse
        self._margin, self._alpha = (
            self.protocol.no_worse.margin,
            self.protocol.alpha / (len(counts.names) - 1),
        )
        design = counts, self._margin, self._alpha
        self.tests = [MarginTest(0, b, *design, self.protocol.futility) for b in counts.policies[1:]]
        # A masked gauge tries every policy as the baseline, so that it points out none, and shows the
        # slowest. The quickest would run out while the study went on, and so give the roles away.
        masked = permutations(counts.policies, 2) if self.protocol.display == "masked" else ()
        self._either_way = [MarginTest(a, b, *design, False) for a, b in masked]
        self._all = [*self.tests, *self._either_way]

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.no_worse is not None

    def add(self, block: Block) -> None:
        for each in self._all:
            each.add(block)

    def settle(self) -> None:
        for each in self._all:
            each.settle()

    def needed(self) -> list[int]:
        return self.counts.unfinished if any(each.wants_pairs for each in self.tests) else []

    def needs_policy(self, policy: int) -> bool:
        return any(each.wants_pairs and policy in (each.a, each.b) for each in self.tests)

    def gauges(self, labels: Mapping[int, str], *, named: bool) -> list[Gauge]:
        if named:
            nearest = {f"{labels[each.b]} no worse": each.pairs_needed() for each in self.tests if each.open}
        else:
            nearest = {"No worse, for the last row": max(each.pairs_needed() for each in self._either_way)}
        done = self.counts.blocks_done
        return [
            Gauge(label=label, done=done, away=away, unit="pair") for label, away in nearest.items() if away
        ]

    def fill(self, results: Results) -> Results:
        return replace(results, no_worse=[each.result() for each in self.tests])

    def qualifications(self, results: Results, harsh: Self) -> Iterator[Qualification]:
        for each, own, twin in zip(results.no_worse, self.tests, harsh.tests, strict=True):
            gap = own.harms.voids()
            lopsided = Qualification(
                question=self.kind,
                reason="lopsided_voids",
                policies=[each.baseline, each.candidate],
                voids=[gap.count_a, gap.count_b],
            )
            if gap.p <= BEYOND_CHANCE:
                yield replace(lopsided, p=gap.p)
            # The study stops at the pass, so the harsher replay is judged by where its pairs then stand.
            if own.shown_at and gap.count_b and not twin.shown_at and _short(twin):
                yield replace(lopsided, reason="voids_change_verdict")
            if own.shown_at and own.table.pairs > own.shown_at and _short(own):
                yield replace(lopsided, reason="lead_not_held")

    def verdict(self, results: Results) -> Iterator[str]:
        for each in results.no_worse:
            yield finding(each, results)
            if each.extension:
                subject = f"{each.candidate} against {each.baseline}"
                riskier = ", but with a different risk profile" * each.different_risk
                yield verdicts.extension(subject, each.extension, f"{each.candidate} is no worse{riskier}")
        if len(results.no_worse) > 1:
            yield (
                f"The {len(results.no_worse)} candidates share alpha {results.alpha:g} in the test of "
                "no worse."
            )

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        for each in (each for each in results.no_worse if each.candidate == candidate):
            extended = each.extension is not None and each.extension.standing == "shown"
            shown = each.standing == "no_worse" or extended
            yield Finding(
                question=self.kind,
                subject=f"within {each.margin * 100:g} points of {each.baseline}",
                standing="different_risk"
                if shown and each.different_risk
                else "no_worse"
                if shown
                else each.standing,
                passed=shown and not each.different_risk,
                reason="It was shown in the extension. " * extended + finding(each, results),
            )

    def outlooks(self) -> Iterator[Outlook]:
        protocol, correlation = self.protocol, self.protocol.planning.correlation
        rates, fixed = protocol.planning.rates or _ASSUMED, protocol.stopping_rule == "fixed"
        look_every = protocol.max_blocks if fixed else self.schedule.round_ends(0)[0]
        design = protocol.max_blocks, self._margin, self._alpha, protocol.futility
        found = no_worse_forecast(rates[0], rates[1], *design, correlation=correlation, look_every=look_every)
        assuming, warning = f"{rates[0]:.0%} and {rates[1]:.0%}", None
        if found.passes < 0.8:
            budget = no_worse_budget(*rates, self._margin, self._alpha, correlation=correlation, fixed=fixed)
            remedy = "No budget can show it, since the candidate is assumed to be worse by the margin."
            if budget:
                each = max(-(-budget // protocol.scenario_count), protocol.trials_per_task_per_condition + 1)
                remedy = (
                    f"For 80%, raise trials_per_task_per_condition to about {each:,}, or widen the margin."
                )
                if budget * len(protocol.policies) > MAX_TRIALS:
                    remedy = (
                        f"That takes about {budget:,} pairs, more than a session allows. Widen the margin."
                    )
            warning = (
                f"A margin of {self._margin * 100:g} points is unlikely to be shown in "
                f"{count(protocol.max_blocks, 'pair')}: at {assuming} the chance is {found.passes:.0%}. "
                f"{remedy}"
            )
        yield Outlook(
            question="no worse",
            assuming=assuming,
            chance=found.passes,
            mean_blocks=found.mean_used,
            warning=warning,
        )


def _short(test: MarginTest) -> bool:
    """Whether the plain interval on all its pairs leaves room for the candidate to be worse by the margin."""
    return newcombe_paired(*test.table.mirrored().counts, 1 - test.alpha).low <= -test.margin


def finding(each: NoWorseResult, results: Results) -> str:
    margin = f"{each.margin * 100:g} points"
    rates = (
        f"{each.candidate} succeeded in {figures.counted_rate(each.candidate_rate)}, and "
        f"{each.baseline} in {figures.counted_rate(each.baseline_rate)}."
    )
    doubt, at = voids.doubt(results, "no_worse", each.baseline, each.candidate), each.stopped_at or 0
    if 0 < at < each.baseline_rate.trials:
        rates = f"Over all {each.baseline_rate.trials:,} pairs, {rates}"
    if each.standing == "open":
        return f"Whether {each.candidate} is within {margin} of {each.baseline} is undecided{doubt}. {rates}"
    if each.standing == "not_shown":
        why = {
            "futility": f"The rule stopped at pair {at:,}, when that had become unlikely.",
            "policy_left": f"The test ended undecided at pair {at:,}, when one of them left the session.",
        }.get(each.closed_by or "", f"All {count(at, 'pair')} were too few to show it.")
        return (
            f"{each.candidate} was not shown to be within {margin} of {each.baseline}{doubt}. {why} {rates} "
            "That does not show that it is worse."
        )
    claim = f"{each.candidate} is no worse than {each.baseline} by a margin of {margin}"
    reasons = {
        q.reason
        for q in results.qualifications
        if (q.question, q.policies[-1]) == ("no_worse", each.candidate)
    }
    if "lead_not_held" in reasons:
        claim += ", but the later pairs do not bear that out"
    if each.baseline_rate.wilson.high < 0.5:
        claim += ", though the baseline itself mostly fails"
    if each.different_risk:
        gap, harm = min(
            zip(each.harms, _HARMS, strict=True), key=lambda it: (it[0].worse_b <= it[0].worse_a, it[0].p)
        )
        claim += f", but with a different risk profile ({gap.count_b:,} {harm} against {gap.count_a:,})"
    rule = (
        "The rule" if each.exact else f"The betting rule for over {SequentialNoWorse.MOST_EXACT_PAIRS} pairs"
    )
    return (
        f"{claim}{doubt}. {rates} {rule} showed at pair {at:,} that its success rate is less than {margin} "
        f"under the baseline's; one that is {margin} worse passes at most {each.alpha * 50:.3g}% of the time."
    )
