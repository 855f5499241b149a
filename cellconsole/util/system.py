"""The one seam for what differs between operating systems."""

import os
import shlex
import signal
import stat
import struct
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from subprocess import PIPE, Popen
from typing import BinaryIO

POSIX = os.name == "posix"
_NAMES_THE_TERMINAL = ("GPG_TTY", "SSH_TTY", "STY", "TMUX", "TMUX_PANE", "TTY")

# The signals that mean "close now": the terminal went away, or the machine is shutting down.
CLOSING_SIGNALS = (signal.SIGTERM, signal.SIGHUP) if POSIX else (signal.SIGTERM,)

# An unplugged serial adapter can raise termios.error, which is no OSError.
TERMINAL_ERRORS: tuple[type[Exception], ...] = (import_module("termios").error,) if POSIX else ()


def video_formats(node: Path) -> set[str]:
    """The four-letter codes of the pictures that a Linux video node offers. Raises OSError."""
    if sys.platform != "linux":
        raise OSError("only Linux has video nodes")
    enumerate_formats, capture, found = 0xC0405602, 1, list[str]()  # VIDIOC_ENUM_FMT, of videodev2.h.
    with node.open("rb", buffering=0) as device, suppress(OSError):  # An error ends the list.
        while True:
            answer = import_module("fcntl").ioctl(
                device, enumerate_formats, struct.pack("II56x", len(found), capture)
            )
            found.append(answer[44:48].decode("latin-1"))
    return set(found)


def shell_word(text: object) -> str:
    """Quoted for a command that a person will paste into this system's shell."""
    return shlex.quote(str(text)) if POSIX else subprocess.list2cmdline([str(text)])


def elapsed() -> float:
    """Seconds on a clock that nobody can set and that, unlike `time.monotonic`, counts a suspend."""
    if POSIX:
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
    return time.monotonic()


def sync(descriptor: int) -> None:
    """Wait until the file is on the disk. On macOS, `fsync` only hands it to the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Network file systems do not offer it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    os.fsync(descriptor)


def use_utf8_output() -> None:
    """Redirected output is cp1252 on Windows, which lacks the signs that the tables use."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper) and not stream.encoding.lower().startswith("utf"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


@contextmanager
def silenced_errors() -> Iterator[None]:
    """Discard what native code writes to the standard error. Only macOS needs it, and only for imports."""
    if sys.platform != "darwin":
        yield
        return
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)


def allow_background_reads() -> None:
    """Reading a terminal from the background would stop the whole process."""
    if POSIX:
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)


def open_plain_file(path: Path) -> BufferedReader:
    """Open a file that another program controls. A link or a pipe raises OSError, and never blocks."""
    guards = os.O_NOFOLLOW | os.O_NONBLOCK if POSIX else 0
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | guards))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError("it is no plain file")
    return file


def sync_folder(folder: Path) -> None:
    """Make a file's creation or renaming survive a power cut. Windows cannot open a folder to do so."""
    if POSIX:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def open_pty() -> tuple[int, int, str]:
    """A raw pseudo-terminal: its two descriptors, and the path that a serial client opens."""
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    return ours, theirs, os.ttyname(theirs)


def start_in_own_session(
    arguments: Sequence[str],
    output: BinaryIO,
    source: int,
    shared: Sequence[int],
    folder: Path,
    added_environment: dict[str, str],
) -> "Popen[bytes]":
    """With no terminal, so that it can neither draw on the operator's screen nor read their keys."""
    if not POSIX:
        raise OSError("programs can be run only on Linux and other POSIX systems")
    return Popen(
        arguments,
        stdin=source,
        stdout=output,
        stderr=output,
        cwd=folder,
        env=_child_environment() | added_environment,
        pass_fds=shared,
        start_new_session=True,
    )


def start_with_pipes(
    arguments: Sequence[str], errors: BinaryIO, output: BinaryIO | int = PIPE
) -> "Popen[bytes]":
    """Likewise with no terminal, on any system."""
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    return Popen(
        arguments,
        stdin=PIPE,
        stdout=output,
        stderr=errors,
        env=_child_environment(),
        start_new_session=POSIX,
        creationflags=flags,
    )


def _child_environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _NAMES_THE_TERMINAL}
    return environment | {"PYTHONUNBUFFERED": "1"}


def kill_tree(process: "Popen[bytes]") -> None:
    """With its group, where the system has groups and the number is still its own."""
    if POSIX and process.returncode is None:
        kill_group(process.pid)
    process.kill()
    process.wait()


def kill_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
