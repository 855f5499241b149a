"""Copies each attempt's attachments into the record on a separate thread, so that no start waits for them.

They are copied a fixed time after the episode, and logged at a later fixed time. If they were logged as soon
as they were ready, the event's time would reveal their size, and so perhaps the policy.
"""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from cellconsole.session import attachments
from cellconsole.session import events as ev
from cellconsole.session.measured import past_limits, record_measurements
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.session.trace_values import trace_values
from cellconsole.spec.measurements import Measurement

GRACE = 20.0  # Seconds after an episode in which the robot's side may finish its files.
# Seconds after the episode at which they are logged. If they are not ready then, it is the next multiple of
# this.
ROUND = 30.0
_LAST_GRACE = 2.0  # The shorter grace that applies once the study has stopped or the console is closing.
# For a trace that the next start must wait for: the seconds without a write that mean it is finished, and the
# longest wait.
_LIMIT_QUIET, _LIMIT_GRACE = 0.25, 2.0
_LIMIT_ROUND = 0.25  # Its reading is padded to a multiple of this, which hides a trace of several megabytes.
# Seconds before the originals are deleted. A program that still had one open would write into a deleted file.
_ORIGINALS_STAY = 600.0
_log = logging.getLogger(__name__)


@dataclass
class _Job:
    """One attempt whose attachments are being copied, or are waiting to be logged."""

    attempt: Attempt
    ended: float
    result: Future[tuple[dict[str, float], float]]  # Its traces' values, and when they were ready.


