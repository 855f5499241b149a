"""Telling a cell's own folder from a copy of it, so that what a cell has reported can only grow."""

import hashlib
import platform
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
    """This folder is a copy or an older version of a cell's folder, so it may not report as that cell."""

    @classmethod
    def behind(cls, name: str) -> Self:
        return cls(
            f"The cell {name} has reported events that its log lacks, so this folder is a copy or an older "
            f"version. Go on in its newest folder. {_NEW_CELL}"
        )

    @classmethod
    def in_use(cls, name: str) -> Self:
        return cls(
            f"The cell {name} is running from another copy of this folder. To move it here, close that "
            f"console, or wait until `fleet status` calls it silent. {_NEW_CELL}"
        )


@dataclass(frozen=True)
class CellLog:
    """A cell's log file, with the marks that tell it from a copy of it.

    `place` is a hash of the PC's name and the file's inode, so it survives a restart but not a copy.
    `openings` are the times at which its consoles were opened, which differ even on two PCs with cloned
    disks.
    """

    path: Path
    place: str | None
    openings: tuple[str, ...]

    @classmethod
    def of(cls, session: Session) -> Self:
        path = session.folder.events
        try:
            place = hashlib.sha256(repr((platform.node(), path.stat().st_ino)).encode()).hexdigest()[:16]
        except OSError:  # The folder was moved, which the log itself reports.
            place = None
        return cls(path, place, tuple(opened.at.isoformat() for opened in session.state.consoles))

    def is_the_one(self, place: str | None, opened: str | None) -> bool:
        """Whether a report with these marks came from this very file. Release 0.2.0 stored neither."""
        return place in (None, self.place) and opened in (None, *self.openings)

    def line_with(self, head: str) -> int:
        """The number of the line that has this hash, or 0. The hash vouches for every line before it."""
        ending = f',"hash":"{head}"}}\n'.encode()
        try:
            with self.path.open("rb") as file:
                return next((number for number, line in enumerate(file, 1) if line.endswith(ending)), 0)
        except OSError as error:
            raise CheckError(f"{self.path} cannot be read ({error.strerror}).") from error
