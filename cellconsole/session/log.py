"""The append-only, hash-chained event log.

A line is one JSON object whose last key is `hash`: the SHA-256 of the previous line's hash, as hex,
followed by this line's bytes up to the comma before `"hash"`.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from cellconsole.session.events import FORMAT, WINDING_UP, AnyEvent, Event, Recovered
from cellconsole.util.errors import CheckError
from cellconsole.util.outputs import refuse_inside_record
from cellconsole.util.system import sync

Clock = Callable[[], datetime]

_TAIL = len(b',"hash":""}\n') + 64
_LOCK_PATIENCE = 10.0
MAX_LINE = 64_000_000  # Bytes. One import of grades is one line.


class StorageError(CheckError):
    """A write failed, and none of its events was recorded."""


class BrokenLog(CheckError):
    """The log is missing, damaged or changed, or is from a later release."""


def utc_now() -> datetime:
    return datetime.now(UTC)


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(AnyEvent)


def _link(head: str, body: bytes) -> tuple[str, bytes]:
    digest = hashlib.sha256(head.encode() + body).hexdigest()
    return digest, body + b',"hash":"' + digest.encode() + b'"}\n'


class EventLog:
    """Reads and appends a session's events.

    It passes every event to `apply`, whichever process wrote it: once, in order, and only after it is on
    disk.
    """

    def __init__(
        self, path: Path, lock: Path, apply: Callable[[Event], None], clock: Clock = utc_now
    ) -> None:
        self.path = path
        self.damaged = False  # The last line begins with NUL bytes, as a power cut can leave it.
        self.head, self.length, self._offset = "", 0, 0
        self.work_head = ""  # The head, ignoring any last events of the WINDING_UP kinds.
        self._lock = FileLock(lock, timeout=_LOCK_PATIENCE)
        self._may_write = False
        self._apply = apply
        self._clock = clock
        self._parse = _adapter().validator.validate_json

    def catch_up(self) -> bool:
        """Read what has been appended, taking no lock. An unfinished last line is not yet an event."""
        size, self.damaged = self._size(), False
        if size < self._offset:
            raise BrokenLog(f"{self.path} has been cut short while in use. Restore it from a copy.")
        before = self.length
        if size > self._offset:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline(MAX_LINE)).endswith(b"\n"):
                    if line.startswith(b"\0") and self.length and b"\n" not in file.readline(MAX_LINE):
                        self.damaged = True
                        break
                    self._take(line)
            if len(line) == MAX_LINE:
                raise BrokenLog(
                    f"{self.path}:{self.length + 1}: this line is over the limit of {MAX_LINE // 10**6} MB, "
                    "so it is no event. Restore the log from a copy."
                )
        return self.length > before

    def unread(self) -> bytes:
        """What follows the last event: an unfinished or a damaged line."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            return file.read(2 * MAX_LINE)

    def line_with(self, head: str) -> int:
        """The number of the event that has this hash, or 0."""
        ending = f',"hash":"{head}"}}\n'.encode(errors="replace")
        with self.path.open("rb") as file:
            lines = enumerate(islice(file, self.length), 1)
            return next((number for number, line in lines if line.endswith(ending)), 0)

    def _size(self) -> int:
        try:
            return self.path.stat().st_size
        except (FileNotFoundError, NotADirectoryError) as error:
            raise BrokenLog(f"{self.path} was moved or removed while in use. Put it back.") from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, so that a check of the state and an append are one step."""
        self._size()  # Taking the lock would make a folder where the session used to be.
        if not self._may_write:
            refuse_inside_record(self.path.parent)  # An archive's copy of a session is only read.
            self._may_write = True
        try:
            self._lock.acquire()
        except Timeout as error:
            raise StorageError(f"Another program keeps {self.path.name} locked. End it.") from error
        except OSError as error:
            raise self._cannot_write(error) from error
        try:
            self.catch_up()
            yield
        except BrokenLog:
            self._remove_stray_folder()
            raise
        finally:
            self._lock.release()

    def _remove_stray_folder(self) -> None:
        """Remove the folder that taking the lock made, if the session was moved at that very moment."""
        lock, folder = Path(self._lock.lock_file), self.path.parent
        with suppress(OSError):
            if [*folder.iterdir(), *lock.parent.iterdir()] == [lock.parent, lock]:
                lock.unlink()
                lock.parent.rmdir()
                folder.rmdir()

    def append(self, events: Sequence[Event]) -> None:
        with self.locked():
            if self.damaged and not any(isinstance(event, Recovered) for event in events):
                raise BrokenLog(f"The last line of {self.path} is damaged. See `cellconsole recover --help`.")
            head, now, lines = self.head, self._clock(), []
            for number, event in enumerate(events, self.length + 1):
                body = _adapter().dump_json(replace(event, n=number, at=now), exclude_none=True)
                self._parse(body)  # What could not be read back must never be written.
                head, line = _link(head, body[:-1])
                if len(line) > MAX_LINE:
                    raise StorageError(f"An event is limited to {MAX_LINE // 10**6} MB. Enter less at once.")
                lines.append(line)
            self._write(b"".join(lines))
            self.damaged = False
            for line in lines:
                self._take(line)

    def _write(self, content: bytes) -> None:
        try:
            with self.path.open("r+b") as file:
                # A crash or a full disk can leave part of a line, which was never acknowledged.
                if file.seek(0, os.SEEK_END) > self._offset:
                    file.truncate(self._offset)
                file.seek(self._offset)
                file.write(content)
                file.flush()
                sync(file.fileno())
        except OSError as error:
            with suppress(OSError):
                os.truncate(self.path, self._offset)
            raise self._cannot_write(error) from error

    def _cannot_write(self, error: OSError) -> StorageError:
        return StorageError(
            f"The log cannot be written ({error.strerror}). Free some space, or check who owns it."
        )

    def _take(self, line: bytes) -> None:
        number = self.length + 1
        if number == 1 and (stamp := re.search(rb'"format":(\d{1,9})', line)) and int(stamp[1]) > FORMAT:
            raise BrokenLog(f"{self.path} has format {int(stamp[1])}, from a later cellconsole. Upgrade it.")
        head, expected = _link(self.head, line[:-_TAIL])
        if line != expected:
            raise BrokenLog(
                f"{self.path}:{number}: the hash chain breaks here: this line was changed or moved, "
                "or one before it was removed. Restore the log from a copy."
            )
        try:
            self._apply(event := self._parse(line))
        except (ValidationError, LookupError, TypeError, OverflowError) as error:
            raise BrokenLog(
                f"{self.path}:{number}: this event is unknown or does not follow from those before it. "
                "If a later cellconsole wrote it, upgrade."
            ) from error
        self.head, self.length = head, number
        if not isinstance(event, WINDING_UP):
            self.work_head = head
        self._offset += len(line)
