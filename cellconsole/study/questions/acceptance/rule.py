"""The two rules by which one policy passes one scenario."""

from typing import Literal

from cellconsole.spec.protocol import PassRule
from cellconsole.stats import AcceptanceDecision, SequentialAcceptance, successes_needed, wilson
from cellconsole.study.outcomes import Trial
from cellconsole.study.tally import Tally

# `conditional` would fail if its voids counted as failures. `incomplete` ended before all its trials had run.
# `withheld` has enough successes, but a safety limit was reached.
AcceptanceStanding = Literal["open", "pass", "conditional", "withheld", "fail", "cannot_pass", "incomplete"]


class AcceptanceRule:
    """Passes on the Wilson lower bound after all planned trials. It can fail early, but not pass early."""

    def __init__(self, rule: PassRule, trials: int) -> None:
        self.rule, self.trials = rule, trials
        self.needed = successes_needed(trials, rule.threshold, rule.confidence, rule.sided)
        self.passed_at: int | None = None

    def add(self, trial: Trial) -> None:
        """Nothing to do, since this rule needs only the tally that `standing` is given."""

    @property
    def passes_at(self) -> tuple[int, ...]:
        """The first trial at which it can pass with 0, 1, ... failures. With any more, it cannot pass."""
        return () if self.needed is None else (self.trials,) * (self.trials - self.needed + 1)

    def lower_bound(self, successes: int, trials: int) -> float:
        return wilson(successes, trials, self.rule.confidence, self.rule.sided).low

    def away(self, tally: Tally) -> int:
        """The fewest further trials that could give a pass."""
        return self.trials - tally.trials

    def standing(self, tally: Tally) -> AcceptanceStanding:
        if tally.trials == 0:
            return "open"
        remaining = self.trials - tally.trials
        if self.needed is None or tally.successes + remaining < self.needed:
            return "cannot_pass" if remaining else "fail"
        if remaining:
            return "open"
        robust = self.lower_bound(tally.successes, tally.trials + tally.voids) >= self.rule.threshold
        return "pass" if robust else "conditional"


class EarlyAcceptanceRule(AcceptanceRule):
    """Passes by an exact sequential test, which can stop before all planned trials have run.

    A second copy of the test counts voids as failures, and the scenario stays open until both have decided.
    With a `pass_length`, it may pass only at the end of a pass through the start states, so successes are
    held back from the test until then.
    """

    def __init__(self, rule: PassRule, trials: int, pass_length: int = 1) -> None:
        super().__init__(rule, trials)
        self._pass_length, self._seen, self._held = pass_length, 0, 0
        design = trials, rule.threshold, rule.confidence, rule.sided
        self._test, self._with_voids_as_failures = (
            SequentialAcceptance(*design),
            SequentialAcceptance(*design),
        )
        self.needed = trials + 1 - len(self._test.passes_at) if self._test.passes_at else None

    def add(self, trial: Trial) -> None:
        self._seen, self._held = self._seen + 1, self._held + trial.success
        outcomes = [] if trial.success else [False]
        if self._seen % self._pass_length == 0 or self._seen == self.trials:
            outcomes, self._held = outcomes + [True] * self._held, 0
        for success in outcomes:
            self._test.update(success)
        for success in (*[False] * trial.voids, *outcomes):
            self._with_voids_as_failures.update(success)
        if self.passed_at is None and self._test.stopped_at:
            self.passed_at = self._seen

    @property
    def passes_at(self) -> tuple[int, ...]:
        length = self._pass_length
        return tuple(min(trial + -trial % length, self.trials) for trial in self._test.passes_at)

    def away(self, tally: Tally) -> int:
        needed = max(self._test.successes_needed or 0, self._with_voids_as_failures.successes_needed or 0)
        if not needed or self._pass_length == 1:
            return needed
        soonest = self._seen + max(needed - self._held, 1)
        return min(soonest + -soonest % self._pass_length, self.trials) - self._seen

    def standing(self, tally: Tally) -> AcceptanceStanding:
        if self._test.decision is AcceptanceDecision.FAIL and tally.trials:
            return "cannot_pass" if tally.trials < self.trials else "fail"
        if self.passed_at is None or self._with_voids_as_failures.decision is AcceptanceDecision.CONTINUE:
            return "open"
        return "pass" if self._with_voids_as_failures.decision is AcceptanceDecision.PASS else "conditional"
