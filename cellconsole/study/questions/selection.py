"""What a question is that comes before the others, and chooses the policies of which they are asked."""

from abc import abstractmethod

from cellconsole.session.schedule import Place
from cellconsole.session.status import Stage
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.base import Question


class Selection(Question):
    """A question with a budget of its own, whose blocks run one at a time, before any other.

    Once it has chosen, the study is one of the chosen policies alone, and the other questions begin. They
    know nothing of it. It goes on knowing each policy by its place in the protocol as written.

    What it has decided stands: its blocks are never run again, and carry their `first_trials`.
    """

    can_pass = False
    has_baseline = False

    @abstractmethod
    def next_place(self) -> Place | None:
        """The block that it needs now. None once it has ended."""

    @abstractmethod
    def follow(self, block: Block) -> None:
        """Take note of who ran in a block, before it is added. The record overrules a replay of the rule."""

    @abstractmethod
    def chosen(self) -> list[int] | None:
        """The policies that go on, the baseline first. None until it has ended, and if none is left."""

    @abstractmethod
    def favourite(self) -> str:
        """The name of the gate's candidate: the one that it chose, or else the one that leads."""

    @abstractmethod
    def stage(self, trials_owed: int) -> Stage:
        """How far the study has come, with no policy pointed out. `trials_owed` is the whole study's."""

    @abstractmethod
    def trials_owed(self) -> int:
        """The most that the whole study may still take, while this has not ended."""

    def needed(self) -> list[int]:
        return []

    def needed_for_itself(self) -> list[int]:
        return [place[1]] if (place := self.next_place()) else []
