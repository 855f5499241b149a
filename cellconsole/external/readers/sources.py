"""Which files hold the results, and what a file that names no policy is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.errors import InputError
from cellconsole.util.tables.grid import MAX_TEXT_MB
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

MOST_FILES = 2_000
_NUMBER = re.compile(r"((?:step|ckpt|checkpoint|epoch|iter|iteration)s?[\W_]*)?\d+", re.IGNORECASE)
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Source:
    """A file or a table, and the path that the user gave for it: its own, or that of a folder above it."""

    content: Path | Table
    given: Path

    @property
    def path(self) -> Path:
        return self.content if isinstance(self.content, Path) else self.content.path

    @property
    def kind(self) -> str:
        """Its path below its folder, with N for each number of a seed, a shard or a day. Else ""."""
        below = "" if self.path == self.given else self.path.relative_to(self.given).as_posix()
        return _NUMBER.sub(lambda found: found[0] if found[1] else "N", below)


def find_sources(given: Sequence[Path | Table]) -> list[Source]:
    """A folder stands for the files below it. The limits on all of them are checked before any is read."""
    sources = []
    for named in given:
        if isinstance(named, Table):
            sources.append(Source(named, named.path))
        else:
            sources += [Source(path, named) for path in (_files_below(named) if named.is_dir() else [named])]
    paths = [source.content for source in sources if isinstance(source.content, Path)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice, so its trials would count twice. Name each once.")
    if len(paths) > 1 and sum(path.stat().st_size for path in paths if path.is_file()) > MAX_TEXT_MB * 1e6:
        raise InputError(f"Together, these files are past the limit of {MAX_TEXT_MB} MB. Analyse fewer.")
    return sources


def _files_below(folder: Path) -> list[Path]:
    """Hidden files are left out, and so is the lock that Excel keeps beside an open workbook."""
    files = []
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.name == "events.jsonl":
            raise InputError(
                f"{path.parent} is a session. Name two or more sessions themselves, to pool them."
            )
        if path.suffix.lower() in _SUFFIXES and not hidden and path.is_file():
            files.append(path)
        if len(files) > MOST_FILES:
            raise InputError(f"{folder} is past the limit of {MOST_FILES:,} files. Name the result files.")
    if not files:
        raise InputError(f"{folder} is neither a session nor a folder of result files. Check the path.")
    return sorted(files)


def short_names(paths: Sequence[Path]) -> list[str]:
    """What tells the paths apart: their own names, or else those of the nearest folders that differ."""
    distinct = (names for names in _parts(paths) if len({*map(str.casefold, names)}) == len(paths))
    return next(distinct, [str(path) for path in paths])


def _parts(paths: Sequence[Path]) -> list[list[str]]:
    """The paths' own names, then those of their folders, and so on upwards."""
    whole = [path.absolute() for path in paths]
    parts = [[path.name if path.is_dir() else path.stem for path in whole]]
    return parts + [
        [path.parents[up].name for path in whole] for up in range(min(len(p.parents) for p in whole))
    ]


def policy_names(sources: Sequence[Source], part: int | None) -> dict[Path, str]:
    """For the files that name no policy inside, by their paths. `part` counts from a path's end, from 1."""
    given = list(dict.fromkeys(source.given for source in sources))
    paths = [source.path for source in sources]
    if not paths:
        return {}
    parts, whole = _parts(paths), list(map(str, paths))
    if part is not None:
        if not 0 <= part <= len(parts):
            raise InputError(f"Cannot use --path-part {part}. Give 0 to {len(parts)}.")
        return dict(zip(paths, [whole, *parts][part], strict=True))
    names = short_names(given)
    if names in _parts(given) and (len(given) > 1 or len(paths) == 1):
        by_given = dict(zip(given, names, strict=True))
        return {source.path: by_given[source.given] for source in sources}
    # Of several parts that sort the files alike, the first is offered.
    sortings = {tuple(map(level.index, level)): place for place, level in reversed([*enumerate(parts, 1)])}
    if len(given) > 1:
        sortings.pop((0,) * len(paths), None)
    sortings.setdefault(tuple(range(len(paths))), 0)
    raise Question(
        "These files name no policy, and some may be seeds or shards of one. "
        "Name one folder for each policy, or choose the part of their paths that names it.",
        (
            Reading(
                f"The policies are {some([*dict.fromkeys([whole, *parts][place])])}.", {"path_part": place}
            )
            for place in sorted(sortings.values(), key=lambda place: (place == 0, place))
        ),
    )
