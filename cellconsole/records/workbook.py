"""Rows from an Excel workbook."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from cellconsole.errors import InputError
from cellconsole.records.cells import cell_text
from cellconsole.records.grid import MAX_COLUMNS, MAX_ROWS, MAX_WORKBOOK_MB, SAMPLE, Row, too_large, too_wide


def workbook_rows(path: Path, sheet: str | None, enough: int) -> tuple[str, list[Row]]:
    """The name and rows of the named sheet, or of the only one that is not empty."""
    try:
        # openpyxl warns of styles and extensions, which hold no data.
        with warnings.catch_warnings(action="ignore"):
            names, sheets = _sheets(path, sheet, enough)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its zip and XML readers do.
        raise InputError(
            f"{path} is not a readable workbook. Save it again as .xlsx or CSV UTF-8."
        ) from error
    if len(sheets) != 1:
        raise InputError(
            f"{path} has {'several sheets' if sheets else 'no such sheet'} with data. "
            f"Its sheets are {', '.join(names)}. Name one with --sheet, or save it alone as CSV UTF-8."
        )
    return sheets.popitem()


def _sheets(path: Path, wanted: str | None, enough: int) -> tuple[list[str], dict[str, list[Row]]]:
    from openpyxl import load_workbook

    with ZipFile(path) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist() if "/media/" not in entry.filename)
    if unpacked > MAX_WORKBOOK_MB * 1e6:
        raise too_large(path, f"{MAX_WORKBOOK_MB} MB for an unpacked workbook", "Save it as CSV UTF-8.")
    sheets: dict[str, list[Row]] = {}
    with path.open("rb") as file, closing(load_workbook(file, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            if wanted.casefold() != sheet.title.casefold() if wanted else sheet.sheet_state != "visible":
                continue
            # Some programs write a wrong size, which would cut rows off.
            sheet.reset_dimensions()
            if rows := list(islice(_rows(path, sheet.iter_rows(values_only=True)), enough)):
                sheets[sheet.title] = rows
        return book.sheetnames, sheets


def _rows(path: Path, sheet: Iterable[Sequence[object]]) -> Iterator[Row]:
    for line, values in enumerate(sheet, 1):
        if line > MAX_ROWS:
            raise ValueError("No spreadsheet has so many rows.")
        # Further down, a cell so far out is past the header, and so a remark.
        if len(values) > MAX_COLUMNS and line <= SAMPLE:
            raise too_wide(path)
        if any(value is not None for value in values):
            yield Row(line, list(map(cell_text, values[:MAX_COLUMNS])))
