"""Watching the cell: safety counters, stops, faults and cameras, and what the operator must confirm."""

import time
from collections import Counter
from collections.abc import Mapping
from copy import copy

from cellconsole.cell.interfaces import Cell, Reading
from cellconsole.session import events as ev
from cellconsole.session.store import Session
from cellconsole.spec.terms import STOP_KINDS, SafetyKind
from cellconsole.util.errors import Problem
from cellconsole.util.stalls import stall_detector
from cellconsole.util.text import spoken
from cellconsole.video.interfaces import CameraHealth, Clip, Recorder

_COUNTER_RANGE = 65536
_UNWRITTEN = "The log could not be written."
RESUMED = "The session was resumed. Nothing has moved."


class CellMonitor:
    """Reads the cell and cameras, logs safety events, and holds alerts until they are confirmed."""

    def __init__(self, session: Session, cell: Cell, recorder: Recorder) -> None:
        self._session, self._cell, self._recorder = session, cell, recorder
        self.reading = Reading()
        self.cameras: list[CameraHealth] = []
        self.checked = False  # Every device has passed its check since this console opened.
        self.failures: list[Problem] = []  # From the latest check or recovery.
        self.storage: str | None = None
        self._alerts = [RESUMED] if session.state.attempts else []
        self._stalls, self._woke = stall_detector(), time.monotonic()
        # How many safety events, alerts and stalls there have been. Automatic motion stops when it rises.
        self.disturbances = 0
        self.last_disturbance, self.disturbed_at = "", 0.0  # In words, and on the monotonic clock.
        self._unlogged: list[ev.Event] = []
        self._troubles: set[str] = set()
        self._moved: set[str] = set()
        self._past_limits = len(session.state.past_limits)  # How many the operator has been told of.
        # Counting goes on from where the last console left off, so that nothing between the two is missed.
        self._counters: Mapping[SafetyKind, int] | None = copy(session.state.counters)
        self._epoch = session.state.epoch

    @property
    def alert(self) -> str | None:
        """All that has happened since the operator last confirmed, newest first."""
        return " ".join(reversed(self._alerts)) or None

    def blockers(self, *, cameras: bool) -> tuple[str, ...]:
        """The problems that hold at this moment, and forbid any motion until they clear."""
        problems = [*self.failures, *self.reading.problems] if self.checked else self.failures
        if cameras:
            problems = [*problems, *(camera.problem for camera in self.cameras if camera.problem)]
        stops = [
            f"{spoken(kind).capitalize()} is active. Clear it at the cell."
            for kind in sorted(self.reading.stops)
        ]
        return tuple(dict.fromkeys([*([self.storage] if self.storage else []), *stops, *map(str, problems)]))

    def look(self, *, recording: bool) -> None:
        """Take a reading, and raise an alert for each trouble that is new."""
        self.reading, self.cameras = self._cell.reading(), self._recorder.health()
        if self._stalls.woke() > self._woke:  # Someone may have gone in to a console that looked dead.
            self._woke = self._stalls.woke()
            self._disturb("The console froze for over a second.")
        troubles = {f"{spoken(kind).capitalize()}." for kind in self.reading.stops}
        if self.checked:
            troubles |= {f"{problem.device}: {problem.message}" for problem in self.reading.problems}
        if recording:
            troubles |= {
                f"{c.name}: {c.problem.message} Its clip is cut short." for c in self.cameras if c.problem
            }
        for trouble in sorted(troubles - self._troubles):
            self.raise_alert(trouble)
        self._troubles = troubles
        moved = {camera.name for camera in self.cameras if camera.moved}
        for name in sorted(moved - self._moved):
            self.raise_alert(f"The camera {name} has moved or been swapped.", ev.CameraMoved(camera=name))
        self._moved = moved
        for ticket, name in self._session.state.past_limits[self._past_limits :]:
            self.show(f"{name} was past its limit in {ticket}.")
            self._past_limits, self.disturbances = self._past_limits + 1, self.disturbances + 1

    def count(self, ticket: str | None, seconds: float | None) -> None:
        """Note a safety event for each rise in the controller's counters since the last call."""
        counters, before = self.reading.counters, self._counters
        if counters is None:
            return
        news: Counter[SafetyKind] = Counter()
        for kind in counters.keys() & (before or {}).keys():
            assert before is not None
            restarted = self.reading.epoch != self._epoch and counters[kind] < before[kind]
            rise = (counters[kind] - before[kind]) % _COUNTER_RANGE
            # A counter that fell was reset by hand, or its controller was replaced. That is no event.
            news[kind] = counters[kind] if restarted else rise if rise < _COUNTER_RANGE // 2 else 0
        self._counters, self._epoch = dict(counters), self.reading.epoch
        for kind, number in sorted((+news).items()):
            self.intervened(
                ev.SafetyLogged(ticket=ticket, kind=kind, source="controller", count=number, seconds=seconds)
            )

    def intervened(self, event: ev.SafetyLogged) -> None:
        self._unlogged.append(event)
        self._disturb(f"{spoken(event.kind).capitalize()}.")
        if event.kind in STOP_KINDS:
            # A keyed stop may be taken back. The cell is checked all the same, so the words must stay true.
            keyed = " was keyed" if event.source == "operator" else ""
            self.show(f"{spoken(event.kind).capitalize()}{keyed}.")

    def raise_alert(self, message: str, event: ev.Event | None = None) -> None:
        """Show an alert that the operator must confirm, and queue its event for the log."""
        if event or not any(alert.startswith(message) for alert in self._alerts):
            self._unlogged.append(event or ev.Fault(message=message))
        self.show(message)
        self._disturb(message)

    def note(self, event: ev.Event) -> None:
        """Queue an event for the next `flush`. Unlike a direct write, it is not lost if the disk is full."""
        self._unlogged.append(event)

    def _disturb(self, cause: str) -> None:
        self.disturbances += 1
        self.last_disturbance, self.disturbed_at = cause, time.monotonic()

    def show(self, message: str) -> None:
        """Add an alert without logging it. If one message begins with another, only the longer is kept."""
        same = [alert for alert in self._alerts if alert.startswith(message) or message.startswith(alert)]
        self._alerts = [
            *(alert for alert in self._alerts if alert not in same),
            max([message, *same], key=len),
        ]

    def check_clips(self, clips: list[Clip]) -> None:
        """Alert if a clip was not saved whole. A nearly full disk can cause that with no other sign."""
        whole = {clip.camera for clip in clips if clip.complete}
        told = {alert.partition(":")[0] for alert in self._alerts}
        if spoiled := [camera.name for camera in self.cameras if camera.name not in whole | told]:
            self.raise_alert(
                f"{', '.join(spoiled)}: The clip was not saved whole. Check the camera and the disk."
            )

    def lose_storage(self, cause: str) -> None:
        """Note that the log cannot be written.

        A fault event is queued even if the alert is already showing, because a successful write of that event
        is how the console learns that the disk has room again.
        """
        if self.storage is None:
            self.storage = cause
            self.raise_alert(_UNWRITTEN, ev.Fault(message=_UNWRITTEN))

    def flush(self) -> None:
        """Log the queued events. If the disk is full, they stay queued for the next try."""
        if not self._unlogged:
            return
        self._session.record(*self._unlogged)
        self._unlogged.clear()
        self.storage = None

    def confirm(self) -> None:
        self._session.record(ev.Confirmed())
        self._alerts = []
        if self._moved:
            self._recorder.accept_view()
