"""A table from CSV, TSV, xlsx, JSON or JSON Lines, as people and spreadsheets save them.

    table = read_table(path)
    at = table.find("success", "outcome")
    for row in table:
        row.number, number(row.cells[at])

The limits are in `grid.py`. Whatever cannot be read is an InputError.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from cellconsole.errors import InputError
from cellconsole.records import grid
from cellconsole.records.cells import key
from cellconsole.records.delimited import SEPARATORS, find_separator, split_rows
from cellconsole.records.grid import Row, find_header, is_comment, too_large
from cellconsole.records.json_rows import Records, document_records, line_records, record_rows
from cellconsole.records.workbook import workbook_rows

_BLOCK = 1 << 20
_JSON = re.compile(r'\s*(\[\s*[\[\]{"\d]|\{\s*["}])')
_JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")


@dataclass
class Table:
    """Iterate it, as often as needed, for its rows: each as wide as the header, with stripped cells."""

    path: Path
    form: str  # Such as "CSV with semicolons".
    header: list[str] = field(default_factory=list)  # An unnamed column is "".
    skipped: list[int] = field(default_factory=list)  # Titles, comments and repeats of the header.
    numbers: "array[int]" = field(default_factory=lambda: array("l"))
    # One string a row, joined by NUL: a string for every cell would take several times the memory.
    _packed: list[str] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Row]:
        width = len(self.header)
        for at, packed in zip(self.numbers, self._packed, strict=True):
            cells = list(map(str.strip, packed.split("\0")))
            yield Row(at, cells if len(cells) == width else (cells + [""] * width)[:width])

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that any has, whatever its case and punctuation."""
        keys = [key(name) for name in self.header]
        for name in names:
            found = [at for at, each in enumerate(self.header) if each == name]
            found = found or [at for at, each in enumerate(keys) if each and each == key(name)]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns called {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def columns(self, wanted: Sequence[int]) -> Iterator[list[list[str]]]:
        """These columns, unstripped, some thousands of rows at a time. It is quicker than going by row."""
        width = len(self.header)
        step = 200_000 // width + 1
        for start in range(0, len(self), step):
            rows = self._packed[start : start + step]
            cells = "\0".join([row + "\0" * (width - 1 - row.count("\0")) for row in rows]).split("\0")
            yield [cells[at::width] for at in wanted]


def _utf8(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig")


def read_table(path: Path, sheet: str | None = None, open_text: Callable[[Path], TextIO] = _utf8) -> Table:
    """The content decides the format. `sheet` chooses among the sheets of a workbook."""
    try:
        table = _read(path, sheet, open_text)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the name.") from None
    except UnicodeDecodeError:
        raise _not_text(path) from None
    if not len(table):
        raise InputError(f"{path} has no rows of data. Give a file with a header and at least one row.")
    return table


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is neither UTF-8 text nor .xlsx. Save it as CSV UTF-8 or as .xlsx.")


def _read(path: Path, sheet: str | None, open_text: Callable[[Path], TextIO]) -> Table:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe. Give a file.")
    with path.open("rb") as raw:
        if raw.read(4) == b"PK\3\4":
            name, rows = workbook_rows(path, sheet)
            return _from_grid(Table(path, f"Excel sheet {name!r}"), iter(rows), ragged=True)
    if path.stat().st_size > grid.MAX_TEXT_MB * 1e6:
        raise too_large(path, f"{grid.MAX_TEXT_MB} MB")
    with open_text(path) as file:
        start = file.read(_BLOCK)
        is_json = bool(_JSON.match(start))
        if is_json and not _JSON_LINES.match(start) and path.suffix.lower() not in (".jsonl", ".ndjson"):
            return _from_document(path, file)
        _check_lines(path, file)
        if is_json:
            return _from_records(Table(path, "JSON Lines"), line_records(path, file))
        separator = find_separator(path, start.splitlines(keepends=True))
        table = Table(path, f"CSV with {SEPARATORS[separator]}")
        return _from_grid(table, split_rows(path, file, separator), ragged=False)


def _check_lines(path: Path, file: TextIO) -> None:
    file.seek(0)
    lines = 0
    while block := file.read(_BLOCK):
        lines += (ends := block.count("\n"))
        if "\0" in block:
            raise _not_text(path)
        if lines > grid.MAX_ROWS:
            raise too_large(path, f"{grid.MAX_ROWS:,} rows")
        if not ends and len(block) == _BLOCK:
            raise too_large(path, "1 MB in a row", "Write one row on each line.")
    file.seek(0)


def _from_document(path: Path, file: TextIO) -> Table:
    remedy = "Save it as JSON Lines or CSV."
    if path.stat().st_size > grid.MAX_JSON_MB * 1e6:
        raise too_large(path, f"{grid.MAX_JSON_MB} MB for JSON", remedy)
    file.seek(0)
    text = file.read()
    # Parsed, a value takes up to thirty times its text.
    if text.count("{") + text.count("[") > grid.MAX_ROWS or text.count(",") > 5 * grid.MAX_ROWS:
        raise too_large(path, f"{grid.MAX_ROWS:,} objects and {5 * grid.MAX_ROWS:,} values for JSON", remedy)
    records = document_records(path, text)
    del text
    return _from_records(Table(path, "JSON"), records)


def _from_records(table: Table, records: Records) -> Table:
    header: dict[str, int] = {}
    for at, cells in record_rows(table.path, records, header):
        if at > grid.MAX_ROWS:
            raise too_large(table.path, f"{grid.MAX_ROWS:,} rows")
        if any(cells):
            table.numbers.append(at)
            table._packed.append("\0".join(cells))
    table.header = [name.strip() for name in header]
    return table


def _filled(rows: Iterable[tuple[int, list[str]]], skipped: list[int]) -> Iterator[tuple[int, list[str]]]:
    for row in rows:
        if "".join(row[1]).strip():
            if row[1][0].startswith("#") and is_comment(row[1]):
                skipped.append(row[0])
            else:
                yield row


def _from_grid(table: Table, source: Iterator[tuple[int, list[str]]], *, ragged: bool) -> Table:
    """In a workbook, a cell past the header is a remark. In text it means that the cells have shifted."""
    rows = _filled(source, table.skipped)
    sample = [Row(*row) for row in islice(rows, grid.SAMPLE)]
    if not sample:
        return table
    if (at := find_header(sample)) is None:
        raise InputError(f"{table.path} has no header. Add a row that names each column.")
    header = sample[at].cells
    if (width := len(header)) > grid.MAX_COLUMNS:
        raise too_large(table.path, f"{grid.MAX_COLUMNS:,} columns", "Remove those that are not needed.")
    table.header = [name.strip() for name in header]
    table.skipped += [row.number for row in sample[:at]]
    for line, cells in chain(sample[at + 1 :], rows):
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
            table.numbers.append(line)
            table._packed.append("\0".join(cells))
    table.skipped.sort()
    return table
