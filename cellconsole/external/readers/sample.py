"""The first rows of a table, and what kind of cells each column has in them."""

from collections.abc import Iterable, Sequence
from itertools import islice

from cellconsole.external.readers import outcomes
from cellconsole.util.tables.cells import number
from cellconsole.util.tables.table import Table

_ROWS = 500


class Sample:
    def __init__(self, table: Table) -> None:
        self._rows = [[*row.cells, ""] for row in islice(table, _ROWS)]  # Their titles are not known yet.

    def __len__(self) -> int:
        return len(self._rows)

    def written(self, at: int) -> list[str]:
        return [cells[at] for cells in self._rows if not outcomes.is_absent(cells[at])]

    def numbers(self, at: int) -> list[float]:
        return [value for value in map(number, self.written(at)) if value is not None]

    def distinct(self, places: Sequence[int]) -> int:
        """How many combinations of values these columns have."""
        return len({tuple(cells[at] for at in places) for cells in self._rows})

    def holds_counts(self, at: int) -> bool:
        """Cells such as 14/30 or [1, 0, 1]."""
        return _mostly(outcomes.tally(cell) is not None for cell in self.written(at))

    def holds_outcomes(self, at: int) -> bool:
        return _mostly(outcomes.score(cell) >= 0 for cell in self.written(at))

    def holds_numbers(self, at: int) -> bool:
        return _mostly(number(cell) is not None for cell in self.written(at))


def _mostly(tests: Iterable[bool]) -> bool:
    """Not all need pass, so that a slip of the pen is reported and does not drop a column."""
    return sum(1 if passed else -1 for passed in tests) > 0
