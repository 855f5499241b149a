"""A short screen, which rejects a policy whose upper bound is under a floor, and selects none."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self

from cellconsole.spec.protocol import Protocol
from cellconsole.stats import wilson
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Counts, Outlook, Question
from cellconsole.study.shapes import Finding, PolicyResult, Qualification, Results
from cellconsole.study.wording import figures, voids

ScreenStanding = Literal["open", "rejected", "not_rejected", "incomplete"]


class ScreenQuestion(Question):
    kind = "screen"

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.screen
        self._floor, self._confidence = self.protocol.screen.floor, self.protocol.screen.confidence

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.screen is not None

    def add(self, block: Block) -> None:
        """It goes by the counts alone."""

    def standing(self, policy: int) -> ScreenStanding:
        """A rejection comes early only where winning every remaining trial could not avert it."""
        tally, trials = self.counts.totals[policy], self.schedule.planned_blocks
        remaining = trials - tally.trials
        if wilson(tally.successes + remaining, trials, self._confidence).high < self._floor:
            return "rejected"
        if not remaining:
            return "not_rejected"
        return (
            "incomplete" if policy in self.counts.departures or self.counts.blocks_done == trials else "open"
        )

    def needed(self) -> list[int]:
        return self.counts.unfinished if "open" in map(self.standing, self.counts.present) else []

    def standings(self, policy: int) -> Counter[str]:
        return Counter([self.standing(policy)])

    def fill(self, results: Results) -> Results:
        policies = [replace(each, screen=self.standing(at)) for at, each in enumerate(results.policies)]
        return replace(results, screen_floor=self._floor, policies=policies)

    def qualifications(self, results: Results, harsh: Self) -> Iterator[Qualification]:
        """As in acceptance, each void is one more trial that failed."""
        for each in results.policies:
            best = wilson(each.successes, each.trials + each.voids, self._confidence).high
            if each.screen == "not_rejected" and best < self._floor:
                yield Qualification(
                    question=self.kind,
                    reason="voids_change_verdict",
                    policies=[each.name],
                    voids=[each.voids],
                )

    def verdict(self, results: Results) -> Iterator[str]:
        return (self._finding(each, results) for each in results.policies)

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        (own,) = (each for each in results.policies if each.name == candidate)
        yield Finding(
            question=self.kind,
            subject=f"floor of {self._floor * 100:g}%",
            standing=str(own.screen),
            passed=own.screen == "not_rejected",
            reason=self._finding(own, results),
        )

    def outlooks(self) -> Iterator[Outlook]:
        """It selects none, so there is no chance to pass."""
        return iter(())

    def _finding(self, policy: PolicyResult, results: Results) -> str:
        floor = f"the floor of {self._floor * 100:g}%"
        finding = {
            "rejected": f"is rejected: at the full count its upper bound is under {floor}",
            "not_rejected": f"is not rejected at {floor}, which does not select it",
        }.get(str(policy.screen), "has not finished the screen")
        finding += voids.doubt(results, self.kind, policy.name)
        return f"{policy.name} {finding}. It succeeded in {figures.counted_rate(policy)}."
