"""A canary: the candidate does a secret share of the jobs, until it is seen to do worse."""

from copy import copy
from typing import Literal

from cellconsole.session.state import State
from cellconsole.spec.protocol import CANDIDATE, Canary, Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.stats import SequentialCanary
from cellconsole.study.outcomes import Block
from cellconsole.study.tally import Tally, limit_reached


class CanaryWatch:
    """Only the jobs that chance gave out are evidence. Those after a rollback are just work."""

    def __init__(self, protocol: Protocol, canary: Canary) -> None:
        self.rule = SequentialCanary(protocol.max_blocks, canary.fraction, protocol.alpha)
        self.harsh_rule = copy(self.rule)  # With a job that had a void counted as bad.
        self.clean = [Tally() for _ in protocol.policies]  # Jobs that succeeded with no intervention.

    def add(self, block: Block) -> None:
        if block.everyone_present:
            ((policy, trial),) = block.trials.items()
            bad = not trial.success or bool(trial.interventions)
            self.clean[policy].trials += 1
            self.clean[policy].successes += not bad
            self.rule.update(policy == CANDIDATE, bad)
            self.harsh_rule.update(policy == CANDIDATE, bad or trial.voids > 0)

    @property
    def fired(self) -> bool:
        return self.rule.fired_at is not None


def declared_event(protocol: Protocol, state: State) -> SafetyKind | Literal["any"] | None:
    """The event that ends the canary by itself. It counts on any job, so it says nothing of who ran."""
    counts = state.totals.interventions + state.totals.between_episodes
    return limit_reached(protocol.canary.rollback_on, counts) if protocol.canary else None
