"""Paragraphs, tables and figures for the text of a plan, at 80 columns."""

import textwrap
from collections.abc import Iterable, Sequence

from cellconsole.text import duration, inert


def paragraph(text: str, indent: str = "  ") -> list[str]:
    return textwrap.wrap(
        inert(text), 78, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def section(title: str, *parts: str | list[str]) -> list[str]:
    """A string is a paragraph, and is left out if empty. A list holds finished lines."""
    lines = ["", title]
    for part in parts:
        lines += paragraph(part) if isinstance(part, str) else part
    return lines[:-1] if lines[-1] == "" else lines


def table(head: Sequence[str], rows: Iterable[Sequence[str]], columns: int | None = None) -> list[str]:
    """Only the first `columns` are shown."""
    grid = [row[:columns] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return ["", *("    " + "   ".join(map(str.rjust, row, widths)) for row in grid), ""]


def rate(share: float) -> str:
    return f"{share * 100:.6g}%"


def chance(share: float, digits: int = 0) -> str:
    """Never rounded to a certainty."""
    least = 0.01 / 10**digits
    if share < least:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if share > 1 - least else f"{share:.{digits}%}"


def floor_time(minutes: float) -> str:
    return f"{minutes / 60:,.0f} h" if minutes >= 6000 else duration(minutes * 60)
