"""The commands that a screen or an automatic operator can send to the runner."""

import time
from dataclasses import dataclass, field

from cellconsole.runner.steps import Action
from cellconsole.session.events import BlockQuestion, Score
from cellconsole.spec.terms import SafetyKind

MISKEYED = "Pressed the wrong key"


class Refused(Exception):
    """The command cannot be carried out. The message tells the operator why."""


@dataclass(frozen=True)
class Press:
    """A key for one of the actions in `steps.py`, such as start or abort."""

    action: Action
    at: float = field(default_factory=time.monotonic)  # When the key went down.


@dataclass(frozen=True)
class ScoreTrial:
    """Score the attempt that has just ended. The ticket stops a late key from scoring the next attempt."""

    ticket: str
    score: Score
    at: float = field(default_factory=time.monotonic)
    by_signal: bool = False


@dataclass(frozen=True)
class TickMilestone:
    """Tick the next milestone of the episode under way or, with `back`, take the last one back."""

    back: bool = False
    at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Correct:
    """Replace the score of an earlier attempt."""

    ticket: str
    score: Score
    reason: str


@dataclass(frozen=True)
class LogSafety:
    """Log a safety intervention, or with a count of -1, take one back.

    With no ticket, it belongs to the episode that is running or being scored.
    """

    kind: SafetyKind
    ticket: str | None = None
    count: int = 1
    reason: str | None = None


@dataclass(frozen=True)
class TakeBack:
    """Withdraw an intervention that was keyed in by mistake. `event` is its line in the log."""

    event: int


@dataclass(frozen=True)
class Answer:
    """Answer a question about a pair: which trial was preferred, or which is guessed to be the baseline's."""

    block: int
    question: BlockQuestion
    position: int | None
    reason: str | None = None


@dataclass(frozen=True)
class SignIn:
    operator: str
    note: str | None = None


@dataclass(frozen=True)
class LogMaintenance:
    note: str


@dataclass(frozen=True)
class Unblind:
    by: str
    reason: str


@dataclass(frozen=True)
class ShowResults:
    pass


RecordCommand = Correct | LogSafety | TakeBack | Answer | SignIn | LogMaintenance | Unblind | ShowResults
OperatorCommand = Press | ScoreTrial | TickMilestone | RecordCommand
