"""CSV that a spreadsheet or a terminal shows and does not obey."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from cellconsole.util.text import inert

_FORMULA_MARKS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """Without control characters, but for its line ends."""
    return "\n".join(map(inert, text.replace("\r\n", "\n").split("\n")))


def as_text(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe first. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_MARKS) else text


def write_csv(target: Path | TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """None is an empty field. A path is written as UTF-8; a stream must be open with `newline=""`."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return
    writer = csv.writer(target)
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in rows)
