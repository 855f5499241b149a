"""Two ways for the kernel itself to refuse a write, and traps that spring one at a chosen write."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from threading import RLock
from unittest.mock import patch

from cellconsole.session.events import Maintenance
from cellconsole.session.log import EventLog, StorageError
from cellconsole.session.store import Session
from cellconsole.util.errors import ConsoleError

NAMESPACE = ("unshare", "--user", "--map-root-user", "--mount")
_PAGE = resource.getpagesize()
_HALF_A_LINE = 50  # Bytes.


def can_mount(folder):
    command = [*NAMESPACE, "mount", "-t", "tmpfs", "none", folder]
    return bool(shutil.which("unshare")) and not subprocess.run(command, capture_output=True).returncode


class Tmpfs:
    """A small file system that really fills. Only for a process that was started under NAMESPACE."""

    def __init__(self, home):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", home], check=True)
        self._home = home

    def fill(self, room=0):
        """What fits into a file's last page is still written, so `room` has no effect."""
        with (self._home / "ballast").open("ab", buffering=0) as ballast:
            for size in (2**20, _PAGE):
                while shutil.disk_usage(self._home).free >= size:
                    try:
                        ballast.write(bytes(size))
                    except OSError:
                        break

    def free(self):
        (self._home / "ballast").unlink(missing_ok=True)


class SizeLimit:
    """RLIMIT_FSIZE: no file of this process grows past `room` bytes."""

    def __init__(self, home):
        self._usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(self, room=0):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, self._usual[1]))

    def free(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, self._usual)


class Traps:
    """Fills the disk just before a chosen write. It stays full until `free`."""

    def __init__(self, space, home):
        self.full = False
        self.sprung = Counter()
        self.first_events_refused = set()
        self.opening = lambda name: False  # Whether to spring as this file is opened for writing.
        self.events = False  # Whether to spring at the first event of each type.
        self._space, self._home, self._busy = space, str(home), False
        self._keeping = RLock()  # Whoever holds it keeps the disk full, however slow their write.
        sys.addaudithook(self._audit)

    def spring(self, what, room=0):
        self.sprung[what] += 1
        self._busy = True
        self._space.fill(room)
        self.full, self._busy = True, False

    def once(self, file):
        self.opening = lambda name: name == file and f"file {name}" not in self.sprung

    def set_again(self, what):
        """For an event that other code writes too."""
        self.sprung[f"{what} before"] += self.sprung.pop(what)

    def sweep(self, operation):
        """Fill the disk at the operation's first write, then at ever later ones, until it gets through."""
        for target in chain(range(16), (2**power for power in count(4))):
            writes = count()
            self.opening = lambda name: next(writes) == target  # noqa: B023
            try:
                operation()
                break
            except ConsoleError as error:
                assert self.full and re.search("No space left|File too large", str(error)), error
            finally:
                self.opening = lambda name: False
                self.free()

    def free(self):
        with self._keeping:
            self._space.free()
            self.full = False

    @contextmanager
    def held(self, what):
        """Full for just this block. It counts only if the block fails."""
        with self._keeping:
            self._space.fill(0)
            try:
                yield
            except Exception:
                self.sprung[what] += 1
                raise
            finally:
                self._space.free()

    def _audit(self, event, details):
        if event == "open" and not (self.full or self._busy) and details[2] & (os.O_WRONLY | os.O_RDWR):
            path = str(details[0])
            name = re.sub(r"[0-9A-Z]{3}-[0-9A-Z]{2}", "TICKET", Path(path).name)
            if path.startswith(self._home) and not name.endswith((".lock", ".holder")) and self.opening(name):
                self.spring(f"file {name}")

    @contextmanager
    def in_the_log(self):
        record, append = Session.record, EventLog.append

        def appending(log, events):
            """A session's first events are written before there is a session. A sweep meets them."""
            first = not log.length
            try:
                append(log, events)
            except StorageError:
                self.first_events_refused |= {event.type for event in events if first}
                raise

        def trapped(session, *events):
            names = list(map(_trap_name, events))
            fresh = [name for name in names if name not in self.sprung]
            if self.full or not (self.events and fresh):
                return record(session, *events)
            with self._keeping:
                self.spring(fresh[0], room=_room_for_half_a_line(session, record))
                record(session, *events)
            # Another thread gave a page back just then. The trap is set again.
            del self.sprung[fresh[0]]
            return None

        with patch.object(Session, "record", trapped), patch.object(EventLog, "append", appending):
            yield


def _trap_name(event):
    """Each motion, and each source of measurements, is written by other code and so has its own trap."""
    variant = event.source if event.type == "measured" else getattr(event, "motion", "")
    return f"event {event.type} {variant}".strip()


def _room_for_half_a_line(session, record):
    """The size that the log may reach. One that awaits recovery takes no event, so it was padded before."""
    if not session.signs.found:
        pad_to_a_page_end(session, record)
    return session.folder.events.stat().st_size - len(session.log.unread()) + _HALF_A_LINE


def pad_to_a_page_end(session, record=Session.record):
    """Leave room for half a line in the log's last page, so that the next one is torn."""
    log = session.folder.events
    before = log.stat().st_size
    record(session, Maintenance(note=""))
    size = log.stat().st_size
    record(session, Maintenance(note="." * (-(2 * size - before + _HALF_A_LINE) % _PAGE)))
