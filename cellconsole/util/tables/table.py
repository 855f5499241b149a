"""A header and rows of text, whatever they came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key
from cellconsole.util.tables.grid import Row


@dataclass
class Table:
    """A header, and rows of stripped cells that are as wide as it.

    The rows are parsed anew each time that it is iterated, so iterating can raise an InputError.
    """

    path: Path  # For rows that are in memory, just a name.
    form: str  # Such as "CSV with semicolons".
    header: list[str]  # An unnamed column is "".
    rows: Callable[[], Iterator[Row]]
    size: int  # It has no more rows than this.
    skipped: set[int] = field(default_factory=set)  # The titles, comments and repeated headers met so far.
    unread: list[str] = field(default_factory=list)  # Sentences, on whatever of the file is not here.
    sparse: bool = False  # Its file leaves empty cells out, and has a limit of its own on the others.
    # Each copy of the header that has been met so far, by its row: the title above it, or "".
    sections: dict[int, str] = field(default_factory=dict)
    inherited: frozenset[str] = frozenset()  # In nested JSON, the columns that come from outer records.

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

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