class Collector:
    """Copies and logs each attempt's attachments, and reads measurements from its traces.

    Call every method on the runner's thread, except `urgent_values`, which blocks.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._folder = session, session.folder
        self._thread, self._hurry = ThreadPoolExecutor(1, "attachments"), Event()
        self._jobs: deque[_Job] = deque()
        # The time and ticket of each logged attempt whose original files are not yet deleted.
        self._logged: deque[tuple[float, str]] = deque()
        self._in_use = self._folder.attachments.is_dir()  # This cell has been seen to attach files.
        # The attempts that have a folder and no job yet. A crash may have left some.
        self._open = {
            ticket: attempt
            for ticket, attempt in session.state.attempts.items()
            if attempt.attachments_seal is None and (self._folder.incoming / ticket).is_dir()
        }

    def prepare(self, attempt: Attempt) -> None:
        """Make the folder into which the robot's software can write this attempt's files."""
        self._open[attempt.ticket] = attempt
        with suppress(OSError):
            self._folder.incoming.mkdir(exist_ok=True)
            (self._folder.incoming / attempt.ticket).mkdir(exist_ok=True)

    def urgent_values(self, ticket: str, ended: float) -> dict[str, float] | None:
        """Read the traces' measurements at once, if any has a limit or decides pairs. Otherwise return None.

        The next start depends on such a value, so this blocks briefly until the files have stopped growing.
        """
        protocol = self._session.protocol
        traced = [measurement for measurement in protocol.measurements if measurement.trace]
        if not any(one.has_limit or one == protocol.deciding_measurement for one in traced):
            return None
        root = self._folder.incoming / ticket
        time.sleep(max(ended + _LIMIT_QUIET - time.monotonic(), 0))
        while True:
            names = [name for name in attachments.survey(root) if attachments.is_table(name)]
            growing = _growing(root, _LIMIT_QUIET).intersection(names)
            if not growing or time.monotonic() >= ended + _LIMIT_GRACE:
                break
            time.sleep(0.05)
        began, values = time.monotonic(), _guarded_values(traced, root, names, growing)
        time.sleep((began - time.monotonic()) % _LIMIT_ROUND)
        return values

    def record_urgent(self, ticket: str, values: dict[str, float] | None) -> None:
        if values is not None and self._session.state.attempts[ticket].moved:
            record_measurements(self._session, ticket, "trace", values)

    def log_late_peaks(self) -> None:
        """Log at once any value past its limit that was found only in a trace's final copy.

        It is a safety event, so it does not wait for the fixed time.
        """
        if not self._session.protocol.measurements:
            return
        for job in (job for job in self._jobs if job.result.done() and job.attempt.moved):
            values, _ = job.result.result()
            if set(past_limits(self._session.protocol.measurements, values)) - set(job.attempt.past_limit):
                record_measurements(self._session, job.attempt.ticket, "trace_kept", values)

    def tick(self, *, stopped: bool) -> None:
        """Start copying for attempts that have ended, and log those that are due.

        With `stopped`, no more trials follow, so it does not wait for the fixed times.
        """
        (self._hurry.set if stopped else self._hurry.clear)()
        now, measurements = time.monotonic(), self._session.protocol.measurements
        for attempt in [one for one in self._open.values() if one.score or (one.episode and one.footage)]:
            result = self._thread.submit(self._collect, attempt.ticket, now, measurements)
            self._jobs.append(_Job(self._open.pop(attempt.ticket), now, result))
        while self._jobs and (job := self._jobs[0]).result.done():
            values, ready = job.result.result()
            if not stopped and now < job.ended + ROUND * math.ceil((ready - job.ended) / ROUND):
                break
            self._record(job.attempt, values)
            self._logged.append((now, self._jobs.popleft().attempt.ticket))
        while self._logged and now > self._logged[0][0] + _ORIGINALS_STAY:
            self._thread.submit(attachments.delete_originals, self._folder, self._logged.popleft()[1])

    def close(self) -> None:
        """Copy and log the files of every attempt that has ended. Call it after the cell's programs exit."""
        try:
            self.tick(stopped=True)
        finally:
            self._thread.shutdown()
        self.tick(stopped=True)
        for _, ticket in self._logged:
            attachments.delete_originals(self._folder, ticket)
        # Empty folders are removed only at the close, since a program that stays loaded would fail if its
        # folder disappeared.
        still_open = {self._folder.incoming / ticket for ticket in self._open}
        for place, _, _ in os.walk(self._folder.incoming, topdown=False):
            if Path(place) not in still_open:
                with suppress(OSError):
                    Path(place).rmdir()

    def _collect(
        self, ticket: str, ended: float, measurements: tuple[Measurement, ...]
    ) -> tuple[dict[str, float], float]:
        root, folder = self._folder.incoming / ticket, self._folder
        self._hurry.wait(ended + GRACE - time.monotonic())
        self._in_use = self._in_use or bool(attachments.survey(root))
        while self._in_use and (waited := time.monotonic() - ended) < GRACE:
            if waited >= _LAST_GRACE and not _growing(root, attachments.QUIET):
                break
            time.sleep(0.05)
        files = []
        try:
            attachments.keep(folder, ticket)
            files = attachments.parse(attachments.stored_manifest(folder, ticket)).files
        except Exception:  # The originals stay, and a failed copy must not cost the trial.
            _log.debug("The attachments of %s were not kept.", ticket, exc_info=True)
        names, unfinished = [file.name for file in files], {file.name for file in files if file.unfinished}
        originals = list(attachments.survey(root))
        if set(originals) - set(names):  # A trace that found no room in the record may still hold a peak.
            unfinished = _growing(root, attachments.QUIET)
            return _guarded_values(measurements, root, originals, unfinished), time.monotonic()
        return _guarded_values(measurements, folder.attachments / ticket, names, unfinished), time.monotonic()

    def _record(self, attempt: Attempt, values: dict[str, float]) -> None:
        session, ticket = self._session, attempt.ticket
        if attempt.moved:
            record_measurements(session, ticket, "trace_kept", values)
        seal = attachments.seal(session.allocation, ticket, attachments.stored_manifest(self._folder, ticket))
        session.record(ev.AttachmentsSealed(ticket=ticket, seal=seal))


def _growing(root: Path, quiet: float) -> set[str]:
    return {
        name for name, seen in attachments.survey(root).items() if attachments.written_within(seen, quiet)
    }


def _guarded_values(
    measurements: Sequence[Measurement], root: Path, names: list[str], unfinished: set[str]
) -> dict[str, float]:
    try:
        return trace_values(measurements, root, names, unfinished)
    except Exception:  # A bad file loses its own values, and must not stop the runner.
        _log.debug("The traces in %s were not read.", root, exc_info=True)
        return {}
