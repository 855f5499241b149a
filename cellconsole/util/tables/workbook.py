"""Rows from an Excel workbook."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import cell_text
from cellconsole.util.tables.grid import (
    MAX_ROWS,
    MAX_WORKBOOK_MB,
    SAMPLE,
    Row,
    first_columns,
    most_columns,
    too_large,
)


def workbook_sheets(path: Path, wanted: str | None, most_rows: int) -> dict[str, tuple[list[Row], list[str]]]:
    """The wanted sheet, or else each visible one that has data: its rows, and what was not read."""
    from openpyxl import load_workbook

    if (longest := _longest_sheet(path)) > most_rows:
        raise too_large(path, f"{most_rows:,} rows", "Split it.")
    columns = most_columns(longest)
    sheets = {}
    with (
        _reading(path),
        warnings.catch_warnings(action="ignore"),  # Of styles and extensions, which hold no data.
        path.open("rb") as file,
        closing(load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        named = [sheet for sheet in book.worksheets if wanted and sheet.title.casefold() == wanted.casefold()]
        for sheet in named or [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]:
            # Some programs write a wrong size, which would cut rows off.
            sheet.reset_dimensions()
            if rows := list(_rows(sheet.iter_rows(values_only=True), columns + 1)):
                further = [row.cells.pop() for row in rows if len(row.cells) > columns]
                sheets[sheet.title] = rows, [first_columns(columns)] if any(further) else []
    return sheets


def filled_cells(path: Path) -> int:
    """The values in all of a workbook's sheets, or 0 for any other file."""
    if not (path.is_file() and is_zipfile(path)):
        return 0
    return sum(xml.count(b"v>") + xml.count(b"is>") for xml in _unparsed_sheets(path)) // 2


def _longest_sheet(path: Path) -> int:
    """Its rows that hold a value."""
    sheets = _unparsed_sheets(path)
    return max(
        (sum(b"v>" in row or b"is>" in row for row in xml.split(b"row>")) for xml in sheets), default=0
    )


def _unparsed_sheets(path: Path) -> list[bytes]:
    """Parsing takes many seconds, so the limits are checked on the bytes."""
    with _reading(path), ZipFile(path) as archive:
        parts = [entry for entry in archive.infolist() if "/media/" not in entry.filename]
        if sum(entry.file_size for entry in parts) > MAX_WORKBOOK_MB * 1e6:
            raise too_large(path, f"{MAX_WORKBOOK_MB} MB for an unpacked workbook", "Save it as CSV UTF-8.")
        return [archive.read(entry) for entry in parts if "worksheets/" in entry.filename]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its zip and XML readers do.
        raise InputError(
            f"{path} is not a readable workbook. Save it again as .xlsx or CSV UTF-8."
        ) from error


def _rows(sheet: Iterable[Sequence[object]], columns: int) -> Iterator[Row]:
    filled = widest = 0
    text = lru_cache(maxsize=4096, typed=True)(cell_text)  # Any number of cells may share one long text.
    for line, values in enumerate(sheet, 1):
        if line > MAX_ROWS:
            raise ValueError("No spreadsheet has so many rows.")
        # Below the header, a cell further out than any above it is a remark.
        cells = values[: columns if filled < SAMPLE else widest]
        if cells.count(None) < len(cells):
            filled, widest = filled + 1, max(widest, len(cells))
            yield Row(line, list(map(text, cells)))
