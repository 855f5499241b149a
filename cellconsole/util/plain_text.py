"""Wrapping plain text for a terminal."""

import re
import textwrap

from cellconsole.util.text import inert

_P_VALUE = re.compile(r"\bp [=<] (?=\d)")


def wrap(text: str, width: int, first: str, later: str) -> list[str]:
    """Inert lines, indented by `first` and then by `later`. A p-value stays on one line."""
    glued = _P_VALUE.sub(lambda found: found[0].replace(" ", "\0"), inert(text))
    lines = textwrap.wrap(glued, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def paragraph(text: str, indent: str = "  ") -> list[str]:
    return wrap(text, 78, indent, indent)


def wrapped(text: str, width: int) -> list[str]:
    indent = "  " + " " * (len(text) - len(text.lstrip()))
    return wrap(text.strip(), width, indent, indent + "  ")
