"""The interface of a question that runs first, and chooses the policies for the others. The race is one."""

from abc import abstractmethod

from cellconsole.session.schedule import Place
from cellconsole.session.status import Stage
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Question


class Selection(Question):
    """A question with its own budget, whose blocks run one at a time, before any others.

    Once it has chosen, the study holds only the chosen policies, and the other questions begin. They know
    nothing of the selection, which keeps numbering policies as the protocol does. Its decisions are final: it
    uses each block's `first_trials`, and a complete block is never run again.
    """

    can_pass = False
    has_baseline = False

    @abstractmethod
    def next_place(self) -> Place | None:
        """The block that it needs now. None once it has ended."""

    @abstractmethod
    def follow(self, block: Block) -> None:
        """Note which policies ran in a block, before it is added.

        If that differs from what a replay of the rule expects, what really ran wins.
        """

    @abstractmethod
    def chosen(self) -> list[int] | None:
        """The policies that go on, the baseline first. None until it has ended, and if none is left."""

    @abstractmethod
    def favourite(self) -> str:
        """The name of the gate's candidate: the one that it chose, or else the one that leads."""

    @abstractmethod
    def stage(self, trials_owed: int) -> Stage:
        """How far the study has come, without identifying a policy. `trials_owed` is the whole study's."""

    @abstractmethod
    def trials_owed(self) -> int:
        """The most trials that the whole study may still take. Valid until the selection ends."""

    def needed(self) -> list[int]:
        return []

    def needed_for_itself(self) -> list[int]:
        return [place[1]] if (place := self.next_place()) else []
