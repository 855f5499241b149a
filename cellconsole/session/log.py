"""The append-only, hash-chained event log.

A line is one JSON object whose last key is `hash`: the SHA-256 of the previous line's hash, as hex,
followed by this line's bytes up to the comma before `"hash"`.
"""

import gc
import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from cellconsole.errors import CheckError
from cellconsole.session.events import FORMAT, AnyEvent, Event

Clock = Callable[[], datetime]

_TAIL = len(b',"hash":""}\n') + 64
_LOCK_PATIENCE = 10.0
_LONG_READ = 1_000_000
MAX_LINE = 64_000_000  # Bytes. One import of grades is one line.


class StorageError(CheckError):
    """Nothing of the append was recorded."""


class BrokenLog(CheckError):
    pass


@dataclass(frozen=True)
class Mark:
    """How far a log has been read."""

    head: str = ""
    length: int = 0
    offset: int = 0
    checksum: int = 0  # The CRC-32 of the bytes before `offset`.

    def is_in(self, path: Path) -> bool:
        """Whether the file still begins with what was read."""
        checksum, left = 0, self.offset
        with path.open("rb") as file:
            while part := file.read(min(left, _LONG_READ)):
                checksum, left = zlib.crc32(part, checksum), left - len(part)
        return not left and checksum == self.checksum


def utc_now() -> datetime:
    return datetime.now(UTC)


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(AnyEvent)


def _link(head: str, body: bytes) -> tuple[str, bytes]:
    digest = hashlib.sha256(head.encode() + body).hexdigest()
    return digest, body + b',"hash":"' + digest.encode() + b'"}\n'


@contextmanager
def _uncollected() -> Iterator[None]:
    """The fold makes no garbage, and looking for some would take a third of a long log's reading."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # With the next line, this files what was read among the old objects, unexamined.
        gc.unfreeze()
        if collecting:
            gc.enable()


class EventLog:
    """Hands every event, whichever process wrote it, to `apply`: once, in order, and only once durable."""

    def __init__(
        self,
        path: Path,
        lock: Path,
        apply: Callable[[Event], None],
        clock: Clock = utc_now,
        since: Mark | None = None,
    ) -> None:
        self.path = path
        since = since or Mark()
        self.head, self.length = since.head, since.length
        self._offset, self._checksum = since.offset, since.checksum
        self._lock = FileLock(lock, timeout=_LOCK_PATIENCE)
        self._apply = apply
        self._clock = clock
        self._parse = _adapter().validator.validate_json

    @property
    def mark(self) -> Mark:
        return Mark(self.head, self.length, self._offset, self._checksum)

    def catch_up(self) -> bool:
        """Read what has been appended, taking no lock. An unfinished last line is not yet an event."""
        size = self.path.stat().st_size
        if size < self._offset:
            raise BrokenLog(f"{self.path} has been cut short while in use. Restore it from a copy.")
        before = self.length
        if size > self._offset:
            reading = _uncollected() if size - self._offset > _LONG_READ else nullcontext()
            with self.path.open("rb") as file, reading:
                file.seek(self._offset)
                while (line := file.readline(MAX_LINE)).endswith(b"\n"):
                    self._take(line)
            if len(line) == MAX_LINE:
                raise BrokenLog(
                    f"{self.path}:{self.length + 1}: this line is over the limit of {MAX_LINE // 10**6} MB, "
                    "so it is no event. Restore the log from a copy."
                )
        return self.length > before

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, so that a check of the state and an append are one step."""
        try:
            self._lock.acquire()
        except Timeout as error:
            raise StorageError(f"Another program keeps {self.path.name} locked. End it.") from error
        except OSError as error:
            raise self._cannot_write(error) from error
        try:
            self.catch_up()
            yield
        finally:
            self._lock.release()

    def append(self, events: Sequence[Event]) -> None:
        with self.locked():
            head, now, lines = self.head, self._clock(), []
            for number, event in enumerate(events, self.length + 1):
                body = _adapter().dump_json(replace(event, n=number, at=now), exclude_none=True)
                self._parse(body)  # What could not be read back must never be written.
                head, line = _link(head, body[:-1])
                if len(line) > MAX_LINE:
                    raise StorageError(f"An event is limited to {MAX_LINE // 10**6} MB. Enter less at once.")
                lines.append(line)
            self._write(b"".join(lines))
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
                os.fsync(file.fileno())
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
            self._apply(self._parse(line))
        except (ValidationError, LookupError, TypeError, OverflowError) as error:
            raise BrokenLog(
                f"{self.path}:{number}: this event is unknown or does not follow from those before it. "
                "If a later cellconsole wrote it, upgrade."
            ) from error
        self.head, self.length = head, number
        self._offset += len(line)
        self._checksum = zlib.crc32(line, self._checksum)
