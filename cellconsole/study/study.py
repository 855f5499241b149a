"""Every declared question of a protocol, answered block by block.

A study only ever sees complete blocks, so nothing in it depends on the order inside the current one.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from cellconsole import RULE_VERSION
from cellconsole.session.events import Verdict
from cellconsole.session.schedule import Place, Schedule
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.study.outcomes import Block
from cellconsole.study.questions import KINDS
from cellconsole.study.questions.base import Counts, Departure, Question
from cellconsole.study.questions.selection import Selection
from cellconsole.study.tally import limit_reached

_Kind = TypeVar("_Kind", bound=Question)
_UNSAFE = Departure("unsafe", "it reached the protocol's safety limit")
_WITHDRAWN = Departure("withdrawn", "an amendment withdrew it")


class Study(Counts):
    """A protocol's questions, the blocks that they have been given, and the policies that have left.

    Once a `Selection`, such as a race, has chosen some policies, the study holds only those: its `protocol`,
    names and figures renumber them from 0. `places`, `blocks`, `absent` and `gone` still use the numbers of
    the protocol as written.
    """

    def __init__(
        self,
        protocol: Protocol,
        schedule: Schedule | None = None,
        withdrawn: Mapping[int, int] | None = None,
        rule_version: int = RULE_VERSION,
    ) -> None:
        """`withdrawn` gives, for each policy that an amendment withdrew, the blocks complete by then."""
        super().__init__(protocol, schedule or Schedule(protocol), rule_version)
        self.as_written, self._withdrawn = protocol, dict(withdrawn or {})
        selecting = (kind for kind in KINDS if issubclass(kind, Selection) and kind.is_asked(protocol))
        self.selection = next((kind(self) for kind in selecting), None)
        self.blocks: list[Block] = []  # Those of dropped tasks too, and those that a question has kept.
        self._interventions = [Counter[SafetyKind]() for _ in self.policies]  # In those too.
        self._begin_with(None)
        self._depart()

    def _begin_with(self, chosen: list[int] | None) -> None:
        """Start the counts and questions afresh, for the `chosen` policies, or with None for them all."""
        self._chosen = chosen
        self.protocol = self.as_written.narrowed(chosen) if chosen else self.as_written
        self.places = chosen or list(range(len(self.protocol.policies)))  # Of its policies, as written.
        self.__post_init__()
        self.departures = {}
        self.left_after: dict[int, int] = {}  # Blocks, by policy.
        self.withdrawn = {at: self._withdrawn[p] for at, p in enumerate(self.places) if p in self._withdrawn}
        self.questions = [self.selection] if self.selection else []
        if not self.is_selecting:
            self.questions += [kind(self) for kind in KINDS if kind.is_asked(self.protocol)]

    @property
    def is_selecting(self) -> bool:
        """Whether a selection has yet to choose. No other question is asked until it has."""
        return self.selection is not None and self._chosen is None

    @property
    def next_place(self) -> Place | None:
        """The block that the selection needs now. Until it has ended, the schedule's blocks wait."""
        return self.selection.next_place() if self.selection else None

    def _take_choice(self) -> None:
        if self.selection and (chosen := self.selection.chosen()) != self._chosen:
            self._begin_with(chosen)
            self._depart()

    def as_asked(self, block: Block) -> Block:
        """The block with only the chosen policies' trials, under the numbers that the questions use."""
        return block.among(self._chosen) if self._chosen else block

    def again(self, blocks: Iterable[Block], schedule: Schedule | None = None) -> "Study":
        """A new study with the same protocol, replayed on other blocks."""
        study = Study(self.as_written, schedule or self.schedule, self._withdrawn, self.rule_version)
        study.halted, study.safety_events = self.halted, self.safety_events
        for block in blocks:
            study.add(block)
        return study

    def question(self, kind: type[_Kind]) -> _Kind | None:
        return next((each for each in self.questions if isinstance(each, kind)), None)

    @property
    def counted(self) -> list[Block]:
        """The blocks behind the pooled figures."""
        return [block for block in self.in_kept_tasks if block.number not in self.owners]

    @property
    def in_kept_tasks(self) -> list[Block]:
        """The blocks of tasks that were not dropped, including those that one question kept for itself."""
        kept = set(self.schedule.kept)
        return [self.as_asked(block) for block in self.blocks if block.scenario in kept]

    def add(self, block: Block) -> None:
        """Take in a complete block. The order in which blocks are added must not depend on their outcomes."""
        if self.selection and not self.spent:
            self.selection.follow(block)
            self._take_choice()
        self.blocks.append(block)
        for policy, trial in block.trials.items():
            self._interventions[policy].update(trial.interventions)
        if self.selection and self.selection.keeps(block):
            self.owners[block.number] = self.selection
            self.selection.add(block)
            for policy, trial in self.as_asked(block).trials.items() if self.is_selecting else ():
                self.totals[policy].add(trial)  # For an open display, and a study that ends here.
            self._take_choice()
        elif block.scenario in self.schedule.kept:
            block = self.as_asked(block)
            owner = next((question for question in self.questions if question.keeps(block)), None)
            self.spent[block.scenario] += 1
            if owner:
                self._give(block, owner)
            else:
                self._pool(block)
        self._depart()

    def _give(self, block: Block, owner: Question) -> None:
        self.owners[block.number] = owner
        for question in self.questions:
            if question is owner:
                question.add(block)
            else:
                question.add_harms(block)

    def _pool(self, block: Block) -> None:
        self.blocks_done += 1
        self.blocks_in[block.scenario] += 1
        for policy, trial in block.trials.items():
            self.totals[policy].add(trial)
            self.by_scenario[policy][block.scenario].add(trial)
        for question in self.questions:
            question.add(block)

    @property
    def next_owner(self) -> Question | None:
        """The question that the next block is run for. None if it counts for all of them."""
        return next((question for question in self.questions if question.needed_for_itself()), None)

    @property
    def block_size(self) -> int:
        return self.protocol.block_size(len(self.as_written.policies) - len(self.absent))

    @property
    def needed(self) -> list[int]:
        """The scenarios that still need blocks."""
        if not self.questions:
            return self.unfinished if self.present else []
        if owner := self.next_owner:
            return owner.needed_for_itself()
        return sorted({scenario for question in self.questions for scenario in question.needed()})

    @property
    def decision(self) -> Verdict:
        if self.needed:
            return "continue"
        return next(filter(None, (question.decision() for question in self.questions)), "complete")

    @property
    def absent(self) -> set[int]:
        """The policies that are not in the next block."""
        resting = (policy for question in self.questions for policy in question.resting())
        return self.gone | {self.places[policy] for policy in (*self.withdrawn, *resting)}

    @property
    def gone(self) -> set[int]:
        """The policies that have left, or were not chosen."""
        return set(range(len(self.as_written.policies))) - {self.places[policy] for policy in self.present}

    @property
    def candidates(self) -> list[str]:
        """The policies that the gate can be asked about: all but a baseline."""
        if self.selection:
            return [self.selection.favourite()]
        has_baseline = len(self.names) > 1 and any(question.has_baseline for question in self.questions)
        return self.names[1:] if has_baseline else self.names

    def standings(self, policy: int) -> Counter[str]:
        return sum((question.standings(policy) for question in self.questions), Counter())

    def _depart(self) -> None:
        """Remove the policies that are unsafe, withdrawn, or dismissed by a question."""
        limits = {} if self.is_selecting else self.protocol.safety.drop_policy_on  # A selection sees to them.
        for policy in self.present:
            if limit_reached(limits, self._interventions[self.places[policy]]):
                self._leave(policy, _UNSAFE)
            elif policy in self.withdrawn and len(self.blocks) >= self.withdrawn[policy]:
                self._leave(policy, _WITHDRAWN)
        # Judged together, so that who leaves does not depend on the order of the protocol's list.
        dismissed = {
            policy: departure
            for question in self.questions
            for policy, departure in question.dismissed().items()
            if policy not in self.departures
            and not any(other.needs_policy(policy) for other in self.questions)
        }
        for policy in sorted(dismissed) if dismissed and self.needed else ():
            self._leave(policy, dismissed[policy])
        if self.spent.total() == self.schedule.depth * len(self.schedule.kept):
            self._settle()
        self._take_choice()

    def _leave(self, policy: int, reason: Departure) -> None:
        self.departures[policy], self.left_after[policy] = reason, self.blocks_done
        self._settle()

    def _settle(self) -> None:
        for question in self.questions:
            question.settle()
