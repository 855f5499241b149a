"""A table from CSV, TSV, xlsx, JSON or JSON Lines, as people and spreadsheets save them.

    table = read_table(path)
    at = table.find("success", "outcome")
    for row in table:
        row.number, number(row.cells[at])

Whatever cannot be read is an InputError.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from cellconsole.errors import InputError
from cellconsole.records import grid
from cellconsole.records.delimited import SEPARATORS, Delimited, Rows, find_separator
from cellconsole.records.grid import Row, TooLarge, find_header, is_comment, too_large, too_wide
from cellconsole.records.json_rows import Records, document_records, line_records, record_rows
from cellconsole.records.table import Table
from cellconsole.records.textfile import count_lines, count_marks, not_text
from cellconsole.records.workbook import workbook_rows

_START = 1 << 20
_JSON = re.compile(r'\s*(\[\s*[\[\]{"\d]|\{\s*["}])')
_JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


def read_table(
    path: Path, sheet: str | None = None, *, text: str | None = None, enough: int = sys.maxsize
) -> Table:
    """The content decides the format. `sheet` chooses among the sheets of a workbook.

    `text` is the file's content, if that is not UTF-8. Reading may stop once there are `enough` rows.
    """
    with _opened(path) as file:
        if _is_workbook(file):
            table = _from_workbook(path, sheet, enough)
        else:
            table = _from_text(path, file if text is None else BytesIO(text.encode(errors="replace")), enough)
    if not len(table):
        raise InputError(f"{path} has no rows of data. Give a file with a header and at least one row.")
    return table


def read_start(path: Path, rows: int = grid.FIRST_ROWS) -> Table | None:
    """The first rows, where they can be had without parsing the rest. Use it within `previewing`."""
    with _opened(path) as file:
        return None if _is_workbook(file) else _from_text(path, file, rows, partial=True)


@contextmanager
def previewing() -> Iterator[None]:
    """Let only the limits through. A column that the first rows lack may yet come, in JSON."""
    try:
        yield
    except TooLarge:
        raise
    except InputError:
        pass


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Give a file.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the name.") from None
    except UnicodeDecodeError:
        raise not_text(path) from None


def _is_workbook(file: BinaryIO) -> bool:
    magic = file.read(4)
    file.seek(0)
    return magic == b"PK\3\4"


def _from_workbook(path: Path, sheet: str | None, enough: int) -> Table:
    name, cells = workbook_rows(path, sheet, min(enough, grid.MAX_ROWS) + grid.SAMPLE)
    table, rows = Table(path, f"Excel sheet {name!r}"), iter(cells)
    header, below = _take_header(table, rows)
    table.add_rows(_data(table, header, chain(below, rows), ragged=True))
    table.skipped.sort()
    return table


def _from_text(path: Path, raw: BinaryIO, enough: int, *, partial: bool = False) -> Table:
    if path.stat().st_size > grid.MAX_TEXT_MB * 1e6:
        raise too_large(path, f"{grid.MAX_TEXT_MB} MB")
    with TextIOWrapper(raw, "utf-8-sig") as file:
        start = file.read(_START)
        is_json = bool(_JSON.match(start))
        if is_json and not _JSON_LINES.match(start) and path.suffix.lower() not in (".jsonl", ".ndjson"):
            _check_document(path, raw)
            file.seek(0)
            if partial and not start.lstrip().startswith("["):
                return Table(path, "JSON")  # Its rows may be anywhere, or be written column by column.
            records = document_records(path, start if partial else file.read(), partial=partial)
            return _from_records(Table(path, "JSON"), records, enough)
        lines = count_lines(path, raw)
        file.seek(0)
        if is_json:
            return _from_records(Table(path, "JSON Lines", lines=lines), line_records(path, file), enough)
        separator = find_separator(path, start)
        table = Table(path, f"CSV with {SEPARATORS[separator]}", lines=lines)
        return _from_delimited(table, Delimited(path, file, separator), enough)


def _check_document(path: Path, raw: BinaryIO) -> None:
    remedy = "Save it as JSON Lines or CSV."
    if path.stat().st_size > grid.MAX_JSON_MB * 1e6:
        raise too_large(path, f"{grid.MAX_JSON_MB} MB for JSON", remedy)
    # Parsed, a value takes up to thirty times its text.
    if count_marks(raw, b"{[") > grid.MAX_ROWS or count_marks(raw, b",") > grid.MAX_JSON_VALUES:
        raise too_large(
            path, f"{grid.MAX_ROWS:,} objects and {grid.MAX_JSON_VALUES:,} values for JSON", remedy
        )


def _from_records(table: Table, records: Records, enough: int) -> Table:
    header: dict[str, int] = {}
    rows = record_rows(table.path, records, header, table.remarks)
    table.add_rows(islice((row for row in rows if any(row[1])), enough))
    table.header = [name.strip() for name in header]
    return table


def _from_delimited(table: Table, source: Delimited, enough: int) -> Table:
    header, below = _take_header(table, source.rows())
    table.add_rows(_data(table, header, below, ragged=False))
    for stretch in source.stretches(header):
        if isinstance(stretch, tuple):
            table.add(*stretch)
        else:
            table.add_rows(_data(table, header, stretch, ragged=False))
        if len(table) >= enough:
            break
    table.skipped.sort()
    return table


def _filled(rows: Iterable[tuple[int, list[str]]], skipped: list[int]) -> Rows:
    for row in rows:
        if "".join(row[1]).strip():
            if row[1][0].startswith("#") and is_comment(row[1]):
                skipped.append(row[0])
            else:
                yield row


def _take_header(table: Table, rows: Rows) -> tuple[list[str], list[Row]]:
    """The header as it is written, and the rows below it that had to be taken to find it."""
    sample = []
    for line, cells in islice(_filled(rows, table.skipped), grid.SAMPLE):
        if len(cells) > grid.MAX_COLUMNS:
            raise too_wide(table.path)
        sample.append(Row(line, cells))
    if not sample:
        return [], []
    if (at := find_header(sample)) is None:
        raise InputError(f"{table.path} has no header. Add a row that names each column.")
    table.header = [name.strip() for name in sample[at].cells]
    table.skipped += [row.number for row in sample[:at]]
    return sample[at].cells, sample[at + 1 :]


def _data(table: Table, header: list[str], rows: Iterable[tuple[int, list[str]]], *, ragged: bool) -> Rows:
    """In a workbook, a cell past the header is a remark. In text it means that the cells have shifted."""
    width = len(header)
    for line, cells in _filled(rows, table.skipped):
        if len(cells) > width:
            if not ragged and "".join(cells[width:]).strip():
                raise InputError(
                    f"{table.path}, row {line}, has {len(cells)} cells under a header of {width}. "
                    "Name every column, and put quotation marks around a cell that holds the separator."
                )
            del cells[width:]
        if cells == header:
            table.skipped.append(line)
        else:
            yield line, cells
