"""A table from CSV, TSV, Markdown, xlsx, JSON or JSON Lines, as people and spreadsheets save them.

    table = read_table(path)
    at = table.find("success", "outcome")
    for row in table:
        row.number, number(row.cells[at])

Whatever cannot be read is an InputError.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path

from cellconsole.external.readers import delimited, grid
from cellconsole.external.readers.grid import Row, find_header, is_comment, too_large
from cellconsole.external.readers.json_rows import document_table, lines_table
from cellconsole.external.readers.table import Table
from cellconsole.external.readers.workbook import workbook_rows
from cellconsole.util.decoding import decode
from cellconsole.util.errors import InputError

_START = 1 << 20
_JSON = re.compile(r'\s*(\[\s*[\[\]{"\d]|\{\s*["}])')
_JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


def read_table(
    path: Path,
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    most_rows: int = grid.MAX_ROWS,
) -> Table:
    """The content decides the format. `sheet` chooses among a workbook's sheets, or the lists in JSON."""
    content = read_bytes(path, grid.MAX_TEXT_MB)
    if content.startswith(b"PK\3\4"):
        name, rows, unread = workbook_rows(path, sheet, most_rows)
        table = _below_header(path, f"Excel sheet {name!r}", rows.__iter__, rows[-1].number, ragged=True)
        table.unread, table.sparse = unread, True
    else:
        content = decode(path, content, encoding).encode(errors="replace")
        table = _from_text(path, content, sheet)
    if not any(table):
        raise InputError(f"{path} has no rows of data. Give a file with a header and at least one row.")
    if most_rows < grid.MAX_ROWS and any(islice(table, most_rows, None)):
        raise too_large(path, f"{most_rows:,} rows", "Split it.")
    return table


def read_bytes(path: Path, most_mb: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Give a file.")
        if path.stat().st_size > most_mb * 1e6:
            raise too_large(path, f"{most_mb} MB", "Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the name.") from None


def _from_text(path: Path, content: bytes, sheet: str | None) -> Table:
    def lines() -> TextIOWrapper:
        return TextIOWrapper(BytesIO(content), "utf-8")

    if b"\0" in content:
        raise InputError(f"{path} is neither text nor .xlsx. Save it as CSV UTF-8, or give --encoding NAME.")
    start = lines().read(_START)
    is_json = _JSON.match(start)
    if is_json and not _JSON_LINES.match(start) and path.suffix.lower() not in (".jsonl", ".ndjson"):
        return replace(document_table(path, content, sheet), sparse=True)
    size = _count_lines(path, content)
    if is_json:
        return lines_table(path, lines, size)
    separator = delimited.find_separator(path, start)
    if (separator == "|" or path.suffix.lower() == ".md") and delimited.MARKDOWN_RULE.search(start):
        return _below_header(path, "Markdown", lambda: delimited.markdown_rows(lines()), size)
    form = f"CSV with {delimited.SEPARATORS[separator]}"
    return _below_header(path, form, lambda: delimited.delimited_rows(path, lines(), separator), size)


def _count_lines(path: Path, content: bytes) -> int:
    lines = max(map(content.count, b"\r\n")) + (not content.endswith((b"\r", b"\n")))
    if lines > grid.MAX_ROWS:
        raise too_large(path, f"{grid.MAX_ROWS:,} rows")
    at, longest = 0, grid.MAX_ROW_MB * 10**6
    while (end := at + longest + 1) <= len(content):
        if not (at := max(content.rfind(mark, at, end) for mark in b"\r\n") + 1):
            raise too_large(path, f"{grid.MAX_ROW_MB} MB in a row", "Write one row on each line.")
    return lines


def _below_header(
    path: Path, form: str, every_row: Callable[[], Iterator[Row]], last: int, *, ragged: bool = False
) -> Table:
    """In a workbook, which is `ragged`, a cell past the header is a remark. In text, cells have shifted."""
    skipped: set[int] = set()

    def filled() -> Iterator[Row]:
        for row in every_row():
            if len(row.cells) > grid.MAX_COLUMNS and any(row.cells):
                raise too_large(path, f"{grid.MAX_COLUMNS:,} columns", "Remove those that are not needed.")
            if row.cells and is_comment(row.cells):
                skipped.add(row.number)
            elif any(row.cells):
                yield row

    sample = list(islice(filled(), grid.SAMPLE))
    if not sample:
        return Table(path, form, [], filled, 0)
    if (at := find_header(sample)) is None:
        raise InputError(f"{path} has no header. Add a row that names each column.")
    skipped.update(row.number for row in sample[:at])
    header, below = sample[at].cells, at + 1
    width = len(header)

    def rows() -> Iterator[Row]:
        for row in islice(filled(), below, None):
            if len(row.cells) != width:
                if not ragged and any(row.cells[width:]):
                    raise InputError(
                        f"{path}, row {row.number}, has {len(row.cells)} cells under a header of {width}. "
                        "Name every column, and put quotation marks around a cell that holds the separator."
                    )
                row = Row(row.number, row.cells[:width] + [""] * (width - len(row.cells)))
            if row.cells == header:
                skipped.add(row.number)
            else:
                yield row

    return Table(path, form, header, rows, last - sample[at].number, skipped)
