"""What can be learnt of a workbook from its bytes. Parsing a large one takes many seconds."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from cellconsole.importers.grid import MAX_WORKBOOK_MB, Size, too_large
from cellconsole.importers.workbook import reading

_DIGITS = 7  # In the number of a text.


def workbook_size(path: Path) -> Size:
    """The rows are those that hold a value, in the longest sheet. A workbook that is too large is refused."""
    with reading(path), ZipFile(path) as archive:
        parts = [entry for entry in archive.infolist() if "/media/" not in entry.filename]
        _check(path, unpacked := sum(entry.file_size for entry in parts))
        sheets = [archive.read(entry) for entry in parts if "worksheets/" in entry.filename]
        texts = b"".join(archive.read(entry) for entry in parts if "sharedstrings" in entry.filename.lower())
    _check(path, unpacked + _repeated(b"".join(sheets), texts))
    rows = max(map(_filled_rows, sheets), default=0)
    return Size(rows, cells=sum(map(_cells, sheets)))


def _check(path: Path, size: int) -> None:
    if size > MAX_WORKBOOK_MB * 1e6:
        raise too_large(path, f"{MAX_WORKBOOK_MB} MB for an unpacked workbook", "Save it as CSV UTF-8.")


def _cells(sheet: bytes) -> int:
    return sheet.count(b"/c>") or sheet.count(b":c>")


def _filled_rows(sheet: bytes) -> int:
    """Only the ends of values and of rows are kept. Formatting alone makes a row too."""
    marked = sheet.replace(b"v>", b"\0").replace(b"is>", b"\0").replace(b"row>", b"\1")
    return marked.translate(None, bytes(range(2, 256))).count(b"\0\1")


def _repeated(sheets: bytes, texts: bytes) -> int:
    """The bytes of text in all cells. Each is stored once, and a cell has its number: <c t="s"><v>12</v>."""
    tags = np.flatnonzero(np.frombuffer(texts.replace(b"si>", b"\0"), np.uint8) == 0)
    lengths = np.append(np.diff(tags, prepend=0)[1::2], 0)
    data = np.frombuffer(sheets.replace(b't="s"', b"\0") + b">" * (_DIGITS + 2), np.uint8)
    ends = np.flatnonzero(data == ord(">"))
    starts = ends[np.searchsorted(ends, np.flatnonzero(data == 0)) + 1] + 1
    numbers, unended = np.zeros(len(starts), np.intp), np.ones(len(starts), np.bool_)
    for at in range(_DIGITS):
        digits = data[starts + at] - np.uint8(ord("0"))
        unended &= digits < 10
        numbers = np.where(unended, 10 * numbers + digits, numbers)
    return int(lengths.take(numbers, mode="clip").sum())
