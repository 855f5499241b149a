"""What the status needs to know of a study, whether one cell runs it or several."""

import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from cellconsole.session.events import Verdict
from cellconsole.session.records import Totals
from cellconsole.session.status import CellState
from cellconsole.study.outcomes import Block
from cellconsole.study.study import Study


@dataclass(frozen=True, kw_only=True)
class Overview:
    """The counts and flags that the status shows, beside what the rules say."""

    revision: int  # Rises when a complete block changes.
    moment: int  # Rises with any change.
    head: str
    simulated: bool
    unblinded: bool
    sampled: bool
    overturned: bool = False
    totals: Totals
    blocks: int
    begun: dict[int, int]  # By scenario: the trials in blocks that the rules have not been given.
    unfinished: Callable[[], Iterable[Block]]
    grades_owed: Callable[[], int]
    unloaded: int = 0  # Candidates that are out of a race's open block, which the rule has yet to be told.
    operator: str | None = None
    seconds_per_trial: float | None = None
    cells: list[CellState] = field(default_factory=list)


class RunningStudy(typing.Protocol):
    """A study that is kept up to date: a session's `LiveStudy`, or a fleet's `SharedStudy`."""

    @property
    def study(self) -> Study: ...

    @property
    def decision(self) -> Verdict: ...

    @property
    def halted_by(self) -> str | None: ...

    def overview(self) -> Overview: ...
