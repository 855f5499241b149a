"""Attachments: the files that the robot's software leaves for an attempt, and how they enter the record.

Files are written in `sealed/incoming/TICKET/`, and copied to `sealed/attachments/TICKET/`, so that a program
which goes on writing cannot change the record. The manifest, `sealed/attachments/TICKET.json`, lists them
with their hashes. Names, sizes and even the absence of files can give a policy away. So the log has only an
HMAC of the manifest, keyed by the session's secret, and has one for every attempt.
"""

import hashlib
import os
import shutil
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from cellconsole.session.allocation import Allocation
from cellconsole.session.folder import Folder
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.util.files import replacing
from cellconsole.util.system import open_plain_file, sync, sync_folder

MAX_FILES = 1000  # This limit and MAX_BYTES are for one attempt.
MAX_BYTES = 4_000_000_000
MAX_NAME = 120  # Bytes of a file's path within the folder.
QUIET = 1.0  # Seconds without a write, after which a file is taken to be finished.
MAX_DEPTH = 8  # Parts in a file's path. An archive with longer or deeper names could not be unpacked.
_MOST_LOOKED_AT = 5 * MAX_FILES
ROOM_FOR_TRIALS = 500_000_000  # No copy may leave less of the disk free.
_CHUNK = 1 << 22


@dataclass(frozen=True)
class Attachment:
    name: str  # Its path within the attempt's folder, with / between the parts.
    bytes: int
    sha256: str
    unfinished: bool = False  # It was still being written, and is kept as far as it went.


@dataclass(frozen=True)
class LeftOut:
    name: str
    why: str


@dataclass(frozen=True)
class Manifest:
    """The list of one attempt's attachments. An empty one has no file."""

    files: list[Attachment] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    format: Literal[1] = 1


_JSON = TypeAdapter(Manifest)


def survey(root: Path) -> dict[str, os.stat_result]:
    """The status of every file under a folder, by its path.

    It follows no link, and stops in a huge folder.
    """
    entries = islice(_walk(root), _MOST_LOOKED_AT)
    return {name: seen for name, seen in entries if not stat.S_ISDIR(seen.st_mode)}


def _walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry under a folder, breadth first, so that a huge subfolder cannot crowd out a trace."""
    prefixes = deque([] if root.is_symlink() else [""])
    while prefixes:
        prefix = prefixes.popleft()
        with suppress(OSError), os.scandir(root / prefix) as entries:
            for entry in entries:
                with suppress(OSError):
                    yield prefix + entry.name, (seen := entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(seen.st_mode):
                        prefixes.append(f"{prefix}{entry.name}/")


def written_within(seen: os.stat_result, seconds: float) -> bool:
    return abs(time.time() - seen.st_mtime) < seconds


def keep(folder: Folder, ticket: str) -> None:
    """Copy an attempt's files into the record, and then list them. Safe to repeat. Raises OSError."""
    source, target = folder.incoming / ticket, folder.attachments / ticket
    if stored_manifest(folder, ticket) or not (found := survey(source)):
        return
    shutil.rmtree(target, ignore_errors=True)  # What a crash left half copied.
    target.mkdir(parents=True)
    manifest, room, taken = Manifest(), MAX_BYTES, set[str]()
    # Traces first and then the smallest, so that a limit costs the fewest files.
    for name in sorted(found, key=lambda name: (not is_table(name), found[name].st_size, name)):
        seen = found[name]
        if not (why := _objection(name, seen, taken, room, target)):
            try:
                manifest.files.append(_copy(source, target, name, seen))
                room -= seen.st_size
                taken.add(name.lower())
                continue
            except OSError as error:
                why = f"it could not be copied ({error.strerror or error})"
                with suppress(OSError):
                    (target / name).unlink()
        manifest.left_out.append(LeftOut(_printable(name), why))
    manifest.files.sort(key=lambda file: file.name)
    for place in (*(Path(place) for place, _, _ in os.walk(target)), folder.sealed):
        sync_folder(place)
    with replacing(_manifest_path(folder, ticket)) as draft:
        draft.write_bytes(_JSON.dump_json(manifest, indent=1) + b"\n")


