"""What the readers of every format share: the limits, and finding the header."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from cellconsole.external.readers.cells import number
from cellconsole.util.errors import InputError

MAX_ROWS = 1_200_000
MAX_COLUMNS = 2_000
MAX_ROW_MB = 1
MAX_TEXT_MB = 250
MAX_JSON_MB = 100
MAX_JSON_VALUES = 4_000_000
MAX_WORKBOOK_MB = 30  # Unpacked.
SAMPLE = 60  # The header is among this many rows that are not empty.
_MOST_CELLS = 40_000_000


class Row(NamedTuple):
    number: int  # As an editor or a spreadsheet shows it. In a JSON list, the place of the record.
    cells: list[str]


def too_large(path: Path, limit: str, remedy: str = "Split it, or give counts instead.") -> InputError:
    return InputError(f"{path} is past the limit of {limit}. {remedy}")


def most_columns(rows: int) -> int:
    """JSON and workbooks leave empty cells out, so a small file could fill a vast table."""
    return min(MAX_COLUMNS, _MOST_CELLS // max(rows, 1))


def first_columns(columns: int) -> str:
    return f"Only its first {columns:,} columns were read."


def is_comment(cells: Sequence[str]) -> bool:
    """A column may be called "#" or "# of trials", so a comment is alone in its row, or is a sentence."""
    first = cells[0]
    return first.startswith("#") and (len(first.split()) > 3 or not any(cells[1:]))


def find_header(sample: Sequence[Row]) -> int | None:
    """The place of the header in the first rows, below any title."""
    rows = [row.cells for row in sample]
    if not rows:
        return None
    lower = rows[len(rows) // 2 :]
    filled = median_low(sum(map(bool, cells)) for cells in lower)
    reach = median_low(max(at for at, cell in enumerate(cells) if cell) for cells in lower)
    for at, cells in enumerate(rows):
        # Remarks to the right of the table may have no heading.
        if 2 * sum(map(bool, cells)) <= filled or not any(cells[reach - (reach > 2) :]):
            continue
        if not _heads_numbers(rows[at + 1 :], sum(map(bool, cells))):
            return None if all(number(cell) is not None for cell in cells if cell) else at
    return None


def _heads_numbers(rows: list[list[str]], at_least: int) -> bool:
    """Whether the first row is itself a header: words that never recur, over a column of numbers."""
    if len(rows) < 2 or sum(map(bool, rows[0])) < at_least:
        return False
    below = {
        at: [cells[at] for cells in rows[1:] if at < len(cells) and cells[at]]
        for at, name in enumerate(rows[0])
        if name
    }
    if any(number(rows[0][at]) is not None or rows[0][at] in cells for at, cells in below.items()):
        return False
    return any(cells and all(number(cell) is not None for cell in cells) for cells in below.values())
