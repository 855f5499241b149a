"""Paragraphs, sections and tables of plain text."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from cellconsole.util.text import inert

_P_VALUE = re.compile(r"\bp [=<] (?=\d)")


def _wrap(text: str, width: int, first: str, later: str) -> list[str]:
    """A p-value stays on one line."""
    glued = _P_VALUE.sub(lambda found: found[0].replace(" ", "\0"), inert(text))
    lines = textwrap.wrap(glued, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def paragraph(text: str, indent: str = "  ") -> list[str]:
    return _wrap(text, 78, indent, indent)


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


def sectioned(sections: dict[str, Iterator[str]], width: int) -> list[str]:
    """Headings start in the first column, and one with nothing under it is left out."""
    lines: list[str] = []
    for heading, paragraphs in sections.items():
        if body := [line for text in paragraphs for line in wrapped(text, width)]:
            lines += [heading, *body, ""]
    return lines[:-1]


def wrapped(text: str, width: int) -> list[str]:
    indent = "  " + " " * (len(text) - len(text.lstrip()))
    return _wrap(text.strip(), width, indent, indent + "  ")
