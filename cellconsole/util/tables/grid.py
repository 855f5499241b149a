"""What the readers of every format share: a row, and the limits."""

from pathlib import Path
from typing import NamedTuple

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
