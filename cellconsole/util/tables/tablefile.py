"""A table from CSV, TSV, Markdown, xlsx, Parquet, JSON or JSON Lines, as people and spreadsheets save them.

    table = read_table(path)
    at = table.find("success", "outcome")
    for row in table:
        row.number, number(row.cells[at])

Whatever cannot be read is an InputError.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path

from cellconsole.util.decoding import REMEDY, decode
from cellconsole.util.errors import InputError
from cellconsole.util.tables import delimited, grid, markdown
from cellconsole.util.tables.grid import Row, too_large
from cellconsole.util.tables.header import below_header
from cellconsole.util.tables.parquet import parquet_table
from cellconsole.util.tables.records import document_tables, lines_table
from cellconsole.util.tables.table import Table
from cellconsole.util.tables.workbook import workbook_sheets
from cellconsole.util.text import some

Tables = dict[str, Callable[[], Table]]  # By name. Each is parsed when it is called.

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
    """The file's only table, or the one called `sheet`."""
    tables = find_tables(path, sheet, encoding, most_rows=most_rows)
    if len(tables) > 1:
        raise InputError(
            f"{path} holds several tables: {some(list(tables))}. Save the one to read alone, as CSV UTF-8."
        )
    table = with_rows(tables.popitem()[1]())
    if most_rows < grid.MAX_ROWS and any(islice(table, most_rows, None)):
        raise too_large(path, f"{most_rows:,} rows", "Split it.")
    return table


def find_tables(
    path: Path,
    sheet: str | None = None,
    encoding: str | None = None,
    *,
    most_rows: int = grid.MAX_ROWS,
    remedy: str = REMEDY,
) -> Tables:
    """A workbook's sheets, Markdown's tables or JSON's lists: all, or those called `sheet`.

    The content decides the format. There is at least one table. `remedy` is the advice for undecodable text.
    """
    content = read_bytes(path, grid.MAX_TEXT_MB)
    if content.startswith(b"PK\3\4"):
        sheets = workbook_sheets(path, sheet, most_rows)
        tables: Tables = {name: partial(_from_sheet, path, name, *found) for name, found in sheets.items()}
    elif content.startswith(b"PAR1") and b"\0" in content:
        tables = {"": partial(parquet_table, path, content)}
    else:
        tables = _from_text(path, decode(path, content, encoding, remedy).encode(errors="replace"))
    if not tables:
        raise _no_rows(path)
    if sheet is None or "" in tables or list(tables) == ["rows"]:  # A file that names no table has only one.
        return tables
    for spelling in (str, str.casefold, lambda name: name.casefold().rpartition(".")[2]):
        if named := {name: tables[name] for name in tables if spelling(name) in (sheet, sheet.casefold())}:
            return named
    raise InputError(f"{path} has no table called {sheet!r}. Give --sheet one of: {some(list(tables))}.")


def with_rows(table: Table) -> Table:
    if not any(table):
        raise _no_rows(table.path)
    return table


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has no rows of data. Give a file with a header and at least one row.")


def read_bytes(path: Path, most_mb: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Give a file.")
        if path.stat().st_size > most_mb * 1e6:
            raise too_large(path, f"{most_mb} MB", "Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the name.") from None


def _from_sheet(path: Path, name: str, rows: list[Row], unread: list[str]) -> Table:
    table = below_header(path, f"Excel sheet {name!r}", rows.__iter__, rows[-1].number, ragged=True)
    return replace(table, unread=unread, sparse=True)


def _from_text(path: Path, content: bytes) -> Tables:
    def lines() -> TextIOWrapper:
        return TextIOWrapper(BytesIO(content), "utf-8")

    def from_markdown(name: str, span: markdown.Span) -> Table:
        return below_header(
            path, f"Markdown table {name!r}", lambda: markdown.table_rows(lines(), span), span.last
        )

    if (nul := content.find(b"\0")) >= 0:
        row = max(content.count(mark, 0, nul) for mark in b"\r\n") + 1
        raise InputError(
            f"{path}, row {row}, holds a NUL character, so it is damaged or is neither text nor .xlsx. "
            "Correct that row, or save the file as CSV UTF-8."
        )
    start = lines().read(_START)
    is_json = _JSON.match(start) or (path.suffix.lower() == ".json" and start.strip())
    if is_json and not _JSON_LINES.match(start) and path.suffix.lower() not in (".jsonl", ".ndjson"):
        return document_tables(path, content)
    size = _count_lines(path, content)
    if is_json:
        return {"": partial(lines_table, path, lines, size)}
    separator = delimited.find_separator(path, start)
    if (separator == "|" or path.suffix.lower() == ".md") and markdown.RULE.search(start):
        return {
            name: partial(from_markdown, name, span) for name, span in markdown.find_tables(lines()).items()
        }
    form = f"CSV with {delimited.SEPARATORS[separator]}"
    return {
        "": partial(
            below_header, path, form, lambda: delimited.delimited_rows(path, lines(), separator), size
        )
    }


def _count_lines(path: Path, content: bytes) -> int:
    lines = max(map(content.count, b"\r\n")) + (not content.endswith((b"\r", b"\n")))
    if lines > grid.MAX_ROWS:
        raise too_large(path, f"{grid.MAX_ROWS:,} rows")
    at, longest = 0, grid.MAX_ROW_MB * 10**6
    while (end := at + longest + 1) <= len(content):
        if not (at := max(content.rfind(mark, at, end) for mark in b"\r\n") + 1):
            raise too_large(path, f"{grid.MAX_ROW_MB} MB in a row", "Write one row on each line.")
    return lines
