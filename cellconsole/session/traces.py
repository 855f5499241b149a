"""Traces: attachments that are CSV with a time column. They are read in pieces, and thinned as they come.

Thinning keeps each channel's highest and lowest sample in every stretch of time, so no peak is lost.
"""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from io import TextIOWrapper
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellconsole.util.system import open_plain_file
from cellconsole.util.tables.cells import key, number
from cellconsole.util.tables.delimited import SEPARATORS

MAX_TRACE_BYTES = 200_000_000
MAX_COLUMNS = 256
STRETCHES = 600  # Each gives two rows. A plot is about as many pixels wide.

Values = NDArray[np.float64]

_PIECE = 1 << 17  # Characters. Parsing holds the interpreter, which the runner shares, for 2 ms a piece.
_MOST_HELD = 1_000_000  # Values, beyond which those read so far are thinned.
_HEADER_WITHIN = 50  # Lines.
_UNITS = {"ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_TIME = re.compile(
    r"(?:t|time|time_?stamp|stamp|seconds|secs?|elapsed|elapsed_time)(?:_(?:s|secs?|seconds|(ms|us|μs|ns)))?"
)
_TRUTHS = {"true": 1.0, "false": 0.0}
_NO_SAMPLE = {"", "nan", "-nan", "na", "n/a", "none", "null"}
_YEAR_2001 = 1e9  # In Unix time. Anything later is taken for a date.
_CLOCKS_AGREE = 30.0  # Seconds by which a trace may miss its episode, and still be taken to share its clock.


class DamagedTrace(Exception):
    """The message says what is wrong with the file, as a clause that follows its name."""


@dataclass(frozen=True)
class Channel:
    """One column of numbers."""

    name: str
    values: Values  # One for each of the trace's times. NaN where there is no sample.
    last: float
    whole: bool  # False if a row or one of its cells was unreadable or infinite, which may hide a peak.

    @property
    def highest(self) -> float:
        return float(np.nanmax(self.values))

    @property
    def lowest(self) -> float:
        return float(np.nanmin(self.values))


@dataclass(frozen=True)
class Trace:
    times: Values  # Rising, in seconds on the file's own clock.
    channels: list[Channel]
    unread_rows: int

    def since_start(self, started: datetime, seconds: float) -> Values:
        """The trace's times as seconds from the episode's start.

        If they do not overlap the episode, the robot has its own clock, and the first row is taken as the
        start.
        """
        first, last = self.times[0], self.times[-1]
        zero = started.timestamp() if np.median(self.times) > _YEAR_2001 else 0.0
        overlaps = first - zero <= seconds + 1 and last - zero >= -_CLOCKS_AGREE
        times: Values = self.times - (zero if overlaps else first)
        return times


@dataclass(frozen=True)
class _Header:
    separator: str
    names: list[str]
    time: int  # Its column.
    unit: float  # Of the time, in seconds.


def read_trace(path: Path, wanted: Callable[[str], bool] = lambda column: True) -> Trace | None:
    """Read and thin a trace. None if it has no time column or no `wanted` column. Raises DamagedTrace."""
    try:
        with open_plain_file(path) as raw:
            encoding = json.detect_encoding(raw.read(4))
            raw.seek(0)
            pieces = _pieces(TextIOWrapper(raw, encoding, errors="replace"))
            header, rest = _find_header(next(pieces, []))
            if header is None or not any(map(wanted, header.names)):
                return None
            if os.fstat(raw.fileno()).st_size > MAX_TRACE_BYTES:
                raise DamagedTrace(f"is over the {MAX_TRACE_BYTES // 10**6} MB that a trace may have")
            if len(header.names) > MAX_COLUMNS:
                raise DamagedTrace(f"has more than the {MAX_COLUMNS} columns that a trace may have")
            return _read(header, chain([rest], pieces))
    except OSError as error:
        raise DamagedTrace(f"cannot be read ({error.strerror or error})") from error


def _pieces(text: TextIOWrapper) -> Iterator[list[str]]:
    """The file's lines, without blank ones, in batches."""
    rest, left = "", MAX_TRACE_BYTES  # It may be growing.
    while left > 0 and (read := text.read(_PIECE)):
        *lines, rest = (rest + read).split("\n")
        left -= len(read)
        if len(rest) > _PIECE:
            raise DamagedTrace("has a line that never ends")
        yield [line for line in lines if line and not line.isspace()]
    yield [rest] if rest.strip() else []


