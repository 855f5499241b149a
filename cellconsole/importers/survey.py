"""Holding result files to their limits, before the time is spent on reading them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cellconsole.errors import InputError
from cellconsole.importers.grid import MAX_TEXT_MB, Size, too_large
from cellconsole.importers.layout import Columns, Layout, find_layout
from cellconsole.importers.tablefile import measure, read_start

MAX_TRIALS = 4_000_000
_FIRST_ROWS = 1_000  # These show what a table is like.


class Surveyed(NamedTuple):
    path: Path
    size: Size
    room: int  # The trials that it has room for. A row of counts takes the room of two.


def survey(paths: Sequence[Path], columns: Columns) -> list[Surveyed]:
    if len(paths) > 1 and sum(path.stat().st_size for path in paths if path.is_file()) > MAX_TEXT_MB * 1e6:
        raise InputError(f"Together, these files are past the limit of {MAX_TEXT_MB} MB. Analyse fewer.")
    files: list[Surveyed] = []
    for path in paths:
        size = measure(path)
        files.append(Surveyed(path, size, _room(path, size, columns)))
        if sum(file.room for file in files) > MAX_TRIALS:
            raise too_large(path, f"{MAX_TRIALS:,} trials in all", "Give counts, or analyse it in parts.")
    return files


def _per_row(layout: Layout) -> int:
    return {"trials": 1, "duels": 2, "counts": 2, "wide": len(layout.outcome)}[layout.shape]


def _room(path: Path, size: Size, columns: Columns) -> int:
    if size.cells is not None:
        return size.cells
    with suppress(InputError):  # In JSON Lines, a column that the first rows lack may yet come.
        if start := read_start(path, size, _FIRST_ROWS):
            return (size.rows - start.numbers[0] + 1) * _per_row(find_layout(start, columns))
    return 2 * size.rows
