"""Rows from CSV, TSV and Markdown."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from pathlib import Path

from cellconsole.external.readers.grid import MAX_COLUMNS, SAMPLE, Row, find_header, is_comment
from cellconsole.util.errors import InputError

# In the order of preference: a comma may also be a decimal mark.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
MARKDOWN_RULE = re.compile(r"^(?=.*\|)(?=.*(--|:-|-:))[-:| \t]++$", re.MULTILINE)
_EMPHASIS = re.compile(r"[*`]+|(?<!\w)_+|(?<!_)_++(?!\w)")


def find_separator(path: Path, start: str) -> str:
    """The one under which most rows are as wide as the header."""

    def fit(separator: str) -> tuple[int, int]:
        sample: list[Row] = []
        with suppress(InputError):
            for line, cells in delimited_rows(path, StringIO(start), separator):
                if any(cells[:MAX_COLUMNS]) and not is_comment(cells):
                    sample.append(Row(line, cells[: MAX_COLUMNS + 1]))
                if len(sample) == SAMPLE:
                    break
        at = find_header(sample)
        if at is None or (width := len(sample[at].cells)) < 2:
            return 0, 0
        return sum(1 < len(row.cells) <= width for row in sample[at:]), width

    return max(SEPARATORS, key=fit)


def delimited_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Strict, or one unclosed quotation mark would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, list(map(str.strip, cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {line}, is not valid CSV ({error}). Check its quotation marks."
        ) from None


def markdown_rows(lines: Iterable[str]) -> Iterator[Row]:
    """The prose around a table comes as comments."""
    for at, line in enumerate(map(str.strip, lines), 1):
        if line and not MARKDOWN_RULE.match(line):
            inner = _EMPHASIS.sub("", line).removeprefix("|").removesuffix("|")
            yield Row(at, [cell.strip() for cell in re.split(r"(?<!\\)\|", inner)] if "|" in line else ["#"])
