"""The question of no worse: a test of each candidate against the baseline."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Self

from cellconsole.session.events import Verdict
from cellconsole.session.status import Gauge
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import (
    newcombe_paired,
)
from cellconsole.study.doubts import Doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast
from cellconsole.study.questions.base import Announcement, Counts, PanelPart, Question, Ranking
from cellconsole.study.questions.no_worse.forecast import no_worse_outlook
from cellconsole.study.questions.no_worse.rule import MarginTest
from cellconsole.study.questions.no_worse.wording import no_worse_claim, no_worse_doubts, no_worse_sections
from cellconsole.study.shapes import BEYOND_CHANCE, Finding, Qualification, Results
from cellconsole.study.wording import verdicts
from cellconsole.util.document import Paragraph, Section, Statement


class NoWorseQuestion(Question):
    """Tests whether each candidate's success rate is within the margin of the baseline's."""

    kind = "no_worse"
    can_pass = True
    has_baseline = True

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.no_worse
        self._margin, self._alpha = (
            self.protocol.no_worse.margin,
            self.protocol.alpha / (len(counts.names) - 1),
        )
        design = counts, self._margin, self._alpha
        self.tests = [MarginTest(0, b, *design, self.protocol.futility) for b in counts.policies[1:]]
        # A masked gauge must not reveal which policy is the baseline. So it tests every policy in that role,
        # and shows the test that is furthest from passing. The nearest one could reach zero while the study
        # went on, which would give the roles away.
        masked = permutations(counts.policies, 2) if self.protocol.display == "masked" else ()
        self._either_way = [MarginTest(a, b, *design, False) for a, b in masked]
        self._all = [*self.tests, *self._either_way]

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.no_worse is not None

    def add(self, block: Block) -> None:
        for each in self._all:
            each.add(block)

    def add_harms(self, block: Block) -> None:
        for pairing in self.tests:
            pairing.add_harms(block)

    def settle(self) -> None:
        for each in self._all:
            each.settle()

    def needed(self) -> list[int]:
        return self.counts.unfinished if any(each.wants_pairs for each in self.tests) else []

    def needs_policy(self, policy: int) -> bool:
        return any(each.wants_pairs and policy in (each.a, each.b) for each in self.tests)

    def favours(self, policy: int) -> bool:
        return all(test.shown_at for test in self.tests if test.b == policy)

    def panel(self, ranking: Ranking) -> PanelPart:
        if ranking.named:
            away = {
                f"{ranking.labels[test.b]} no worse": test.pairs_needed() for test in self.tests if test.open
            }
            courses = [test.course(f"Lead of {ranking.labels[test.b]}") for test in self.tests]
        else:
            away = {"No worse, for the last row": max(test.pairs_needed() for test in self._either_way)}
            # Chosen by its figures alone, as the gauge is.
            slowest = max(
                self._either_way, key=lambda test: (test.pairs_needed(), [-n for n in test.leads[::-1]])
            )
            courses = [slowest.course("Lead of the last row")]
        done = self.counts.blocks_done
        return PanelPart(
            courses=courses if done else [],
            gauges=[
                Gauge(label=label, done=done, away=pairs, unit="pair")
                for label, pairs in away.items()
                if pairs
            ],
        )

    def announcement(self, decision: Verdict, ranking: Ranking | None) -> Announcement:
        """The console's words.

        They do not say whether it passed, since that would reveal the candidate's row.
        """
        if decision == "continue":
            return Announcement()
        plain = decision == "complete" and not (ranking and ranking.unanswered)
        return Announcement(
            explanation=verdicts.NO_MORE_TRIALS if plain else None,
            addition="Unblinding shows whether the candidate passed as no worse.",
        )

    def fill(self, results: Results) -> Results:
        return replace(results, no_worse=[each.result() for each in self.tests])

    def qualifications(self, results: Results, with_voids_as_failures: Self) -> Iterator[Qualification]:
        for each, own, twin in zip(results.no_worse, self.tests, with_voids_as_failures.tests, strict=True):
            gap = own.harms.voids()
            lopsided = Qualification(
                question=self.kind,
                reason="lopsided_voids",
                policies=[each.baseline, each.candidate],
                voids=[gap.count_a, gap.count_b],
            )
            if gap.p <= BEYOND_CHANCE:
                yield replace(lopsided, p=gap.p)
            # The study stopped at the pass, so the replay with voids as failures got no more pairs. It is
            # judged by the interval on the pairs that it has.
            if own.shown_at and gap.count_b and not twin.shown_at and _short(twin):
                otherwise = "With voids counted as failures, these pairs would not have shown it"
                yield replace(lopsided, reason="voids_change_verdict", otherwise=otherwise)
            if own.shown_at and own.table.pairs > own.shown_at and _short(own):
                yield replace(lopsided, reason="lead_not_held")

    def verdict(self, results: Results) -> Iterator[Statement]:
        for test in results.no_worse:
            yield no_worse_claim(test, results)
            if test.extension:
                claim = f"{test.candidate} is no worse"
                claim += ", but with a different risk profile" if test.different_risk else ""
                yield verdicts.extension(f"{test.candidate} against {test.baseline}", test.extension, claim)
        if len(results.no_worse) > 1:
            yield Paragraph(
                f"The {len(results.no_worse)} candidates share alpha {results.alpha:g} in the test of "
                "no worse."
            )

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        for test in (test for test in results.no_worse if test.candidate == candidate):
            reason = str(no_worse_claim(test, results))
            extended = test.shown and test.standing != "no_worse"
            yield Finding(
                question=self.kind,
                subject=f"within {test.margin * 100:g} points of {test.baseline}",
                standing="no_worse" if test.shown else test.standing,
                passed=test.shown,
                reason=f"It was shown in the extension. Within the planned budget: {reason}"
                if extended
                else reason,
                against=test.standing == "not_shown" and not test.shown,
            )

    def doubts(self, results: Results) -> Iterator[Doubt]:
        return no_worse_doubts(results, self.protocol.safety.allow)

    def sections(self, results: Results) -> list[Section]:
        return no_worse_sections(results)

    def method(self) -> tuple[str, str]:
        return "No worse", (
            f"Each candidate against the baseline, with a margin of {self._margin * 100:g} points. "
            f"The candidates share two-sided alpha {self.protocol.alpha:g}."
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        return Forecast(outlook=no_worse_outlook(self.protocol, self._margin, self._alpha))


def _short(test: MarginTest) -> bool:
    """Whether Newcombe's interval on all its pairs allows that the candidate is worse by the margin."""
    return newcombe_paired(*test.table.mirrored().counts, 1 - test.alpha).low <= -test.margin
