"""Logging the milestones of the episode under way, as the operator's key or a driver ticks them."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from cellconsole.cell.milestone_notes import NoteReader
from cellconsole.runner.commands import Refused
from cellconsole.session import events as ev
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.util.tables.cells import key


class MilestoneTicker:
    """Logs the milestones of one episode. Make it when the start command is sent.

    A driver's reports go to `queue`, which keeps them until the log has room: nobody can repeat them.
    """

    def __init__(self, session: Session, attempt: Attempt, queue: Callable[[ev.Event], None]) -> None:
        self._queue = queue
        self._session, self._attempt, self._commanded = session, attempt, time.monotonic()
        self._names = session.plan.rubric_in(attempt.scenario).asks.milestones
        self._notes = NoteReader(session.folder.milestone_notes(attempt.ticket))
        self._told: set[int] = set()  # The milestones that a driver has told of.

    def tick(self, at: float, began: float | None) -> str:
        """Log the next milestone for the operator, and say what was done. Times are monotonic."""
        number = self._attempt.milestones_reached + 1
        if at < self._commanded:
            raise Refused("Not now. That key was dropped.")
        if number > len(self._names):
            raise Refused("Every milestone is ticked." if self._names else "This task has no milestones.")
        self._session.record(self._event(number, at, began, "operator"))
        return f"Milestone {number} of {len(self._names)}: {self._names[number - 1]}."

    def take_back(self) -> str:
        if not (number := self._attempt.milestones_reached):
            raise Refused("No milestone is ticked.")
        self._session.record(ev.MilestoneTakenBack(ticket=self._attempt.ticket, milestone=number))
        return f"Taken back: {self._names[number - 1]}."

    def log_notes(self, began: float | None) -> None:
        """Log the milestones that drivers have reported since the last call. Repeats are ignored."""
        for at, said in self._notes.new_notes() if self._names else ():
            number = milestone_number(said, self._names) if said else max(self._told, default=0) + 1
            if number is None or number > len(self._names) or at < self._commanded:
                continue
            if number not in self._told and all(tick.milestone != number for tick in self._attempt.ticks):
                self._queue(self._event(number, at, began, "cell"))
            self._told.add(number)

    def finish(self, began: float) -> None:
        """Log the drivers' last reports."""
        self.log_notes(began)
        with suppress(OSError):
            self._notes.path.unlink()

    def _event(self, number: int, at: float, began: float | None, by: ev.Ticker) -> ev.MilestoneTicked:
        return ev.MilestoneTicked(
            ticket=self._attempt.ticket,
            milestone=number,
            by=by,
            seconds=round(at - self._commanded, 3),
            after_start=round(max(at - (began or self._commanded), 0), 3),
        )


def milestone_number(said: str, names: Sequence[str]) -> int | None:
    """The number, from 1, of the milestone that a driver named or numbered. None if there is no such one.

    Names match whatever their case and punctuation, and are tried before numbers.
    """
    if said in names:
        return names.index(said) + 1
    if alike := [number for number, name in enumerate(names, 1) if key(name) == key(said) != ""]:
        return alike[0]
    return int(said) if said.isdecimal() and 1 <= int(said) <= len(names) else None
