"""What can be learnt of a text file from its bytes, far more quickly than it can be parsed."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from cellconsole.errors import InputError
from cellconsole.importers.grid import MAX_ROW_MB, MAX_ROWS, too_large

_BLOCK = 1 << 18


def not_text(path: Path) -> InputError:
    return InputError(f"{path} is neither UTF-8 text nor .xlsx. Save it as CSV UTF-8 or as .xlsx.")


def count_lines(path: Path, file: BinaryIO) -> int:
    """Refuses too many, or one that is too long."""
    file.seek(0)
    feeds = returns = unended = 0
    while block := file.read(_BLOCK):
        if b"\0" in block:
            raise not_text(path)
        feeds, returns = feeds + _count(block, b"\n"), returns + _count(block, b"\r")
        if max(feeds, returns) > MAX_ROWS:
            raise too_large(path, f"{MAX_ROWS:,} rows")
        first = min((at for at in map(block.find, b"\r\n") if at >= 0), default=len(block))
        if unended + first > MAX_ROW_MB * 1e6:
            raise too_large(path, f"{MAX_ROW_MB} MB in a row", "Write one row on each line.")
        last = max(map(block.rfind, b"\r\n"))
        unended = len(block) - 1 - last + (unended if last < 0 else 0)
    return max(feeds, returns) + bool(unended)


def count_marks(file: BinaryIO, marks: bytes) -> int:
    """How many of the file's bytes are among these."""
    file.seek(0)
    return sum(_count(block, marks) for block in iter(lambda: file.read(_BLOCK), b""))


def _count(block: bytes, marks: bytes) -> int:
    data = np.frombuffer(block, np.uint8)
    return sum(int(np.count_nonzero(data == mark)) for mark in marks if mark in block)
