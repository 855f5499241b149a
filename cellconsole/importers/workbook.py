"""Rows from an Excel workbook."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from cellconsole.errors import InputError
from cellconsole.importers.cells import cell_text
from cellconsole.importers.grid import MAX_ROWS, SAMPLE, Row


def workbook_rows(path: Path, sheet: str | None, columns: int) -> tuple[str, list[Row]]:
    """The name and rows of the named sheet, or of the only one that is not empty."""
    from openpyxl import load_workbook

    sheets: dict[str, list[Row]] = {}
    with (
        reading(path),
        warnings.catch_warnings(action="ignore"),  # Of styles and extensions, which hold no data.
        path.open("rb") as file,
        closing(load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        for each in book.worksheets:
            if sheet.casefold() != each.title.casefold() if sheet else each.sheet_state != "visible":
                continue
            # Some programs write a wrong size, which would cut rows off.
            each.reset_dimensions()
            if rows := list(_rows(each.iter_rows(values_only=True), columns)):
                sheets[each.title] = rows
            if len(sheets) > 1:
                break
    if len(sheets) != 1:
        raise InputError(
            f"{path} has {'several sheets' if sheets else 'no such sheet'} with data. Its sheets are "
            f"{', '.join(book.sheetnames)}. Name one with --sheet, or save it alone as CSV UTF-8."
        )
    return sheets.popitem()


@contextmanager
def reading(path: Path) -> Iterator[None]:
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
    for line, values in enumerate(sheet, 1):
        if line > MAX_ROWS:
            raise ValueError("No spreadsheet has so many rows.")
        # Below the header, a cell further out than any above it is a remark.
        cells = values[: columns if filled < SAMPLE else widest]
        if cells.count(None) < len(cells):
            filled, widest = filled + 1, max(widest, len(cells))
            yield Row(line, list(map(cell_text, cells)))
