"""A canary: the candidate does a secret share of the jobs, until it is seen to do worse."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Self

from cellconsole.spec.protocol import CANDIDATE, Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.stats import SequentialCanary, fisher_exact, newcombe_unpaired
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Counts, Outlook, Question
from cellconsole.study.shapes import BEYOND_CHANCE, CanaryResult, Finding, Qualification, Results, rate
from cellconsole.study.tally import Tally, limit_reached
from cellconsole.study.wording import canary as wording
from cellconsole.study.wording import figures, voids


class CanaryQuestion(Question):
    """Only the jobs that chance gave out are evidence. Those after a rollback are just work."""

    kind = "canary"

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.canary
        self.canary = self.protocol.canary
        self.rule = SequentialCanary(self.schedule.planned_blocks, self.canary.fraction, self.protocol.alpha)
        self.events: Counter[SafetyKind] = Counter()  # On any job, so they say nothing of who ran.
        self._harsh_rule = copy(self.rule)  # With a job that had a void counted as bad.
        self._clean = [Tally() for _ in counts.policies]  # Jobs that succeeded with no intervention.
        self._spoiled = [0 for _ in counts.policies]  # Jobs that had a void.

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.canary is not None

    @property
    def rollback(self) -> str | None:
        """Why the candidate is given no more jobs: "rule", or a kind of safety event."""
        return (
            "rule" if self.rule.fired_at is not None else limit_reached(self.canary.rollback_on, self.events)
        )

    def add(self, block: Block) -> None:
        if block.everyone_present:
            ((policy, trial),) = block.trials.items()
            bad = not trial.success or bool(trial.interventions)
            self._clean[policy].add(replace(trial, success=not bad))
            self._spoiled[policy] += trial.voids > 0
            self.rule.update(policy == CANDIDATE, bad)
            self._harsh_rule.update(policy == CANDIDATE, bad or trial.voids > 0)

    def needed(self) -> list[int]:
        return self.counts.unfinished

    def fill(self, results: Results) -> Results:
        (old, new), names = self._clean, self.counts.names
        found = CanaryResult(
            fraction=self.canary.fraction,
            rollback=self.rollback,
            jobs=self.rule.jobs,
            fires_with_voids=self._harsh_rule.fired_at is not None,
            incumbent=rate(names[0], old.successes, old.trials),
            candidate=rate(names[1], new.successes, new.trials),
            difference=new.rate - old.rate if old.trials and new.trials else None,
            difference_interval=newcombe_unpaired(new.successes, new.trials, old.successes, old.trials),
        )
        return replace(results, canary=found)

    def qualifications(self, results: Results, harsh: Self) -> Iterator[Qualification]:
        """A rollback for a declared safety event rests on no score, so voids do not bear on it."""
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
        if (self._harsh_rule.fired_at is None) == (self.rollback == "rule"):
            yield replace(lopsided, reason="voids_change_verdict")

    def verdict(self, results: Results) -> Iterator[str]:
        found = results.canary
        assert found
        old, new = found.incumbent, found.candidate
        doubt = voids.doubt(results, self.kind, old.name, new.name)
        yield wording.finding(found, results.decision, results.alpha, doubt)
        yield (
            f"Clean jobs: {new.name} {figures.counted_rate(new)}; {old.name} "
            f"{figures.counted_rate(old)}. {wording.CLEAN}"
        )
        if found.difference is not None:
            ends = figures.points_span(found.difference_interval)
            lucky = " A rollback tends to fall on a bad streak, so this may overstate the gap."
            yield (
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
                reason=next(self.verdict(results)),
            )

    def outlooks(self) -> Iterator[Outlook]:
        """Its jobs are production, and all are run whatever it finds."""
        return iter(())
