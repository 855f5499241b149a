"""The canary's question: whether the candidate has more bad jobs than chance explains."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import replace
from typing import Self

from cellconsole.session.events import Verdict
from cellconsole.session.status import CanaryState
from cellconsole.spec.protocol import CANDIDATE, Protocol
from cellconsole.stats import SequentialCanary, fisher_exact, newcombe_unpaired
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast
from cellconsole.study.questions.base import Announcement, Counts, Question, Ranking
from cellconsole.study.questions.canary import wording
from cellconsole.study.questions.canary.forecast import forecast_canary
from cellconsole.study.shapes import BEYOND_CHANCE, CanaryResult, Finding, Qualification, Results, rate
from cellconsole.study.tally import Tally, limit_reached
from cellconsole.study.wording import figures, voids
from cellconsole.util.document import Paragraph, Statement


class CanaryQuestion(Question):
    """Rolls the candidate back if it has too many bad jobs.

    Only jobs that were assigned at random are evidence, so those after a rollback are ignored.
    """

    kind = "canary"
    can_pass = False
    has_baseline = True
    hides_policies = True  # Its block is one job.

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.canary
        self.canary = self.protocol.canary
        self.rule = SequentialCanary(self.schedule.planned_blocks, self.canary.fraction, self.protocol.alpha)
        self._with_voids_as_bad = copy(self.rule)  # With a job that had a void counted as bad.
        self._clean = [Tally() for _ in counts.policies]  # Jobs that succeeded with no intervention.
        self._spoiled = [0 for _ in counts.policies]  # Jobs that had a void.

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.canary is not None

    @property
    def rollback(self) -> str | None:
        """Why the candidate is given no more jobs: "rule", or a kind of safety event."""
        return (
            "rule"
            if self.rule.fired_at is not None
            else limit_reached(self.canary.rollback_on, self.counts.safety_events)
        )

    def add(self, block: Block) -> None:
        if block.everyone_present:
            ((policy, trial),) = block.trials.items()
            bad = not trial.success or bool(trial.interventions)
            self._clean[policy].add(replace(trial, success=not bad))
            self._spoiled[policy] += trial.voids > 0
            self.rule.update(policy == CANDIDATE, bad)
            self._with_voids_as_bad.update(policy == CANDIDATE, bad or trial.voids > 0)

    def needed(self) -> list[int]:
        return self.counts.unfinished

    def resting(self) -> Collection[int]:
        return (CANDIDATE,) if self.rollback else ()

    def has_failed_the_candidate(self) -> bool:
        return self.rollback is not None

    def announcement(self, decision: Verdict, ranking: Ranking | None) -> Announcement:
        return Announcement(
            headline=wording.headline(decision, self.rollback),
            explanation=wording.explanation(decision, self.rollback),
            canary=CanaryState(fraction=self.canary.fraction, jobs=self.rule.jobs, rollback=self.rollback),
        )

    def fill(self, results: Results) -> Results:
        (old, new), names = self._clean, self.counts.names
        found = CanaryResult(
            fraction=self.canary.fraction,
            rollback=self.rollback,
            jobs=self.rule.jobs,
            fires_with_voids=self._with_voids_as_bad.fired_at is not None,
            incumbent=rate(names[0], old.successes, old.trials),
            candidate=rate(names[1], new.successes, new.trials),
            difference=new.rate - old.rate if old.trials and new.trials else None,
            difference_interval=newcombe_unpaired(new.successes, new.trials, old.successes, old.trials),
        )
        return replace(results, canary=found)

    def qualifications(self, results: Results, with_voids_as_failures: Self) -> Iterator[Qualification]:
        """Whether voids are lopsided or change the verdict.

        They cannot affect a rollback for a safety limit.
        """
        if self.rollback not in (None, "rule"):
            return
        old, new = self._clean
        lopsided = Qualification(
            question=self.kind,
            reason="lopsided_voids",
            policies=self.counts.names,
            voids=[old.voids, new.voids],
        )
        if (p := fisher_exact(self._spoiled[0], old.trials, self._spoiled[1], new.trials)) <= BEYOND_CHANCE:
            yield replace(lopsided, p=p)
        if (self._with_voids_as_bad.fired_at is None) == (self.rollback == "rule"):
            whose, would = ("the", "would not") if self.rollback else ("its", "would")
            otherwise = (
                f"With {whose} voids counted as bad jobs, "
                f"{self.counts.names[CANDIDATE]} {would} have been rolled back"
            )
            yield replace(lopsided, reason="voids_change_verdict", otherwise=otherwise)

    def verdict(self, results: Results) -> Iterator[Statement]:
        found = results.canary
        assert found
        old, new = found.incumbent, found.candidate
        voided = voids.doubt_on(results, self.kind, old.name, new.name)
        yield wording.finding(found, results.decision, results.alpha, voided)
        yield Paragraph(
            f"Clean jobs: {new.name} {figures.counted_rate(new)}; {old.name} "
            f"{figures.counted_rate(old)}. {wording.CLEAN}"
        )
        if found.difference is not None:
            ends = figures.points_span(found.difference_interval)
            lucky = " A rollback tends to fall on a bad streak, so this may overstate the gap."
            yield Paragraph(
                f"Clean jobs of {new.name} less {old.name}: {figures.points(found.difference)} points "
                f"(95% Newcombe interval {ends}).{lucky if found.rollback == 'rule' else ''}"
            )

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        if candidate == self.counts.names[CANDIDATE]:
            yield Finding(
                question=self.kind,
                subject=f"beside {self.counts.names[0]}",
                standing="rolled_back" if self.rollback else "not_rolled_back",
                passed=self.rollback is None,
                reason=str(next(self.verdict(results))),
                against=self.rollback is not None,
            )

    def method(self) -> tuple[str, str]:
        return "Canary", (
            f"Each job went to the second policy with secret chance {self.canary.fraction:g}, "
            "until a rollback. "
            "Exact sequential test of failures and safety interventions, one-sided alpha "
            f"{self.protocol.alpha:g}, with a look after each job."
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        return forecast_canary(self.protocol, self.canary)
