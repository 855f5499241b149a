"""A header and rows of text, whatever kind of file they came from."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from cellconsole.errors import InputError
from cellconsole.importers.blocks import Block
from cellconsole.importers.cells import key
from cellconsole.importers.grid import Row

_PACKED_TOGETHER = 50_000  # Cells.


@dataclass
class Table:
    """Iterate it, as often as needed, for its rows: each as wide as the header, with stripped cells."""

    path: Path
    form: str  # Such as "CSV with semicolons".
    header: list[str] = field(default_factory=list)  # An unnamed column is "".
    skipped: list[int] = field(default_factory=list)  # Titles, comments and repeats of the header.
    numbers: "array[int]" = field(default_factory=lambda: array("l"))
    unread: list[str] = field(default_factory=list)  # Sentences, on whatever of the file is not here.
    _blocks: list[Block] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Row]:
        rows = chain.from_iterable(block.rows(len(self.header)) for block in self._blocks)
        return map(Row, self.numbers, rows)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that any has, whatever its case and punctuation."""
        keys = [key(name) for name in self.header]
        for name in names:
            found = [at for at, each in enumerate(self.header) if each == name]
            found = found or [at for at, each in enumerate(keys) if each and each == key(name)]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns called {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def columns(self, wanted: Sequence[int]) -> Iterator[list[list[str]]]:
        """These columns, unstripped, some thousands of rows at a time. It is quicker than going by row."""
        return (block.columns(wanted) for block in self._blocks)

    def add(self, numbers: range, block: Block) -> None:
        self.numbers.frombytes(np.arange(numbers.start, numbers.stop, dtype=self.numbers.typecode).tobytes())
        self._blocks.append(block)

    def add_rows(self, rows: Iterable[tuple[int, list[str]]]) -> None:
        waiting: list[list[str]] = []
        size = 0
        for number, cells in rows:
            self.numbers.append(number)
            waiting.append(cells)
            if (size := size + len(cells)) > _PACKED_TOGETHER:
                self._blocks.append(Block.pack(waiting))
                waiting, size = [], 0
        if waiting:
            self._blocks.append(Block.pack(waiting))
