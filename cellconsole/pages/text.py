"""A document as plain text, for a terminal."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import assert_never

from cellconsole.results.answer import StudyResults
from cellconsole.results.document import results_document
from cellconsole.results.status_text import bar
from cellconsole.util.document import (
    Claim,
    Document,
    Entry,
    Facts,
    Group,
    Heading,
    IntervalChart,
    IntervalRow,
    LineChart,
    Link,
    Mark,
    Paragraph,
    Part,
    Points,
    Signatures,
    Table,
    Verbatim,
)
from cellconsole.util.plain_text import wrap
from cellconsole.util.text import columns, inert

_MARKS: dict[Mark, str] = {"none": "", "passed": "✓ ", "failed": "✗ ", "caution": "! ", "accepted": "! "}
_INDENT, _GAP = "  ", "  "
_WIDEST_BAR, _NARROWEST_BAR, _NARROWEST_COLUMN = 31, 11, 8


def as_text(document: Document, width: int = 80) -> list[str]:
    """Titles start in the first column, and all else is indented. No line holds a control character."""
    lines: list[str] = []
    for section in document.sections:
        body = [line for part in section.parts for line in _lines(part, width)]
        # Titles with nothing under them, such as a row of passes, stand together.
        lines += [*wrap(section.title, width, "", _INDENT), *body, *([""] if body else [])]
    return lines[:-1] if lines and not lines[-1] else lines


def results_lines(results: StudyResults, width: int = 80, *, full: bool = False) -> list[str]:
    document = results_document(results)
    return as_text(document if full else document.short(), width)


def _lines(part: Part, width: int) -> list[str]:
    match part:
        case Claim() | Paragraph():
            return wrap(str(part), width, _INDENT, _INDENT * 2)
        case Heading():
            return wrap(part.text, width, _INDENT, _INDENT * 2)
        case Points():
            return [
                line
                for point in part.items
                for line in wrap(_MARKS[point.mark] + point.text, width, _INDENT, _INDENT * 2)
            ]
        case Facts():
            return [
                line
                for label, text in part.rows
                for line in wrap(f"{label}: {text}", width, _INDENT, _INDENT * 2)
            ]
        case Table():
            return _table(part, width)
        case IntervalChart():
            return _table(_drawn(part, width), width)
        case Verbatim():
            return [_INDENT * 2 + inert(line) for line in part.text.splitlines()]
        case Link():
            return wrap(f"{part.text}: {part.address}", width, _INDENT, _INDENT * 2)
        case LineChart() | Signatures():
            return []
        case _:
            assert_never(part)


def _drawn(chart: IntervalChart, width: int) -> Table:
    """The chart's table, with a bar in each row if there is room for one."""
    table = chart.as_table()
    room = min(width - len(_INDENT) - sum(used + len(_GAP) for used in _widths(table)), _WIDEST_BAR)
    if room < _NARROWEST_BAR:
        return table
    room -= 1 - room % 2  # An odd width has a middle.
    low, scale = (
        (0, "0%" + "100%".rjust(room - 2))
        if chart.scale == "rate"
        else (-1, "-100" + "0".center(room - 8) + "+100")
    )

    def drawn(row: IntervalRow) -> list[str | Entry]:
        ends = [(value - low) / (1 - low) for value in (*row.interval, row.estimate or 0)]
        picture = bar(None if row.estimate is None else ends[2], (ends[0], ends[1]), room)
        return [row.label, picture, *row.figures]

    rows = [row if isinstance(row, Group) else drawn(row) for row in chart.rows]
    return Table((chart.head[0], scale, *chart.head[1:]), "l" + table.align, rows)


def _widths(table: Table) -> list[int]:
    """A heading may break between its words."""
    body = [list(map(str, row)) for row in table.rows if not isinstance(row, Group)]
    grouped = len(body) < len(table.rows)
    widths = [max((columns(row[at]) for row in body), default=0) for at in range(len(table.align))]
    widths[0] += len(_INDENT) if grouped else 0
    for at, heading in enumerate(table.head):
        widths[at] = max([widths[at], *map(columns, heading.split()), min(columns(heading), 14)])
    return widths


def _table(table: Table, width: int) -> list[str]:
    """Where it is too wide, the widest columns wrap. Nothing is cut off."""
    widths = _widths(table)
    for _ in range(len(_INDENT) + sum(widths) + len(_GAP) * (len(widths) - 1) - width):
        widest = max(range(len(widths)), key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_COLUMN:
            break
        widths[widest] -= 1
    grouped = any(isinstance(row, Group) for row in table.rows)
    lines = _row(table.head, table.align, widths, "") if table.head else []
    for row in table.rows:
        if isinstance(row, Group):
            lines += wrap(row.label, width, _INDENT, _INDENT * 2)
        else:
            lines += _row(list(map(str, row)), table.align, widths, _INDENT if grouped else "")
    return lines


def _row(entries: Sequence[str], align: str, widths: list[int], inset: str) -> list[str]:
    texts = [inert(text) for text in (inset + entries[0], *entries[1:])]
    wrapped = [
        [text] if columns(text) <= room else textwrap.wrap(text, max(room * len(text) // columns(text), 1))
        for text, room in zip(texts, widths, strict=True)
    ]
    lines = []
    for pieces in zip_longest(*wrapped, fillvalue=""):
        padded = (
            piece + " " * (room - columns(piece)) if side == "l" else " " * (room - columns(piece)) + piece
            for piece, side, room in zip(pieces, align, widths, strict=True)
        )
        lines.append((_INDENT + _GAP.join(padded)).rstrip())
    return lines
