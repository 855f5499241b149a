"""The one rule for every file and folder that a command writes for its user.

An output never lies in a record: a session's own files, an archive, a bundle's clips or a database.
And it takes the place of nothing but an empty file, or an earlier output of the same kind.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cellconsole.util.errors import InputError
from cellconsole.util.files import replacing, sync_file
from cellconsole.util.system import sync_folder

# How each kind of output begins that may be written again. Whatever is not listed is never replaced.
_KINDS = {
    "report": rb'<!doctype html>\n<!-- cellconsole report|\{\n  "report": "cellconsole"',
    "JUnit": rb"<\?xml[^>]*>\s*<testsuite",
    "gate summary": rb"### (PASS|FAIL|NO ANSWER)",
    "table of trials": rb'attempt(,ticket,|\r\n)|\{"attempt": ',
    "simulated cell file": rb"# Written by the simulated cell\.",
}
_OPENING_BYTES = 100
_SESSION_PARTS = ("events.jsonl", "status.json", "frozen", "sealed", "clips")


def check_output(out: Path, content: bytes | None = None) -> None:
    """Refuse a place that breaks the rule. With no `content`, as for a folder or a zip, it must be new."""
    refuse_inside_record(out)
    if content is None:
        taken = out.exists() or out.is_symlink()
    elif out.is_file() and out.stat().st_size:
        with out.open("rb") as existing:
            kind = _kind(existing.read(_OPENING_BYTES))
        taken = kind is None or kind != _kind(content[:_OPENING_BYTES])
    else:
        taken = False
    if taken:
        other = "" if content is None else ", and is no earlier output of this kind"
        raise InputError(f"{out} exists already{other}. Name another, or remove it.")


def refuse_inside_record(out: Path) -> None:
    """The first half of the rule, for a folder or a database that is used again. Links are followed."""
    real = Path(os.path.realpath(out))
    for folder in real.parents:
        if record := _record(folder, real.relative_to(folder).parts[0]):
            raise InputError(f"{out} belongs to {record}. Name another place.")


def write_output(out: Path, text: str) -> None:
    """Write a file whole, as UTF-8."""
    content = text.encode()
    try:
        check_output(out, content)
        out.parent.mkdir(parents=True, exist_ok=True)
        if out.is_symlink() or (out.exists() and not out.stat().st_size):
            out.write_bytes(content)  # Someone prepared it, and may hold it open, as with /dev/stdout.
        else:
            with replacing(out) as draft:
                draft.write_bytes(content)
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}). Name another file.") from error


@contextmanager
def appearing_whole(out: Path) -> Iterator[Path]:
    """A path at which to make a new file or folder. That durably becomes `out`, unless the block raises."""
    check_output(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{out.name}.", suffix=".partial", dir=out.parent) as scratch:
            yield (draft := Path(scratch, "draft"))
            # Once at the end, which is far quicker than after each file.
            for path in (*draft.rglob("*"), draft):
                (sync_folder if path.is_dir() else sync_file)(path)
            draft.rename(out)
        sync_folder(out.parent)
    except OSError as error:
        raise InputError(
            f"{out} was not written: {error.filename or 'writing failed'} ({error.strerror}). "
            "Free some space, or name another place."
        ) from error


def _kind(opening: bytes) -> str | None:
    return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, opening)), None)


def _record(folder: Path, entry: str) -> str | None:
    """The record, if any, to which this entry of the folder belongs."""

    def holds(*names: str) -> bool:
        return all(os.path.exists(folder / name) for name in names)  # noqa: PTH110  It never raises.

    # A session that has lost its log is still a record. Some file systems ignore letter case.
    if entry.casefold() in _SESSION_PARTS and (holds("frozen", "events.jsonl") or holds("frozen", "sealed")):
        return f"the session {folder}"
    if holds("bagit.txt", "data/archive.json"):
        return f"the archive {folder}"
    # A bundle's zip has no folder of its own, so it may have been unpacked among other things.
    if entry.casefold() == "clips" and holds("bundle.json", "SHA256SUMS"):
        return f"the grading bundle {folder}"
    if (journal := re.fullmatch("(.+)-(journal|wal|shm)", entry)) and os.path.isfile(folder / journal[1]):  # noqa: PTH113
        return f"the database {folder / journal[1]}"
    return None
