"""A short screen, which rejects a policy whose upper bound is under a floor, and selects none."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

from cellconsole.spec.protocol import Protocol
from cellconsole.stats import wilson
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.figures import chance, figure_table, rate
from cellconsole.study.planning.odds import at_least
from cellconsole.study.planning.outlook import TRIALS_KEY, Forecast
from cellconsole.study.questions.base import Counts, Question
from cellconsole.study.shapes import Finding, PolicyResult, Qualification, Results
from cellconsole.study.wording import figures, voids
from cellconsole.util.document import Claim, Paragraph, Part, Section, Statement, weighed
from cellconsole.util.text import count

ScreenStanding = Literal["open", "rejected", "not_rejected", "incomplete"]


@dataclass(frozen=True)
class ScreenPlan:
    rejects_up_to: int | None  # successes
    chance_to_reject: list[tuple[float, float]]  # by true rate


class ScreenQuestion(Question):
    kind = "screen"
    can_pass = False
    has_baseline = False

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.screen
        self._floor, self._confidence = self.protocol.screen.floor, self.protocol.screen.confidence

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.screen is not None

    def add(self, block: Block) -> None:
        """Nothing to do, since a screen needs only the study's counts."""

    def standing(self, policy: int) -> ScreenStanding:
        """The policy's result.

        It is rejected early only if succeeding in every trial left could not save it.
        """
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

    def qualifications(self, results: Results, with_voids_as_failures: Self) -> Iterator[Qualification]:
        """The policies that would be rejected if each void counted as one more failed trial."""
        for each in results.policies:
            best = wilson(each.successes, each.trials + each.voids, self._confidence).high
            if each.screen == "not_rejected" and best < self._floor:
                yield Qualification(
                    question=self.kind,
                    reason="voids_change_verdict",
                    policies=[each.name],
                    voids=[each.voids],
                    otherwise="With them counted as failures, it would have been rejected",
                )

    def verdict(self, results: Results) -> Iterator[Statement]:
        return (self._finding(each, results) for each in results.policies)

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        (own,) = (each for each in results.policies if each.name == candidate)
        yield Finding(
            question=self.kind,
            subject=f"floor of {self._floor * 100:g}%",
            standing=str(own.screen),
            passed=own.screen == "not_rejected",
            reason=str(self._finding(own, results)),
            against=own.screen == "rejected",
        )

    def method(self) -> tuple[str, str]:
        return "Screen", (
            f"A policy is rejected if its {figures.setting(self._confidence)} Wilson upper bound at the full "
            f"count is under {figures.setting(self._floor)}. No policy is selected."
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        """The chance of a rejection at several true rates. It has no outlook, since it passes nobody."""
        trials = self.protocol.max_blocks
        plan, warnings = _plan(self._floor, self._confidence, trials), []
        bound = f"upper bound is under the floor of {rate(self._floor)}"
        parts: list[Part] = [Paragraph(f"In {count(trials, 'trial')} there is no result whose {bound}.")]
        if plan.rejects_up_to is None:
            warnings.append(
                f"The screen cannot reject even a policy that never succeeds. Raise {TRIALS_KEY}."
            )
        else:
            rule = (
                f"A policy is rejected with at most {plan.rejects_up_to:,} of "
                f"{count(trials, 'success', 'successes')}: then its {bound}. A screen never selects a policy."
            )
            rows = [(rate(true), chance(odds)) for true, odds in plan.chance_to_reject]
            parts = [Paragraph(rule), figure_table(("True rate", "Rejected"), rows)]
        return Forecast(figures={"screen": plan}, sections=[Section("Screen", parts)], warnings=warnings)

    def _finding(self, policy: PolicyResult, results: Results) -> Claim:
        floor = f"the floor of {self._floor * 100:g}%"
        finding = {
            "rejected": f"is rejected: at the full count its upper bound is under {floor}",
            "not_rejected": f"is not rejected at {floor}, which does not select it",
        }.get(str(policy.screen), "has not finished the screen")
        voided = voids.doubt_on(results, self.kind, policy.name)
        counted = f"It succeeded in {figures.counted_rate(policy)}."
        return weighed(f"{policy.name} {finding}", voided.objections, voided.grounds, counted)


def _plan(floor: float, confidence: float, trials: int) -> ScreenPlan:
    survives = bisect_left(
        range(trials + 1),
        floor,
        key=lambda successes: wilson(successes, trials, confidence).high,
    )
    if not survives:
        return ScreenPlan(None, [])
    rates = [round(floor * part, 9) for part in (0.25, 0.5, 0.75, 1)]
    return ScreenPlan(survives - 1, [(rate, 1 - at_least(survives, trials, rate)) for rate in rates])
