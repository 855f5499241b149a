"""Unpacking a zip that came from someone else."""

import ntpath
import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from cellconsole.util.errors import CheckError, InputError

# Clips do not shrink at all, and a log shrinks about sixfold.
MAX_EXPANSION = 50
_ALWAYS_ALLOWED = 20_000_000
_DEEPEST = 16
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError, OverflowError)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The zip's content in a temporary folder. Every entry is looked at before any is written."""
    with TemporaryDirectory(prefix="cellconsole-") as scratch, path.open("rb") as file:
        root = Path(scratch)
        try:
            with ZipFile(file) as packed:
                _admit(path, packed.infolist(), shutil.disk_usage(root).free)
                packed.extractall(root)
        except (*_DAMAGE, OSError) as error:
            raise CheckError(
                f"{path} cannot be unpacked ({error}). Copy it again from its source."
            ) from error
        # A Mac adds __MACOSX when it zips a folder.
        inside = [each for each in root.iterdir() if each.name != "__MACOSX"]
        yield inside[0] if len(inside) == 1 and inside[0].is_dir() else root


def _admit(path: Path, entries: list[ZipInfo], free: int) -> None:
    seen: set[tuple[str, ...]] = set()
    for entry in entries:
        # Windows reads a name most widely: either slash, drives, and no regard to letter case.
        name = tuple(part for part in ntpath.normcase(entry.filename).split("\\") if part not in ("", "."))
        if fault := "is there twice" if name in seen else _fault(entry, name):
            raise InputError(f"{path} is refused: {entry.filename[:80]!r} {fault}. Ask for a fresh export.")
        seen.add(name)
    size = sum(entry.file_size for entry in entries)
    if size > max(MAX_EXPANSION * path.stat().st_size, _ALWAYS_ALLOWED):
        raise InputError(
            f"{path} is refused: it would expand to {size / 1e6:,.0f} MB, "
            f"over {MAX_EXPANSION} times its size. Ask for a fresh export."
        )
    if size > free:
        raise InputError(
            f"{path} needs {size / 1e6:,.0f} MB in the temporary folder. Set TMPDIR to a disk with room."
        )


def _fault(entry: ZipInfo, name: tuple[str, ...]) -> str | None:
    if entry.filename.startswith(("/", "\\")) or entry.filename[1:2] == ":" or ".." in name:
        return "would land outside its folder"
    if len(name) > _DEEPEST:
        return "is nested too deeply"
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "is a link"
    # Python's other decompressors ignore the declared size until they have filled the memory.
    return None if entry.compress_type in (ZIP_STORED, ZIP_DEFLATED) else "is packed in an unusual way"
