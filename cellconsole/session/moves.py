"""A session's folder that is moved or removed while its console is open."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cellconsole.session.folder import Folder, account_of_move, note_of_move, remember
from cellconsole.util.errors import CheckError


@contextmanager
def noticing_a_move(folder: Folder) -> Iterator[None]:
    """If the folder moves during this context, raise an error that says so, in place of any other error.

    It also leaves a note of the new place for the next console.
    """
    note, handle = note_of_move(folder), None
    with suppress(OSError):
        note.unlink(missing_ok=True)
    with suppress(OSError):  # Windows cannot open a folder, nor move one that is in use.
        handle = os.open(folder.path, os.O_RDONLY)
    try:
        yield
    finally:
        # Linux keeps this link pointing at the folder, wherever it goes on the same disk.
        now = Folder(Path(f"/proc/self/fd/{handle}").resolve())
        if handle is not None:
            os.close(handle)
        if not folder.holds_session:
            with suppress(OSError):  # A lock that was taken just as it moved has made these anew.
                folder.append_lock.unlink()
                folder.sealed.rmdir()
                folder.path.rmdir()
            with suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_bytes(os.fsencode(now.path))
            if now.holds_session:
                remember(now)
            raise CheckError(account_of_move(folder, now))
