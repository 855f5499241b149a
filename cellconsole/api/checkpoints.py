"""The checkpoints of a training run, found by a pattern and named for a protocol."""

import glob
import os
import re
from pathlib import Path

from cellconsole.spec.protocol import MAX_RACED
from cellconsole.util.errors import InputError

LEROBOT_WEIGHTS = "pretrained_model"  # The folder of a LeRobot checkpoint that a rollout loads.


def find_checkpoints(pattern: str) -> dict[str, Path]:
    """Each match's weights by its name, in natural order.

    A link to another match, as `last` often is, is left out.
    """
    # A Path would lose the final slash that keeps a pattern to folders.
    matches = [Path(found).absolute() for found in glob.glob(os.path.expanduser(pattern))]  # noqa: PTH111, PTH207
    distinct: dict[Path, Path] = {}
    for path in sorted(filter(Path.exists, matches), key=lambda path: (path.is_symlink(), _natural(path))):
        distinct.setdefault(path.resolve(), path)
    paths = sorted(distinct.values(), key=_natural)
    if not 2 <= len(paths) <= MAX_RACED:
        found = f"{len(paths):,}" if paths else "nothing"
        raise InputError(
            f"Cannot use --checkpoints {pattern[-80:]!r}: it matches {found} from {Path.cwd()}, "
            f"and a race takes from 2 to {MAX_RACED}."
        )
    if 0 < len(files := [path for path in paths if not path.is_dir()]) < len(paths):
        raise InputError(
            f"Cannot use --checkpoints {pattern[-80:]!r}: it matches folders, and also the file "
            f"{files[0].name}. End it with / for the folders alone, or with the files' suffix."
        )
    return dict(zip(_names(paths), map(_weights, paths), strict=True))


def with_baseline(given: str, checkpoints: dict[str, Path]) -> tuple[str, dict[str, Path]]:
    """The baseline's name, and the checkpoints with its weights among them if `given` is a path."""
    if os.sep not in given:
        return given, checkpoints
    path = Path(given).expanduser().absolute()
    if not path.exists():
        raise InputError(f"Cannot use --baseline {given[-80:]!r}: there is no such file or folder.")
    for name, weights in checkpoints.items():
        if weights.resolve() == _weights(path).resolve():
            return name, checkpoints
    own = path.parent if path.name == LEROBOT_WEIGHTS else path
    name = (own.name if own.is_dir() else own.stem).replace(",", "-")
    if name.casefold() in map(str.casefold, checkpoints):  # As the same step of an earlier run is.
        name = f"baseline-{name}"
    return name, checkpoints | {name: _weights(path)}


def _weights(checkpoint: Path) -> Path:
    return checkpoint / LEROBOT_WEIGHTS if (checkpoint / LEROBOT_WEIGHTS).is_dir() else checkpoint


def _natural(path: Path) -> list[str | int]:
    """Sorts step-9 before step-10."""
    return [int(run) if place % 2 else run for place, run in enumerate(re.split("([0-9]+)", str(path)))]


def _names(paths: list[Path]) -> list[str]:
    """The parts of the paths in which they differ, without a suffix that all the files share."""
    if all(path.is_file() for path in paths) and len({path.suffix for path in paths}) == 1:
        paths = [path.with_suffix("") for path in paths]
    columns = [parts for parts in zip(*(path.parts for path in paths), strict=True) if len(set(parts)) > 1]
    names = ["-".join(parts).replace(",", "-") for parts in zip(*columns, strict=True)]
    if len(set(names)) < len(paths):
        raise InputError("Two of the checkpoints would have the same name. Narrow the pattern.")
    return names
