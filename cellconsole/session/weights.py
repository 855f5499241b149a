"""Knowing which weights ran: hashed when the protocol is frozen, and checked before each trial."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from cellconsole.spec.plan import Plan
from cellconsole.util.errors import InputError

WEIGHTS_FILE = "weights.json"
Progress = Callable[[int, int], None]  # Bytes done, and bytes in all.


@dataclass(frozen=True)
class Weights:
    path: str
    sha256: str
    stamp: str  # Changes whenever a file is written, added, replaced or removed.


def _files(path: Path) -> list[Path]:
    """Hidden files are left out: they are caches and version control."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [each for each in folders if not each.startswith(".")]
        found += [Path(folder, each) for each in names if not each.startswith(".")]
    return sorted(found, key=lambda each: os.fsencode(each.as_posix()))


def _stamp(path: Path) -> str:
    stats = [(str(each), each.stat()) for each in _files(path)]
    facts = [(name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in stats]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _hashed(path: Path, advance: Callable[[int], None] = lambda size: None) -> Weights:
    """A folder's hash is that of its listing, as `sha256sum` prints it. Raises OSError."""
    stamp, digests = _stamp(path), {}
    for each in _files(path):
        digest = hashlib.sha256()
        with each.open("rb") as file:
            while chunk := file.read(1 << 22):
                digest.update(chunk)
                advance(len(chunk))
        digests[each] = digest.hexdigest()
    listing = "".join(f"{digest}  {each.relative_to(path).as_posix()}\n" for each, digest in digests.items())
    return Weights(str(path), digests.get(path) or hashlib.sha256(os.fsencode(listing)).hexdigest(), stamp)


def weights_paths(plan: Plan) -> dict[str, Path]:
    """Of the policies that name any. Each is there, and holds a file."""
    named = {
        each.name: (plan.folder / Path(each.weights).expanduser()).absolute()
        for each in plan.protocol.policies
        if each.weights
    }
    with _reading():
        for name, path in named.items():
            if not [each.stat() for each in _files(path)]:
                raise InputError(f"{path} is an empty folder. Name the weights of {name}.")
    return named


def hash_weights(plan: Plan, progress: Progress) -> dict[str, Weights]:
    """By the name of each policy that has any."""
    named, found, done = weights_paths(plan), {}, 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        progress(done, total)

    with _reading():
        total = sum(each.stat().st_size for path in named.values() for each in _files(path))
        for policy in (policy for policy in plan.protocol.policies if policy.name in named):
            found[policy.name] = weights = _hashed(named[policy.name], advance)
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
    return json.dumps({"format": 1, "policies": policies}, indent=1).encode()


def parse_weights(content: bytes) -> dict[str, Weights]:
    return {name: Weights(**each) for name, each in json.loads(content)["policies"].items()}


class WeightsCheck:
    """It looks at every policy each time, so neither its answer nor its time tells which is next."""

    def __init__(self) -> None:
        self._stamps: dict[Weights, str] = {}  # Of files that were touched, and hashed again to the same.

    def unchanged(self, frozen: dict[str, Weights], *, hash_again: bool) -> bool:
        try:
            return all([self._same(each, hash_again) for each in frozen.values()])  # noqa: C419
        except OSError:
            return False

    def _same(self, weights: Weights, hash_again: bool) -> bool:
        path = Path(weights.path)
        if _stamp(path) == self._stamps.get(weights, weights.stamp):
            return True
        if hash_again and (now := _hashed(path)).sha256 == weights.sha256:
            self._stamps[weights] = now.stamp
            return True
        return False
