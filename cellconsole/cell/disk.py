"""Whether the disk has room for the trials to come."""

import shutil
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from cellconsole.session.attachments import ROOM_FOR_TRIALS
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.wiring import Wiring
from cellconsole.util.errors import Problem

USUAL_CLIP = 200_000  # Bytes a second from a 720p camera, until one has been measured.
USUAL_ATTACHMENTS = 100_000  # Bytes a second: a trace of a dozen columns at 1 kHz.
_RESERVE = 20_000_000  # Below this, the next trial might not be saved.
_FULL = 1_000_000  # Below this, any write may fail.
_DISK_FULL = Problem("disk", "It is full.", "Free some space.")


def disk_problem(folder: Path, planned: float = 0) -> Problem | None:
    """The problem, if the disk lacks room for the next trial and `planned` bytes more."""
    free, needed = bytes_free(folder), _RESERVE + planned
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


def expects_attachments(protocol: Protocol, wiring: Wiring) -> bool:
    """Whether a measurement comes from a trace, or a program is given the attempt's folder."""
    cell = wiring.cell
    given = [
        cell.commands,
        cell.settings,
        *(policy.command for policy in cell.fleet.reached(protocol.policies)),
    ]
    return "{attachments}" in repr(given) or any(measurement.trace for measurement in protocol.measurements)


def bytes_needed(protocol: Protocol, wiring: Wiring, trials: int, rate: float) -> float:
    """With every episode running to its time limit. `rate` is in bytes a second, for all cameras together."""
    seconds = 2 + fmean(task.time_limit for task in protocol.tasks)
    attached = ROOM_FOR_TRIALS + trials * seconds * USUAL_ATTACHMENTS
    return trials * (5000 + rate * seconds) + (attached if expects_attachments(protocol, wiring) else 0)


def bytes_free(folder: Path) -> int:
    return shutil.disk_usage(
        next(each for each in (folder, *folder.absolute().parents) if each.exists())
    ).free


def size(number: float) -> str:
    return f"{number / 1e9:,.1f} GB" if number >= 1e9 else f"{number / 1e6:.1f} MB"
