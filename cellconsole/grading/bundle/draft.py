"""Writing a bundle's files, as a folder or a zip, so that they tell nothing by their dates."""

import hashlib
import os
import shutil
import zipfile
from calendar import timegm
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import IO

from cellconsole.util.files import sync_file
from cellconsole.util.system import sync_folder

_DATE = (2000, 1, 1, 12, 0, 0)


class Draft:
    """Nothing is at `out` until `publish`. `scratch` is a folder that `discard` removes."""

    def __init__(self, out: Path) -> None:
        self.hashes: dict[str, str] = {}
        self._out = out
        out.parent.mkdir(parents=True, exist_ok=True)
        self.scratch = Path(mkdtemp(prefix=f"{out.name}.", suffix=".partial", dir=out.parent))
        self._draft = self.scratch / "draft"
        self._zip = zipfile.ZipFile(self._draft, "w") if out.suffix.lower() == ".zip" else None
        if self._zip is None:
            (self._draft / "clips").mkdir(parents=True)

    def write(self, name: str, content: bytes) -> None:
        self.stream(name, [content], len(content))

    def stream(self, name: str, blocks: Iterable[bytes], rough_size: int) -> None:
        digest = hashlib.sha256()
        with self._open(name, rough_size) as file:
            for block in blocks:
                digest.update(block)
                file.write(block)
        self.hashes[name] = digest.hexdigest()

    def _open(self, name: str, rough_size: int) -> IO[bytes]:
        if self._zip is None:
            return (self._draft / name).open("wb")
        entry = zipfile.ZipInfo(name, _DATE)
        entry.external_attr, entry.file_size = 0o100644 << 16, rough_size  # The size decides on Zip64.
        return self._zip.open(entry, "w")

    def close(self) -> None:
        """After this, only a rename is left to fail."""
        if self._zip:
            self._zip.close()
            sync_file(self._draft)
            return
        for path in (self._draft / name for name in self.hashes):
            _backdate(path)
            sync_file(path)
        for folder in (self._draft / "clips", self._draft):
            _backdate(folder)
            sync_folder(folder)

    def publish(self) -> None:
        self._draft.rename(self._out)
        sync_folder(self._out.parent)

    def discard(self) -> None:
        if self._zip:
            with suppress(OSError):  # The disk may be full.
                self._zip.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _backdate(path: Path) -> None:
    os.utime(path, (timegm(_DATE), timegm(_DATE)))
