"""Whether the disk has room for the trials to come."""

import shutil
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from cellconsole.spec.protocol import Protocol
from cellconsole.spec.wiring import Wiring
from cellconsole.util.errors import Problem

USUAL_CLIP = 200_000  # Bytes a second from a 720p camera, until one has been measured.
_RESERVE = 20_000_000  # Below this, the next trial might not be saved.
_FULL = 1_000_000  # Below this, any write may fail.
_DISK_FULL = Problem("disk", "It is full.", "Free some space.")


def disk_problem(folder: Path, protocol: Protocol | None, trials: int, rate: float) -> Problem | None:
    """`rate` is in bytes a second, for all cameras together."""
    free, needed = bytes_free(folder), _RESERVE + (bytes_needed(protocol, trials, rate) if protocol else 0)
    if free >= needed:
        return None
    return Problem("disk", f"{size(free)} is free, and up to {size(needed)} is needed.", "Free some space.")


def full_disk(folder: Path) -> Problem | None:
    """The problem, if the disk is full. A policy's program would then crash, or lose what it prints."""
    with suppress(OSError):  # A folder that has gone is the log's to report.
        return _DISK_FULL if shutil.disk_usage(folder).free < _FULL else None
    return None


def usual_rate(wiring: Wiring) -> float:
    return USUAL_CLIP * len(wiring.cell.cameras)


def bytes_needed(protocol: Protocol, trials: int, rate: float) -> float:
    """With every episode running to its time limit."""
    return trials * (5000 + rate * (2 + fmean(task.time_limit for task in protocol.tasks)))


def bytes_free(folder: Path) -> int:
    return shutil.disk_usage(
        next(each for each in (folder, *folder.absolute().parents) if each.exists())
    ).free


def size(number: float) -> str:
    return f"{number / 1e9:,.1f} GB" if number >= 1e9 else f"{number / 1e6:.1f} MB"
