"""A pass rule for one policy in one scenario, and the elimination screen."""

from typing import Literal

from cellconsole.spec.protocol import Elimination, PassRule
from cellconsole.stats import successes_needed, wilson
from cellconsole.study.tally import Tally

# `conditional` passes only if its voids are not counted as failures. `incomplete` ended short of the count.
# `withheld` has the successes, under a safety limit that was reached.
Standing = Literal["open", "pass", "conditional", "withheld", "fail", "cannot_pass", "incomplete"]
ScreenStanding = Literal["open", "rejected", "not_rejected", "incomplete"]


class AcceptanceRule:
    """A pass is given only at the full count. Only "can no longer pass" may come early."""

    def __init__(self, rule: PassRule, trials: int) -> None:
        self.rule, self.trials = rule, trials
        self.needed = successes_needed(trials, rule.threshold, rule.confidence, rule.sided)

    def lower_bound(self, successes: int, trials: int) -> float:
        return wilson(successes, trials, self.rule.confidence, self.rule.sided).low

    def standing(self, tally: Tally) -> Standing:
        if tally.trials == 0:
            return "open"
        remaining = self.trials - tally.trials
        if self.needed is None or tally.successes + remaining < self.needed:
            return "cannot_pass" if remaining else "fail"
        if remaining:
            return "open"
        robust = self.lower_bound(tally.successes, tally.trials + tally.voids) >= self.rule.threshold
        return "pass" if robust else "conditional"


def screen_standing(screen: Elimination, tally: Tally, trials: int) -> ScreenStanding:
    """A rejection comes early only where winning every remaining trial could not avert it."""
    remaining = trials - tally.trials
    if wilson(tally.successes + remaining, trials, screen.confidence).high < screen.floor:
        return "rejected"
    return "open" if remaining else "not_rejected"
