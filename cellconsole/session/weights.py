"""Knowing which weights ran: hashed when the protocol is frozen, and checked before each trial."""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from cellconsole.spec.plan import Plan
from cellconsole.util.errors import InputError

WEIGHTS_FILE = "weights.json"
Progress = Callable[[int, int], None]  # Bytes done, and bytes in all.
# Folders that git and Hugging Face add to a download. They differ between copies, and no policy loads them.
_BOOKKEEPING = ("/.git", "/.cache/huggingface")


@dataclass(frozen=True)
class Weights:
    path: str
    sha256: str
    stamp: str  # Changes whenever a file is written, added, replaced or removed.
    with_hidden: bool = False  # Whether hidden files were hashed too. Format 1 left them out.


def _files(path: Path, with_hidden: bool) -> list[Path]:
    """The files in a folder. Links are followed, unless they lead back to a folder on the way to them."""

    def counts(entry: Path) -> bool:
        return not (entry.as_posix().endswith(_BOOKKEEPING) if with_hidden else entry.name.startswith("."))

    def below(folder: Path, way: tuple[Path, ...]) -> Iterator[Path]:
        real = folder.resolve()
        if any(passed.is_relative_to(real) for passed in way) or (way and not os.access(real, os.R_OK)):
            return
        for entry in filter(counts, folder.iterdir()):
            if stat.S_ISDIR(mode := entry.stat().st_mode):
                yield from below(entry, (*way, real))
            elif stat.S_ISREG(mode):  # Reading a pipe or a device would never end.
                yield entry

    return sorted(below(path, ()), key=lambda file: os.fsencode(file.as_posix())) if path.is_dir() else [path]


def _stamp(path: Path, with_hidden: bool) -> str:
    """A hash of the files' names, sizes and times, which shows a change without reading them."""
    stats = [(str(file), file.stat()) for file in _files(path, with_hidden)]
    facts = [(name, found.st_size, found.st_mtime_ns, found.st_ctime_ns) for name, found in stats]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _hashed(path: Path, with_hidden: bool, advance: Callable[[int], None] = lambda size: None) -> Weights:
    """Hash a file or a folder. A folder's hash is that of its `sha256sum` listing. Raises OSError."""
    stamp, digests = _stamp(path, with_hidden), {}
    for each in _files(path, with_hidden):
        digest = hashlib.sha256()
        with each.open("rb") as file:
            while chunk := file.read(1 << 22):
                digest.update(chunk)
                advance(len(chunk))
        digests[each] = digest.hexdigest()
    listing = "".join(f"{digest}  {each.relative_to(path).as_posix()}\n" for each, digest in digests.items())
    sha256 = digests.get(path) or hashlib.sha256(os.fsencode(listing)).hexdigest()
    return Weights(str(path), sha256, stamp, with_hidden)


def weights_paths(plan: Plan) -> dict[str, Path]:
    """The path of each policy's weights, for those that name any. Raises if one is missing or empty."""
    named = {
        each.name: (plan.folder / Path(each.weights).expanduser()).absolute()
        for each in plan.protocol.policies
        if each.weights
    }
    with _reading():
        for name, path in named.items():
            if not [each.stat() for each in _files(path, with_hidden=True)]:
                raise InputError(f"{path} is an empty folder. Name the weights of {name}.")
    return named


def hash_weights(
    plan: Plan, progress: Progress, frozen: Mapping[str, Weights] | None = None
) -> dict[str, Weights]:
    """Hash the weights of each policy that names any. Hidden files count unless `frozen` left them out."""
    named, found, done = weights_paths(plan), {}, 0
    with_hidden = all(weights.with_hidden for weights in (frozen or {}).values())

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(done, total)

    with _reading():
        total = sum(each.stat().st_size for path in named.values() for each in _files(path, with_hidden))
        for policy in (policy for policy in plan.protocol.policies if policy.name in named):
            found[policy.name] = weights = _hashed(named[policy.name], with_hidden, advance)
            if policy.sha256 not in (None, weights.sha256):
                raise InputError(
                    f"The weights of {policy.name} have the SHA-256 {weights.sha256}, and the protocol "
                    f"declares {policy.sha256}. Put one of them right."
                )
    return found


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The weights {error.filename} cannot be read ({error.strerror}). "
            "They are relative to the protocol. "
            "If they are on another machine, give `sha256` in place of `weights`."
        ) from error


def weights_file(weights: dict[str, Weights]) -> bytes:
    policies = {name: asdict(each) for name, each in weights.items()}
    return json.dumps({"format": 2, "policies": policies}, indent=1).encode()


def parse_weights(content: bytes) -> dict[str, Weights]:
    return {name: Weights(**each) for name, each in json.loads(content)["policies"].items()}


class WeightsCheck:
    """Compares the weights on disk with those that were frozen.

    It looks at every policy each time, so neither its answer nor its time tells which is next.
    """

    def __init__(self) -> None:
        self._stamps: dict[Weights, str] = {}  # Of files that were touched, and hashed again to the same.
        self._touched = False  # Since everything was last unloaded.

    def untouched(self, frozen: dict[str, Weights]) -> bool:
        """Whether no file has been seen to change since `vouch`. It reads none, so it is quick."""
        self._compare(frozen, hash_again=False)
        return not self._touched

    def vouch(self, frozen: dict[str, Weights], unload: Callable[[], None]) -> bool:
        """Whether the weights still have their frozen hashes. It hashes again any that were touched.

        After any touch it calls `unload`, because a loaded policy may have read the files while they
        differed, even if they have been put back since.
        """
        same = self._compare(frozen, hash_again=True)
        if self._touched:
            unload()
            self._touched = False
        return same

    def _compare(self, frozen: dict[str, Weights], *, hash_again: bool) -> bool:
        try:
            return all([self._same(each, hash_again) for each in frozen.values()])  # noqa: C419
        except OSError:
            self._touched = True
            return False

    def _same(self, weights: Weights, hash_again: bool) -> bool:
        path = Path(weights.path)
        if _stamp(path, weights.with_hidden) == self._stamps.get(weights, weights.stamp):
            return True
        self._touched = True
        if hash_again and (now := _hashed(path, weights.with_hidden)).sha256 == weights.sha256:
            self._stamps[weights] = now.stamp
            return True
        return False
