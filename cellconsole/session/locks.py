"""One console per session and per cell. The operating system drops the locks when a console dies."""

import getpass
import hashlib
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cellconsole.session.device_names import names_of
from cellconsole.session.folder import Folder
from cellconsole.util.errors import CheckError


class Held(CheckError):
    """Another console holds the lock."""


@contextmanager
def hold_session(folder: Folder) -> Iterator[None]:
    with _hold(folder.console_lock, f"The session {folder.path}", folder):
        yield


@contextmanager
def hold_cell(devices: Iterable[str], folder: Folder) -> Iterator[None]:
    """Lock each of a cell's devices.

    The locks are in the temporary folder, so other accounts see them too.
    """
    with ExitStack() as stack:
        known = {alias: device for device in devices for alias in names_of(device)}
        for alias, device in sorted(known.items()):
            stack.enter_context(_hold(_machine_lock(alias), f"The cell at {device}", folder))
        yield


@contextmanager
def hold_cell_by_name(name: str | None, folder: Folder) -> Iterator[None]:
    """Hold a cell that has no address, such as one whose policies are programs on this PC.

    Nothing tells two such cells apart but the names in their cell files. Those with no name are one cell.
    """
    what = f"The cell {name}" if name else "This PC's cell"
    advice = " If this is another cell on the same PC, give its cell file a `fleet.name` of its own."
    with _hold(_machine_lock(f"cell named {(name or '').casefold()}"), what, folder, advice):
        yield


def _machine_lock(key: str) -> Path:
    return Path(
        tempfile.gettempdir(), f"cellconsole-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}.lock"
    )


@contextmanager
def _hold(path: Path, what: str, folder: Folder, advice: str = "") -> Iterator[None]:
    lock, note = FileLock(path, mode=0o666), path.with_suffix(".holder")
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        holder = "another console"
        with suppress(OSError):
            holder = note.read_text("utf-8", "replace")[:500] or holder
        raise Held(
            f"{what} is in use by {holder}. Close that console, or use `cellconsole watch`.{advice}"
        ) from None
    try:
        with suppress(OSError, KeyError):  # The note is a courtesy: a full disk must not stop a resume.
            note.unlink(missing_ok=True)
            with note.open("x", encoding="utf-8", errors="replace") as file:
                since = time.strftime("%Y-%m-%d %H:%M")
                file.write(f"{getpass.getuser()} (process {os.getpid()}, since {since}, in {folder.path})")
        yield
    finally:
        with suppress(OSError):
            note.unlink()
        lock.release()
