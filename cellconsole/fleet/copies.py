"""Telling a cell's own folder from a copy of it, so that what a cell has reported can only grow."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cellconsole.session.store import Session
from cellconsole.util.errors import CheckError, InputError

_NEW_CELL = (
    "To add this PC as a new cell, name a new folder: "
    "`cellconsole run --fleet URL --cell FILE --session NEW_FOLDER`."
)


class CopiedCell(InputError):
    """The database has heard from another folder of the same cell, and this one does not follow from it."""

    @classmethod
    def behind(cls, name: str) -> Self:
        return cls(
            f"The cell {name} has reported events that its log lacks, so this folder is a copy or an older "
            f"version. Go on in its newest folder. {_NEW_CELL}"
        )

    @classmethod
    def in_use(cls, name: str) -> Self:
        return cls(f"The cell {name} is running from another copy of this folder. {_NEW_CELL}")


@dataclass(frozen=True)
class CellLog:
    """What shows a log's descent: its lines' hashes, and the times at which its consoles were opened."""

    path: Path
    openings: tuple[str, ...]

    @classmethod
    def of(cls, session: Session) -> Self:
        return cls(session.folder.events, tuple(opened.at.isoformat() for opened in session.state.consoles))

    def line_with(self, head: str) -> int:
        """The number of the line that has this hash, or 0. The hash vouches for every line before it."""
        ending = f',"hash":"{head}"}}\n'.encode()
        try:
            with self.path.open("rb") as file:
                return next((number for number, line in enumerate(file, 1) if line.endswith(ending)), 0)
        except OSError as error:
            raise CheckError(f"{self.path} cannot be read ({error.strerror}).") from error
