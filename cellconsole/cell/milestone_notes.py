"""How a driver tells the runner of a milestone: a line in a file, which works from any process."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MOST_READ = 1 << 16  # Bytes at one look, so that a driver which never stops cannot hold up the runner.


class Note(NamedTuple):
    at: float  # On the monotonic clock, which all processes share.
    milestone: str  # Its name or its number. Empty for the next one.


def write_note(path: Path, milestone: str) -> None:
    """A full disk must not cost the trial."""
    with suppress(OSError), path.open("a", encoding="utf-8") as file:
        file.write(json.dumps([time.monotonic(), milestone[:500]]) + "\n")


class NoteReader:
    """Follows one attempt's notes as they are written."""

    def __init__(self, path: Path) -> None:
        self.path, self._offset = path, 0

    def new_notes(self) -> list[Note]:
        notes = []
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file.read(_MOST_READ).split(b"\n")[:-1]:
                self._offset += len(line) + 1
                with suppress(ValueError, TypeError):  # A full disk can cut a line short.
                    notes.append(Note(*json.loads(line)))
        return notes
