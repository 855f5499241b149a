"""A column of text, held as its distinct values and one code for each row."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count
from operator import not_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellconsole.util.tables.table import Table

Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Labels:
    names: list[str]
    codes: Codes

    @classmethod
    def same(cls, name: str, rows: int) -> "Labels":
        return cls([name], np.zeros(rows, np.int32))

    def __getitem__(self, row: int | np.integer[Any]) -> str:
        return self.names[int(self.codes[row])]

    def where(self, test: Callable[[str], object]) -> Flags:
        return np.fromiter(map(bool, map(test, self.names)), np.bool_, len(self.names))[self.codes]

    def blank(self) -> Flags:
        return self.where(not_) if "" in self.names else np.zeros(len(self.codes), np.bool_)

    def values(self, convert: Callable[[str], float]) -> Scores:
        return np.fromiter(map(convert, self.names), np.float64, len(self.names))[self.codes]

    def take(self, rows: NDArray[Any]) -> "Labels":
        """These rows, with only the names that they use, in the order in which they first appear."""
        codes, firsts = in_order(taken := self.codes[rows])
        return Labels([self.names[code] for code in taken[firsts].tolist()], codes)

    def merged(self, same: Callable[[str], str]) -> "Labels":
        """Names that `same` makes equal become one, spelt as the first."""
        places: dict[str, int] = {}
        recode = np.array([places.setdefault(same(name), len(places)) for name in self.names], np.int32)
        firsts = np.unique(recode, return_index=True)[1]
        return Labels([self.names[first] for first in firsts.tolist()], recode[self.codes])


def in_order(values: NDArray[Any]) -> tuple[Codes, NDArray[np.intp]]:
    """Number the distinct codes as they first appear. Also gives where each does."""
    size = len(values)
    if values.max(initial=0) > 4 * size:  # Too sparse to index a table by, which is quicker than sorting.
        values = np.unique(values, return_inverse=True)[1]
    earliest = np.full(int(values.max(initial=0)) + 1, size)
    np.minimum.at(earliest, values, np.arange(size))
    firsts = np.sort(earliest[earliest < size])
    codes = np.empty(len(earliest), np.int32)
    codes[values[firsts]] = np.arange(len(firsts))
    return codes[values], firsts


def crossed(first: Codes, *others: Codes) -> Codes:
    """One code for each combination."""
    codes = first
    for other in others:
        if other.any():
            codes = in_order(codes.astype(np.int64) * (int(other.max()) + 1) + other)[0]
    return codes


def side_by_side(columns: Sequence[Labels]) -> Labels:
    """Several columns as one. It is blank where they all are."""
    if len(columns) == 1:
        return columns[0]
    codes, firsts = in_order(crossed(*(column.codes for column in columns)))
    parts = [[column.names[code] for code in column.codes[firsts].tolist()] for column in columns]
    return Labels([" / ".join(each) if any(each) else "" for each in zip(*parts, strict=True)], codes)


def end_to_end(parts: Sequence[Labels], same: Callable[[str], str]) -> Labels:
    starts = np.cumsum([0, *(len(part.names) for part in parts)]).tolist()
    codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
    return Labels([name for part in parts for name in part.names], codes).merged(same)


def read_labels(table: Table, wanted: Collection[int]) -> tuple[Codes, dict[int, Labels]]:
    """The rows' numbers, and these columns."""
    seen: dict[int, dict[str, int]] = {at: defaultdict(count().__next__) for at in wanted}
    numbers, codes = array("i"), {at: array("i") for at in wanted}
    for number, cells in table:
        numbers.append(number)
        for at, names in seen.items():
            codes[at].append(names[cells[at]])
    columns = {at: Labels(list(names), np.array(codes[at], np.int32)) for at, names in seen.items()}
    return np.array(numbers, np.int32), columns
