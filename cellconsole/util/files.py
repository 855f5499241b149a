"""Hashing files, and writing ones that survive a power cut."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cellconsole.util.errors import InputError
from cellconsole.util.system import sync, sync_folder


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync_file(path: Path) -> None:
    # Windows flushes only a file that is open for writing.
    with path.open("r+b") as file:
        sync(file.fileno())


def draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that durably takes the place of `path`, unless the block raises."""
    draft = draft_of(path)
    try:
        yield draft
        sync_file(draft)
        draft.replace(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already. Name another, or remove it.")


@contextmanager
def appearing_whole(out: Path) -> Iterator[Path]:
    """A path at which to make a file or a folder. That durably becomes `out`, unless the block raises."""
    refuse_existing(out)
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


def write_durably(path: Path, content: bytes, mode: int = 0o644) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        sync(file.fileno())
    sync_folder(path.parent)
