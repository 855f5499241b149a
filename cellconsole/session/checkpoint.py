"""A console's fold as it stood, kept so that resuming a long session reads only the end of its log.

It is a cache: without it the log gives the same state, and nothing but a console ever reads it.
It lies in the account's own folder and never in the session's, since opening a pickle runs it.
"""

import gzip
import hashlib
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import platformdirs

import cellconsole
from cellconsole.files import draft_of
from cellconsole.session.folder import Folder
from cellconsole.session.log import Mark
from cellconsole.session.state import State


@dataclass(frozen=True)
class Checkpoint:
    mark: Mark
    state: State
    study: bytes  # Opened later, since it needs the statistics, which are slow to import.


def checkpoint_path(folder: Folder) -> Path:
    name = hashlib.sha256(os.fsencode(folder.path.resolve())).hexdigest()[:32]
    return platformdirs.user_cache_path("cellconsole", appauthor=False) / "checkpoints" / name


def save_checkpoint(folder: Folder, checkpoint: Checkpoint) -> None:
    """Only the owner may read it: the study knows each policy's results."""
    path = checkpoint_path(folder)
    draft = draft_of(path)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                _write(checkpoint, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _write(checkpoint: Checkpoint, file: BinaryIO) -> None:
    """In pieces: the allocator would keep the room of every whole copy, which grows with the session."""
    file.write(_SOFTWARE)
    # Level 0 only adds a checksum, which spares a sync: a file that a power cut spoils is passed over.
    with gzip.open(file, "wb", compresslevel=0) as summed:
        pickle.dump(checkpoint, summed, pickle.HIGHEST_PROTOCOL)


def load_checkpoint(folder: Folder) -> Checkpoint | None:
    """None unless this very code wrote it, for a log that still begins with the same bytes."""
    try:
        content = checkpoint_path(folder).read_bytes()
        if not content.startswith(_SOFTWARE):
            return None
        checkpoint: Checkpoint = pickle.loads(gzip.decompress(content.removeprefix(_SOFTWARE)))
        return checkpoint if checkpoint.mark.is_in(folder.events) else None
    except Exception:  # A cache must never keep a session from resuming.
        return None


def _software() -> bytes:
    """The code whose objects are in it. An install from git changes that without changing the version."""
    digest, package = hashlib.sha256(sys.version.encode()), Path(cellconsole.__file__).parent
    for library in ("numpy", "pydantic", "pydantic_core"):
        found = find_spec(library)  # Importing it, or reading its metadata, would take longer than the rest.
        digest.update(str(found and found.origin and Path(found.origin).stat().st_mtime_ns).encode())
    for part in ("session", "analysis", "spec", "stats"):
        for path in sorted((package / part).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


# Taken at once, since the files may be upgraded while a console runs.
_SOFTWARE = _software()
