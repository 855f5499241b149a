"""The tables of a Markdown document, by their headings."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from cellconsole.util.tables.grid import Row

RULE = re.compile(r"^(?=.*\|)(?=.*(--|:-|-:))[-:| \t]++$", re.MULTILINE)
_EMPHASIS = re.compile(r"[*`]+|(?<!\w)_+|(?<!_)_++(?!\w)")


class Span(NamedTuple):
    """The lines of one table, counted from 1."""

    first: int
    last: int


def find_tables(lines: Iterable[str]) -> dict[str, Span]:
    """A table begins above its rule, and takes every line with a bar up to the next table or heading."""
    starts: list[tuple[int, str | None]] = []  # None where a heading ends a table.
    heading, number = "", 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("#") and "|" not in line:
            heading = _EMPHASIS.sub("", line).strip("# ")
            starts.append((number, None))
        elif number > 1 and RULE.match(line):
            starts.append((number - 1, heading))
    tables: dict[str, Span] = {}
    for (first, name), (following, _) in zip(starts, [*starts[1:], (number + 1, None)], strict=False):
        if name is not None:
            unique = name if name and name not in tables else f"{name} table {len(tables) + 1}".strip()
            tables[unique] = Span(first, following - 1)
    return tables


def table_rows(lines: Iterable[str], span: Span) -> Iterator[Row]:
    for number, line in enumerate(map(str.strip, islice(lines, span.first - 1, span.last)), span.first):
        if "|" in line and not RULE.match(line):
            inner = _EMPHASIS.sub("", line).removeprefix("|").removesuffix("|")
            yield Row(number, [cell.strip() for cell in re.split(r"(?<!\\)\|", inner)])
