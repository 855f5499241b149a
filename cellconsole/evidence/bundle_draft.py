"""Writing a bundle's files, as a folder or a zip, so that they tell nothing by their dates."""

import os
import shutil
import zipfile
from calendar import timegm
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from cellconsole.cell.video.files import sync_file
from cellconsole.session.store import file_hash
from cellconsole.system import sync_folder, write_durably

_DATE = (2000, 1, 1, 12, 0, 0)


class Draft:
    """Write a file at `place(name)`, then `keep(name)`. Nothing is at `out` until `publish`."""

    def __init__(self, out: Path) -> None:
        self.hashes: dict[str, str] = {}
        self._out = out
        out.parent.mkdir(parents=True, exist_ok=True)
        self._scratch = Path(mkdtemp(prefix=f"{out.name}.", suffix=".partial", dir=out.parent))
        self._files, self._packed = self._scratch / "files", self._scratch / "zip"
        (self._files / "clips").mkdir(parents=True)
        self._zip = zipfile.ZipFile(self._packed, "w") if out.suffix.lower() == ".zip" else None

    def place(self, name: str) -> Path:
        return self._files / name

    def keep(self, name: str) -> None:
        path = self.place(name)
        self.hashes[name] = file_hash(path)
        if self._zip is None:
            _backdate(path)
            return
        entry = zipfile.ZipInfo(name, _DATE)
        entry.external_attr, entry.file_size = 0o100644 << 16, path.stat().st_size
        with path.open("rb") as source, self._zip.open(entry, "w") as target:
            shutil.copyfileobj(source, target, 1 << 20)
        path.unlink()

    def write(self, name: str, content: bytes) -> None:
        write_durably(self.place(name), content)
        self.keep(name)

    def close(self) -> None:
        """After this, only a rename is left to fail."""
        if self._zip:
            self._zip.close()
            sync_file(self._packed)
        else:
            _backdate(self._files / "clips")
            _backdate(self._files)

    def publish(self) -> None:
        (self._packed if self._zip else self._files).rename(self._out)
        sync_folder(self._out.parent)

    def discard(self) -> None:
        if self._zip:
            with suppress(OSError):  # The disk may be full.
                self._zip.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _backdate(path: Path) -> None:
    os.utime(path, (timegm(_DATE), timegm(_DATE)))
