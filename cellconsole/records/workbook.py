"""Rows from an Excel workbook."""

import warnings
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

from cellconsole.errors import InputError
from cellconsole.records.cells import cell_text
from cellconsole.records.grid import MAX_COLUMNS, MAX_ROWS, MAX_WORKBOOK_MB, Row, too_large


def workbook_rows(path: Path, sheet: str | None) -> tuple[str, list[Row]]:
    """The name and rows of the named sheet, or of the only one that is not empty."""
    try:
        # openpyxl warns of styles and extensions, which hold no data.
        with warnings.catch_warnings(action="ignore"):
            names, sheets = _sheets(path, sheet)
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


def _sheets(path: Path, wanted: str | None) -> tuple[list[str], dict[str, list[Row]]]:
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
            for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                if line > MAX_ROWS or len(values) > MAX_COLUMNS:
                    raise too_large(path, f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns")
                if any(value is not None for value in values):
                    sheets.setdefault(sheet.title, []).append(Row(line, list(map(cell_text, values))))
        return book.sheetnames, sheets
