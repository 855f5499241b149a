"""The one seam for what differs between operating systems."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import BinaryIO

POSIX = os.name == "posix"
_M_ARENA_MAX = -8

# The signals that mean "close now": the terminal went away, or the machine is shutting down.
CLOSING_SIGNALS = (signal.SIGTERM, signal.SIGHUP) if POSIX else (signal.SIGTERM,)

# An unplugged serial adapter can raise termios.error, which is no OSError.
TERMINAL_ERRORS: tuple[type[Exception], ...] = (import_module("termios").error,) if POSIX else ()


def sync_folder(folder: Path) -> None:
    """Make a file's creation or renaming survive a power cut. Windows cannot open a folder to do so."""
    if POSIX:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def share_one_heap() -> None:
    """Call before threads start. glibc would give each its own heap, and keep the room freed in each."""
    if sys.platform == "linux":
        import ctypes

        mallopt = getattr(ctypes.CDLL(None), "mallopt", None)  # musl has none, and one heap.
        if mallopt:
            mallopt(_M_ARENA_MAX, 1)


def open_pty() -> tuple[int, int, str]:
    """A raw pseudo-terminal: its two descriptors, and the path that a serial client opens."""
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    return ours, theirs, os.ttyname(theirs)


_KEEPER = """
import os, signal
for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
    signal.signal(each, signal.SIG_IGN)
os.read(0, 1)
os.killpg(0, signal.SIGKILL)
"""


class Keeper:
    """The leader of a process group, which it kills as soon as this process is gone."""

    def __init__(self, holding: int) -> None:
        command = [sys.executable, "-I", "-S", "-c", _KEEPER]
        self._process = Popen(
            command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, pass_fds=[holding], process_group=0
        )
        self.group = self._process.pid

    def kill_group(self) -> None:
        if self._process.returncode is None:  # Until it is reaped, its number is not given to another.
            with suppress(OSError):
                os.killpg(self.group, signal.SIGKILL)

    def close(self) -> None:
        self._process.communicate()


def start_kept_group(arguments: Sequence[str], output: BinaryIO) -> tuple["Popen[bytes]", Keeper, int]:
    """Start a program under a keeper, and give the descriptor that writes to its input.

    The keeper holds that descriptor too, so the program is killed before it can see its input end.
    """
    if not POSIX:
        raise OSError("programs can be run only on Linux and other POSIX systems")
    theirs, ours = os.pipe()
    os.set_blocking(ours, False)
    keeper = Keeper(ours)
    try:
        environment = os.environ | {"PYTHONUNBUFFERED": "1"}
        program = Popen(
            arguments, stdin=theirs, stdout=output, stderr=output, env=environment, process_group=keeper.group
        )
    except BaseException:
        keeper.close()
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return program, keeper, ours
