"""A table from CSV, TSV, xlsx, JSON or JSON Lines, as people and spreadsheets save them.

    table = read_table(path)
    at = table.find("success", "outcome")
    for row in table:
        row.number, number(row.cells[at])

Whatever cannot be read is an InputError.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from cellconsole.errors import InputError
from cellconsole.importers import grid
from cellconsole.importers.delimited import SEPARATORS, Delimited, Rows, find_separator
from cellconsole.importers.grid import Row, Size, find_header, is_comment, too_large
from cellconsole.importers.json_rows import Records, document_records, line_records, record_rows
from cellconsole.importers.table import Table
from cellconsole.importers.textfile import count_lines, count_marks, not_text
from cellconsole.importers.workbook import workbook_rows
from cellconsole.importers.workbook_size import workbook_size

_START = 1 << 20
_JSON = re.compile(r'\s*(\[\s*[\[\]{"\d]|\{\s*["}])')
_JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


def read_table(
    path: Path,
    sheet: str | None = None,
    *,
    text: str | None = None,
    size: Size | None = None,
    most_rows: int = grid.MAX_JSON_VALUES,
) -> Table:
    """The content decides the format. `sheet` chooses among the sheets of a workbook.

    `text` is the file's content, if that is not UTF-8. `size` spares measuring it again. No file that
    passes measuring has more than the default of `most_rows`.
    """
    too_long = too_large(path, f"{most_rows:,} rows", "Split it.")
    with _opened(path) as file:
        if _is_workbook(file):
            size = size or workbook_size(path)
            if size.rows > most_rows:
                raise too_long
            table = _from_workbook(path, sheet, grid.most_columns(size.rows))
        else:
            raw = file if text is None else BytesIO(text.encode(errors="replace"))
            table = _from_text(path, raw, most_rows + 1, size)
    if len(table) > most_rows:
        raise too_long
    if not len(table):
        raise InputError(f"{path} has no rows of data. Give a file with a header and at least one row.")
    return table


def measure(path: Path) -> Size:
    """Quick whatever its size, since nothing is parsed. A file that is too large is refused."""
    with _opened(path) as raw:
        if _is_workbook(raw):
            return workbook_size(path)
        with TextIOWrapper(raw, "utf-8-sig") as file:
            return _text_size(path, raw, file.read(_START))


def read_start(path: Path, size: Size, rows: int) -> Table:
    """The first rows of a file of lines, which has been measured."""
    with _opened(path) as file:
        return _from_text(path, file, rows, size)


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


def _from_workbook(path: Path, sheet: str | None, columns: int) -> Table:
    name, found = workbook_rows(path, sheet, columns + 1)
    table = Table(path, f"Excel sheet {name!r}")
    further = [row.cells.pop() for row in found if len(row.cells) > columns]
    if any(further):
        table.unread.append(grid.first_columns(columns))
    rows = iter(found)
    header, below = _take_header(table, rows)
    table.add_rows(_data(table, header, chain(below, rows), ragged=True))
    table.skipped.sort()
    return table


def _from_text(path: Path, raw: BinaryIO, enough: int, size: Size | None) -> Table:
    with TextIOWrapper(raw, "utf-8-sig") as file:
        start = file.read(_START)
        size = size or _text_size(path, raw, start)
        file.seek(0)
        if size.cells is not None:
            return _from_records(Table(path, "JSON"), *document_records(path, file.read()), enough)
        if _JSON.match(start):
            return _from_records(Table(path, "JSON Lines"), line_records(path, file), size.rows, enough)
        separator = find_separator(path, start)
        table = Table(path, f"CSV with {SEPARATORS[separator]}")
        return _from_delimited(table, Delimited(path, file, separator), enough)


def _text_size(path: Path, raw: BinaryIO, start: str) -> Size:
    if path.stat().st_size > grid.MAX_TEXT_MB * 1e6:
        raise too_large(path, f"{grid.MAX_TEXT_MB} MB")
    if not _JSON.match(start) or _JSON_LINES.match(start) or path.suffix.lower() in (".jsonl", ".ndjson"):
        return Size(count_lines(path, raw))
    remedy = "Save it as JSON Lines or CSV."
    if path.stat().st_size > grid.MAX_JSON_MB * 1e6:
        raise too_large(path, f"{grid.MAX_JSON_MB} MB for JSON", remedy)
    # Parsed, a value takes up to thirty times its text.
    values = count_marks(raw, b",") + 1
    if values > grid.MAX_JSON_VALUES or count_marks(raw, b"{[") > grid.MAX_ROWS:
        raise too_large(
            path, f"{grid.MAX_ROWS:,} objects and {grid.MAX_JSON_VALUES:,} values for JSON", remedy
        )
    return Size(values, values)


def _from_records(table: Table, records: Records, most: int, enough: int) -> Table:
    header: dict[str, int] = {}
    rows = record_rows(table.path, records, grid.most_columns(most), header, table.unread)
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
            raise too_large(table.path, f"{grid.MAX_COLUMNS:,} columns", "Remove those that are not needed.")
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
