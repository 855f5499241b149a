"""The one seam for what differs between operating systems."""

import os
import signal
from pathlib import Path

POSIX = os.name == "posix"

# The signals that mean "close now": the terminal went away, or the machine is shutting down.
CLOSING_SIGNALS = (signal.SIGTERM, signal.SIGHUP) if POSIX else (signal.SIGTERM,)


def sync_folder(folder: Path) -> None:
    """Make a file's creation or renaming survive a power cut. Windows cannot open a folder to do so."""
    if POSIX:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_durably(path: Path, content: bytes, mode: int = 0o644) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)
