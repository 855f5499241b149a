"""CSV that a spreadsheet shows and does not obey."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

_FORMULA_MARKS = ("=", "+", "-", "@")


def as_text(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe first. Numbers stay numbers."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_MARKS) else value


def write_csv(target: Path | TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """None is an empty field. A path is written as UTF-8; a stream must be open with `newline=""`."""
    if isinstance(target, Path):
        with target.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, header, rows)
        return
    writer = csv.writer(target)
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in rows)