def is_table(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv"))


def _objection(name: str, seen: os.stat_result, taken: set[str], room: int, target: Path) -> str | None:
    """Why this file must be left out of the record, or None."""
    if not stat.S_ISREG(seen.st_mode):
        return "it is a link, a pipe or a device"
    if name != _printable(name).strip() or len(name.encode()) > MAX_NAME:
        return f"its name is not up to {MAX_NAME} bytes of plain text"
    if name.count("/") >= MAX_DEPTH:
        return f"it lies more than {MAX_DEPTH - 1} folders deep"
    if name.lower() in taken:
        return "its name differs from another's only in letter case"
    if len(taken) >= MAX_FILES:
        return f"an attempt may have {MAX_FILES:,} files"
    if seen.st_size > room:
        return f"an attempt's files may take {MAX_BYTES / 1e9:g} GB"
    if shutil.disk_usage(target).free - seen.st_size < ROOM_FOR_TRIALS:
        return "the disk was nearly full"
    return None


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() and letter != "\\" else "?" for letter in name)


def _copy(source: Path, target: Path, name: str, seen: os.stat_result) -> Attachment:
    """Copy and hash one file, up to the size that it had when surveyed, even if it is still growing."""
    digest, done, unfinished = hashlib.sha256(), 0, written_within(seen, QUIET)
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    with open_plain_file(source / name) as original, (target / name).open("xb") as copy:
        while chunk := original.read(min(_CHUNK, seen.st_size - done)):
            digest.update(chunk)
            done += copy.write(chunk)
            copy.flush()
            sync(copy.fileno())  # Little by little, so that the log's own sync never waits behind gigabytes.
        unfinished |= os.fstat(original.fileno()).st_mtime_ns != seen.st_mtime_ns
    return Attachment(name, done, digest.hexdigest(), unfinished)


def delete_originals(folder: Folder, ticket: str) -> None:
    """Delete the incoming files that equal their copies. Any other may hold data that the record lacks."""
    source = folder.incoming / ticket
    found = survey(source)
    for file in parse(stored_manifest(folder, ticket)).files:
        if file.name in found and not written_within(found[file.name], QUIET):
            with suppress(OSError):
                with open_plain_file(source / file.name) as original:
                    same = hashlib.file_digest(original, "sha256").hexdigest() == file.sha256
                if same:
                    (source / file.name).unlink()


def stored_manifest(folder: Folder, ticket: str) -> bytes:
    with suppress(OSError):
        return _manifest_path(folder, ticket).read_bytes()
    return b""


def parse(manifest: bytes) -> Manifest:
    return _JSON.validate_json(manifest) if manifest else Manifest()


def seal(allocation: Allocation, ticket: str, manifest: bytes) -> str:
    return allocation.draw("attachments", ticket, hashlib.sha256(manifest).hexdigest()).hex()


def _manifest_path(folder: Folder, ticket: str) -> Path:
    return folder.attachments / f"{ticket}.json"


def _logged_manifest(session: Session, attempt: Attempt) -> bytes | None:
    """The attempt's manifest as stored. None if it is lost, or does not match the seal in the log."""
    if attempt.attachments_seal is None:
        return b""
    content = stored_manifest(session.folder, attempt.ticket)
    return content if seal(session.allocation, attempt.ticket, content) == attempt.attachments_seal else None


def manifest_of(session: Session, attempt: Attempt) -> Manifest:
    """The list of an attempt's attachments, empty if it is lost or changed. Never show it while blind."""
    with suppress(ValueError):
        return parse(_logged_manifest(session, attempt) or b"")
    return Manifest()


def spoiled_manifests(session: Session) -> list[str]:
    """The tickets whose manifest is lost or changed."""
    attempts = session.state.attempts.values()
    return [attempt.ticket for attempt in attempts if _logged_manifest(session, attempt) is None]


def attachment_hashes(session: Session) -> dict[str, str]:
    """The SHA-256 of every manifest and attachment that the log commits to, by its path in the session."""
    hashes = {}
    for attempt in session.state.attempts.values():
        if content := _logged_manifest(session, attempt):
            place = f"sealed/attachments/{attempt.ticket}"
            hashes[f"{place}.json"] = hashlib.sha256(content).hexdigest()
            hashes |= {f"{place}/{file.name}": file.sha256 for file in parse(content).files}
    return hashes
