"""Every declared question of a protocol, answered block by block.

A study only ever sees complete blocks, so nothing in it depends on the order inside the current one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from cellconsole import RULE_VERSION
from cellconsole.session.events import Verdict
from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.study.outcomes import Block
from cellconsole.study.questions import KINDS
from cellconsole.study.questions.base import Counts, Question
from cellconsole.study.questions.comparison import ComparisonQuestion, PairedComparison
from cellconsole.study.tally import limit_reached

_Kind = TypeVar("_Kind", bound=Question)


class Study(Counts):
    """The counts, the questions, and who leaves."""

    def __init__(
        self,
        protocol: Protocol,
        schedule: Schedule | None = None,
        withdrawn: Mapping[int, int] | None = None,
        rule_version: int = RULE_VERSION,
    ) -> None:
        """`withdrawn` gives the count of blocks after which each such policy left."""
        super().__init__(protocol, schedule or Schedule(protocol), rule_version)
        self.questions = [kind(self) for kind in KINDS if kind.is_asked(protocol)]
        self.withdrawn = dict(withdrawn or {})
        self.left_after: dict[int, int] = {}  # Blocks, by policy.
        self.blocks: list[Block] = []  # Those of dropped tasks too.
        self._interventions = [Counter[SafetyKind]() for _ in self.policies]  # In those too.
        self._depart()

    def again(self, blocks: Iterable[Block], schedule: Schedule | None = None) -> "Study":
        """The same study on other blocks."""
        study = Study(self.protocol, schedule or self.schedule, self.withdrawn, self.rule_version)
        study.halted = self.halted
        for block in blocks:
            study.add(block)
        return study

    def question(self, kind: type[_Kind]) -> _Kind | None:
        return next((each for each in self.questions if isinstance(each, kind)), None)

    @property
    def comparisons(self) -> list[PairedComparison]:
        """They alone can make the decision a difference, or beat a policy."""
        question = self.question(ComparisonQuestion)
        return question.pairings if question else []

    @property
    def counted(self) -> list[Block]:
        kept = set(self.schedule.kept)
        return [block for block in self.blocks if block.scenario in kept]

    def add(self, block: Block) -> None:
        """Blocks come in their turns, which no outcome affects."""
        self.blocks.append(block)
        for policy, trial in block.trials.items():
            self._interventions[policy].update(trial.interventions)
        if block.scenario in self.schedule.kept:
            self.blocks_done += 1
            self.blocks_in[block.scenario] += 1
            for policy, trial in block.trials.items():
                self.totals[policy].add(trial)
                self.by_scenario[policy][block.scenario].add(trial)
            for question in self.questions:
                question.add(block)
        self._depart()

    @property
    def block_size(self) -> int:
        return self.protocol.block_size(len(set(self.present) - self.withdrawn.keys()))

    @property
    def needed(self) -> list[int]:
        """The scenarios that still need blocks."""
        if not self.questions:
            return self.unfinished if self.present else []
        return sorted({scenario for question in self.questions for scenario in question.needed()})

    @property
    def decision(self) -> Verdict:
        if self.needed:
            return "continue"
        if not self.comparisons:
            return "complete"
        won = any(each.shown_at for each in self.comparisons)
        return "difference" if won else "no_difference_shown"

    def standings(self, policy: int) -> Counter[str]:
        return sum((question.standings(policy) for question in self.questions), Counter())

    def _depart(self) -> None:
        limits = self.protocol.safety.drop_policy_on
        for policy in self.present:
            if limit_reached(limits, self._interventions[policy]):
                self._leave(policy, "unsafe")
            elif policy in self.withdrawn and len(self.blocks) >= self.withdrawn[policy]:
                self._leave(policy, "withdrawn")
        # Judged together, so that who leaves does not depend on the order of the protocol's list.
        beaten = [
            policy for policy in self.present if self.protocol.drop_beaten and self._dispensable(policy)
        ]
        for policy in beaten if beaten and self.needed else ():
            self._leave(policy, "beaten")
        if self.blocks_done == self.schedule.depth * len(self.schedule.kept):
            self._settle()

    def _dispensable(self, policy: int) -> bool:
        lost = any(each.loser == policy for each in self.comparisons)
        return lost and not any(question.needs_policy(policy) for question in self.questions)

    def _leave(self, policy: int, reason: str) -> None:
        self.departures[policy], self.left_after[policy] = reason, self.blocks_done
        self._settle()

    def _settle(self) -> None:
        for question in self.questions:
            question.settle()
