"""The checkpoints of a training run, found by a pattern and named for a protocol."""

import glob
import re
from pathlib import Path

from cellconsole.spec.protocol import MAX_RACED
from cellconsole.util.errors import InputError

LEROBOT_WEIGHTS = "pretrained_model"  # The folder of a LeRobot checkpoint that a rollout loads.


def find_checkpoints(pattern: str) -> dict[str, Path]:
    """Each match's weights by its name, in natural order.

    A link to another match, as `last` often is, is left out.
    """
    matches = [Path(found).absolute() for found in glob.glob(str(Path(pattern).expanduser()))]  # noqa: PTH207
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
    weights = (path / LEROBOT_WEIGHTS if (path / LEROBOT_WEIGHTS).is_dir() else path for path in paths)
    return dict(zip(_names(paths), weights, strict=True))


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
