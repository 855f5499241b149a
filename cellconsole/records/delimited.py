"""Rows from CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cellconsole.errors import InputError
from cellconsole.records.grid import SAMPLE, Row, find_header, is_comment

# In the order of preference: a comma may also be a decimal mark.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


def find_separator(path: Path, lines: list[str]) -> str:
    """The one under which most rows are as wide as the header."""

    def fit(separator: str) -> tuple[int, int]:
        sample: list[Row] = []
        with suppress(InputError):
            for line, cells in split_rows(path, lines, separator):
                if "".join(cells).strip() and not is_comment(cells):
                    sample.append(Row(line, cells))
                if len(sample) == SAMPLE:
                    break
        at = find_header(sample)
        if at is None or (width := len(sample[at].cells)) < 2:
            return 0, 0
        return sum(1 < len(row.cells) <= width for row in sample[at:]), width

    return max(SEPARATORS, key=fit)


def split_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, or one unclosed quotation mark would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {line}, is not valid CSV ({error}). Check its quotation marks."
        ) from None