def _find_header(lines: list[str]) -> tuple[_Header | None, list[str]]:
    """The first line that names a time and something else, and the lines after it."""
    for at, line in enumerate(lines[:_HEADER_WITHIN]):
        separator = max(SEPARATORS, key=line.count)
        names = [name.strip() for name in _cells(line.lstrip("# "), separator)]
        times = [
            (column, found) for column, name in enumerate(names) if (found := _TIME.fullmatch(key(name)))
        ]
        # A remark such as "# time, 12.5" names no channel.
        if times and len(names) > 1 and not (line.startswith("#") and number(names[-1]) is not None):
            column, found = times[0]
            return _Header(separator, names, column, _UNITS.get(found[1], 1)), lines[at + 1 :]
    return None, []


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _read(header: _Header, pieces: Iterator[list[str]]) -> Trace:
    width, unread = len(header.names), 0
    held: list[Values] = []
    lasts, spoiled = np.full(width, np.nan), np.zeros(width, bool)
    for lines in pieces:
        if not (lines := [line for line in lines if not line.startswith("#")]):
            continue
        rows = _numbers(lines, header)
        timed = np.isfinite(rows[:, header.time])
        unread += int((~timed[0 if held else 1 :]).sum())  # The first row may give the units.
        if not len(rows := rows[timed]):
            continue
        spoiled |= (infinite := np.isinf(rows)).any(axis=0)
        rows[infinite] = np.nan
        latest = rows[len(rows) - 1 - np.isfinite(rows[::-1]).argmax(axis=0), np.arange(width)]
        lasts = np.where(np.isnan(latest), lasts, latest)
        held.append(rows)
        if sum(part.size for part in held) > _MOST_HELD:
            held = [thin(np.concatenate(held), header.time, _MOST_HELD // (8 * width))]
    numeric = [column for column in range(width) if column != header.time and np.isfinite(lasts[column])]
    if not numeric:
        raise DamagedTrace("has no row with a time and a number")
    rows = thin(np.concatenate(held), header.time, STRETCHES)
    channels = [
        Channel(header.names[column], rows[:, column], float(lasts[column]), not (unread or spoiled[column]))
        for column in numeric
        if header.names[column]  # One with no name numbers the rows.
    ]
    return Trace(_in_seconds(rows[:, header.time], header.unit), channels, unread)


def _numbers(lines: list[str], header: _Header) -> Values:
    """A row for each line. A blank cell is NaN, and an unreadable one infinite. A broken row has no time."""
    width = len(header.names)
    try:  # Ten times as quick, where every cell is a plain number.
        return np.loadtxt(lines, delimiter=header.separator, comments=None, ndmin=2).reshape(
            len(lines), width
        )
    except ValueError:
        rows = np.full((len(lines), width), np.nan)
    for row, line in zip(rows, lines, strict=True):
        cells = _cells(line, header.separator)
        if len(cells) >= width and not any(cells[width:]):
            row[:] = [_number(cell) for cell in cells[:width]]
            if math.isinf(row[header.time]):
                row[header.time] = _unix_time(cells[header.time])
    return rows


def _number(cell: str) -> float:
    if (word := cell.strip().lower()) in _NO_SAMPLE:
        return math.nan
    value = number(word.removesuffix("%"))
    return _TRUTHS.get(word, math.inf) if value is None else value


def _unix_time(cell: str) -> float:
    try:
        return datetime.fromisoformat(cell.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        return math.nan


def _in_seconds(times: Values, unit: float) -> Values:
    """Convert times to seconds. The unit of a Unix time is told from its size, if the header gives none."""
    usual = np.median(times)  # The first message of a ROS topic is often stamped 0.
    for dated in (1.0, *_UNITS.values()):
        if _YEAR_2001 < usual * dated < 5 * _YEAR_2001 and unit in (1, dated):
            return times * dated
    return times * unit


def thin(rows: Values, time: int, stretches: int) -> Values:
    """Reduce the rows to at most two for each stretch of time, without losing a peak.

    `time` is the number of the time column. A stretch's two rows have its first and last time, and each
    column's lowest and highest value, in the order in which they occurred.
    """
    rows = rows[np.argsort(rows[:, time], kind="stable")]
    if len(rows) <= 2 * stretches:
        return rows
    times = rows[:, time]
    shares = np.linspace(0, 1, stretches, endpoint=False)
    # Half are cut by time and half by count, so that neither a stray time nor a burst blurs the rest.
    by_length = np.searchsorted(times, times[0] * (1 - shares[::2]) + times[-1] * shares[::2])
    starts = np.union1d(by_length, (shares[1::2] * len(rows)).astype(int))
    starts = starts[starts < len(rows)]
    sizes, places = np.diff(starts, append=len(rows)), np.arange(len(rows), dtype=np.int32)[:, None]
    low, high = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
    low_at, high_at = (
        np.maximum.reduceat(places * (rows == extreme.repeat(sizes, axis=0)), starts)
        for extreme in (low, high)
    )
    rising = low_at <= high_at
    pairs = np.stack([np.where(rising, low, high), np.where(rising, high, low)], axis=1)
    return pairs.reshape(-1, rows.shape[1])
