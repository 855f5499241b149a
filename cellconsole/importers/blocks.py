"""Some thousands of rows, packed: a string for every cell would take several times the memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Block:
    cells: bytes  # UTF-8, with a NUL after each.
    widths: NDArray[np.int32]  # The number of cells in each row.

    @classmethod
    def pack(cls, rows: Sequence[Sequence[str]]) -> "Block":
        cells = "\0".join(chain.from_iterable(rows)) + "\0"
        return cls(cells.encode(errors="replace"), np.fromiter(map(len, rows), np.int32, len(rows)))

    def rows(self, width: int) -> Iterator[list[str]]:
        """Stripped, and filled out to this width."""
        cells, start = list(map(str.strip, self.cells.decode().split("\0"))), 0
        for own in self.widths.tolist():
            yield cells[start : start + own] + [""] * (width - own)
            start += own

    def columns(self, wanted: Sequence[int]) -> list[list[str]]:
        """Unstripped. No string is made for a cell of any other column."""
        data = np.frombuffer(self.cells, np.uint8)
        bounds = np.append(0, np.flatnonzero(data == 0) + 1)
        firsts = self.widths.cumsum() - self.widths
        columns = []
        for at in wanted:
            places = firsts + np.minimum(at, self.widths - 1)
            ends = bounds[places + 1]
            sizes = np.where(at < self.widths, ends - bounds[places], 1)  # A short row gives only a NUL.
            picked = np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())
            columns.append(data[picked[:-1]].tobytes().decode().split("\0"))
        return columns
