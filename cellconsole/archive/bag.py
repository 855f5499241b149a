"""The BagIt layout (RFC 8493): writing a bag as a stream, and checking one against its manifests."""

import hashlib
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from cellconsole.archive.hashes import mismatches

DECLARATION, INFO = "bagit.txt", "bag-info.txt"
MANIFEST, TAG_MANIFEST = "manifest-sha256.txt", "tagmanifest-sha256.txt"

# Stricter than the RFC, because nothing else guards the tag manifest against a changed byte.
_ENTRY = re.compile(r"([0-9a-f]{64})  ([^\x00-\x1f]{1,240})\n")


class Bag:
    """`create` opens a new file by its name in the bag."""

    def __init__(self, create: Callable[[str], AbstractContextManager[IO[bytes]]]) -> None:
        self._create = create
        self._payload: dict[str, str] = {}
        self._octets = 0

    def add(self, name: str, chunks: Iterable[bytes]) -> str:
        """Store one file under `data/`, and give its SHA-256."""
        digest = hashlib.sha256()
        with self._create(f"data/{name}") as file:
            for chunk in chunks:
                digest.update(chunk)
                self._octets += file.write(chunk)
        self._payload[f"data/{name}"] = digest.hexdigest()
        return digest.hexdigest()

    def finish(self, info: dict[str, str]) -> None:
        """The declaration comes last: without it, no validator takes the files for a bag."""
        info = info | {"Payload-Oxum": f"{self._octets}.{len(self._payload)}"}
        tags = {
            MANIFEST: _manifest(self._payload),
            INFO: "".join(f"{label}: {value}\n" for label, value in info.items()).encode(),
            DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        }
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in tags.items()}
        for name, content in {TAG_MANIFEST: _manifest(hashes), **tags}.items():
            with self._create(name) as file:
                file.write(content)


def _manifest(hashes: dict[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(hashes.items())).encode()


def is_bag(folder: Path) -> bool:
    return any((folder / name).exists() for name in (DECLARATION, MANIFEST, TAG_MANIFEST))


def bag_problems(bag: Path, hash_of: Callable[[Path], str]) -> tuple[int, list[str]]:
    """How many files the manifests list, and every way in which the bag departs from them."""
    payload = {path.relative_to(bag).as_posix() for path in bag.glob("data/**/*") if not path.is_dir()}
    listed, problems = 0, []
    for manifest, owed in ((TAG_MANIFEST, {DECLARATION, INFO, MANIFEST}), (MANIFEST, payload)):
        if not (bag / manifest).is_file():
            problems.append(f"{manifest} is missing: the export was interrupted, or the file was removed.")
            continue
        hashes = {}
        with (bag / manifest).open(encoding="utf-8", errors="replace", newline="\n") as lines:
            for number, line in enumerate(lines, 1):
                if entry := _ENTRY.fullmatch(line):
                    hashes[entry[2]] = entry[1]
                else:
                    problems.append(f"{manifest}:{number} has been changed: it is not a hash and a name.")
        listed += len(hashes)
        problems += mismatches(bag, hashes, hash_of)
        problems += [f"{name} is not listed in {manifest}." for name in sorted(owed - hashes.keys())]
    return listed, problems
