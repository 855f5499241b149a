"""Rows from CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path

from cellconsole.util.errors import InputError
from cellconsole.util.tables.grid import Row
from cellconsole.util.tables.header import find_header, first_rows, is_comment

# In the order of preference: a comma may also be a decimal mark.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


def find_separator(path: Path, start: str) -> str:
    """The one under which most rows are as wide as the header."""

    def readable(separator: str) -> Iterator[Row]:
        with suppress(InputError):
            yield from delimited_rows(path, StringIO(start), separator)

    def fit(separator: str) -> tuple[int, int]:
        sample = first_rows(readable(separator))
        at = find_header(sample)
        if at is None or (width := len(sample[at].cells)) < 2:
            return 0, 0
        return sum(1 < len(row.cells) <= width for row in sample[at:] if not is_comment(row.cells)), width

    return max(SEPARATORS, key=fit)


def delimited_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    begins = 1  # The line on which the next row does.

    def plain_comments() -> Iterator[str]:
        """In a comment, a quotation mark opens no cell."""
        for number, line in enumerate(lines, 1):
            is_prose = line[:1] == "#" and number == begins and is_comment(line.split(separator, 1))
            yield line.replace('"', "") if is_prose else line

    # Strict, or one unclosed quotation mark would swallow the rows after it.
    reader = csv.reader(plain_comments(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield Row(begins, list(map(str.strip, cells)))
            begins = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {begins}, is not valid CSV ({error}). Check its quotation marks."
        ) from None
