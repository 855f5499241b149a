"""Rows from CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from cellconsole.errors import InputError
from cellconsole.importers.blocks import Block
from cellconsole.importers.grid import MAX_COLUMNS, SAMPLE, Row, find_header, is_comment

Rows = Iterator[tuple[int, list[str]]]

_STRETCH = 1 << 17
# In the order of preference: a comma may also be a decimal mark.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


def find_separator(path: Path, start: str) -> str:
    """The one under which most rows are as wide as the header."""

    def fit(separator: str) -> tuple[int, int]:
        sample: list[Row] = []
        with suppress(InputError):
            for line, cells in Delimited(path, StringIO(start), separator).rows():
                if "".join(cells[:MAX_COLUMNS]).strip() and not is_comment(cells):
                    sample.append(Row(line, cells[: MAX_COLUMNS + 1]))
                if len(sample) == SAMPLE:
                    break
        at = find_header(sample)
        if at is None or (width := len(sample[at].cells)) < 2:
            return 0, 0
        return sum(1 < len(row.cells) <= width for row in sample[at:]), width

    return max(SEPARATORS, key=fit)


class Delimited:
    """A file that is read by rows as far as its header, and from there in stretches."""

    def __init__(self, path: Path, file: TextIO, separator: str) -> None:
        self._path, self._file, self._separator = path, file, separator
        self._line = 1

    def rows(self) -> Rows:
        return self._split(self._file, None)

    def stretches(self, header: list[str]) -> Iterator[tuple[range, Block] | Rows]:
        """A stretch that needs no look at single rows comes packed, with its rows' numbers."""
        # A comment, an empty row, or the header again.
        again = f"{re.escape(self._separator)} *+".join(re.escape(name.lstrip(" ")) for name in header)
        no_data = re.compile(rf"\n *+(?:#|[\s{self._separator}]*\n|{again}\n)")
        while text := self._file.read(_STRETCH) + self._file.readline():
            lines = range(self._line, self._line + text.count("\n"))
            plain = _unquoted(text, self._separator, len(header), len(lines))
            if plain is None or no_data.search(f"\n{plain}"):
                yield self._split(chain(StringIO(text), self._file), lines.stop + (not text.endswith("\n")))
            else:
                self._line = lines.stop
                cells = plain.encode().translate(bytes.maketrans(f"\n{self._separator}".encode(), b"\0\0"))
                yield lines, Block(cells, np.full(len(lines), len(header), np.int32))

    def _split(self, lines: Iterable[str], stop: int | None) -> Rows:
        # Strict, or one unclosed quotation mark would swallow the rows after it.
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        first = self._line
        try:
            for cells in reader:
                line, self._line = self._line, first + reader.line_num
                yield line, cells
                if stop is not None and self._line >= stop:
                    return
        except csv.Error as error:
            raise InputError(
                f"{self._path}, row {self._line}, is not valid CSV ({error}). Check its quotation marks."
            ) from None


def _unquoted(text: str, separator: str, width: int, lines: int) -> str | None:
    """The text without its quotation marks, if each line is a full row and the marks protect nothing."""
    others = bytes(range(256)).translate(None, f'{separator}\n"'.encode())
    skeleton = text.encode().translate(None, others)
    if (quotes := skeleton.count(b'"')) > 0:
        opening = text.count(f'{separator}"') + text.count('\n"') + text.startswith('"')
        closing = text.count(f'"{separator}') + text.count('"\n')
        if not quotes == 2 * opening == 2 * closing:
            return None
        text, skeleton = text.replace('"', ""), skeleton.replace(b'""', b"")
    full = len(skeleton) == width * lines and skeleton[width - 1 :: width] == b"\n" * lines
    return text if full and b'"' not in skeleton and text.endswith("\n") else None
