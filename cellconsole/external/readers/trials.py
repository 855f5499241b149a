"""Trials from result files of any usual shape.

    trials = read_trials(paths, Columns(policy="model", success=["S"]))
    for trial in trials:
        trial.policy, trial.score, trial.task, trial.condition, trial.pair

Rows that are in memory go in as `read_trials([memory_table(dicts)])`.
For a million trials, use the arrays: `trials.score`, and `trials.policy.codes` into `trials.policy.names`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers.cells import fold
from cellconsole.external.readers.grid import MAX_TEXT_MB, too_large
from cellconsole.external.readers.json_rows import memory_table
from cellconsole.external.readers.labels import Codes, Flags, Labels, Scores, end_to_end
from cellconsole.external.readers.layout import Columns, Layout, find_layout
from cellconsole.external.readers.reading import ReadingAccount, describe
from cellconsole.external.readers.shapes import unfold
from cellconsole.external.readers.sheet import Sheet
from cellconsole.external.readers.table import Table
from cellconsole.external.readers.tablefile import read_table
from cellconsole.util.errors import InputError

__all__ = ["Columns", "ReadingAccount", "RecordedTrial", "Trials", "memory_table", "read_trials"]

MAX_TRIALS = 4_000_000


class RecordedTrial(NamedTuple):
    policy: str
    score: float
    task: str
    condition: str
    pair: str


@dataclass(frozen=True, kw_only=True)
class Trials:
    """In the order of the files. A label that a file does not give is ""."""

    policy: Labels
    score: Scores  # 1 is a success, and a fraction partial credit. NaN where only a preference is known.
    repeats: Scores  # The number of like trials that an entry stands for. Only counts have more than one.
    task: Labels
    condition: Labels
    pair: Labels  # The pair columns' text, or the row that held several outcomes. Not checked for repeats.
    preferred: Scores | None  # 1 for the preferred trial of a pair, 0 for the other, a half for a tie.
    file: Codes  # Its place in `readings`.
    row: Codes
    readings: list[ReadingAccount]  # Each has `lines()`, which say how its file was read.

    def __len__(self) -> int:
        return len(self.score)

    def __iter__(self) -> Iterator[RecordedTrial]:
        for at, score in enumerate(self.score.tolist()):
            yield RecordedTrial(self.policy[at], score, self.task[at], self.condition[at], self.pair[at])

    def tally(self, groups: NDArray[np.integer], size: int) -> tuple[Scores, Scores]:
        """The successes and the failures in each group."""
        won, lost = (
            np.bincount(groups[which], self.repeats[which], size).astype(np.float64)
            for which in (self.score == 1, self.score < 1)
        )
        return won, lost

    def take(self, wanted: Flags) -> "Trials":
        return replace(
            self,
            policy=self.policy.take(wanted),
            score=self.score[wanted],
            repeats=self.repeats[wanted],
            task=self.task.take(wanted),
            condition=self.condition.take(wanted),
            pair=self.pair.take(wanted),
            preferred=None if self.preferred is None else self.preferred[wanted],
            file=self.file[wanted],
            row=self.row[wanted],
        )


def read_trials(sources: Sequence[Path | Table], columns: Columns | None = None) -> Trials:
    """A file with no policy column is one policy, named after the file."""
    columns = columns or Columns()
    tables = list(_tables(sources, columns))
    names = short_names([table.path for table, _ in tables])
    parts = [_read(*each, name, columns) for each, name in zip(tables, names, strict=True)]
    if columns.success and not any((part.score == 1).any() for part in parts):
        raise InputError(f"No outcome is {' or '.join(map(repr, columns.success))}. Check --success.")
    preferences = [part.preferred for part in parts if part.preferred is not None]
    if 0 < len(preferences) < len(parts):
        raise InputError("Some of these files hold preferences and some do not. Analyse them apart.")
    return Trials(
        policy=end_to_end([part.policy for part in parts], fold),
        score=np.concatenate([part.score for part in parts]),
        repeats=np.concatenate([part.repeats for part in parts]),
        task=end_to_end([part.task for part in parts], fold),
        condition=end_to_end([part.condition for part in parts], fold),
        pair=parts[0].pair if len(parts) == 1 else end_to_end([part.pair for part in parts], str),
        preferred=np.concatenate(preferences) if preferences else None,
        file=np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts))),
        row=np.concatenate([part.row for part in parts]),
        readings=[part.readings[0] for part in parts],
    )


def short_names(paths: Sequence[Path]) -> list[str]:
    """What tells the paths apart: their own names, or else those of the nearest folders that differ."""
    whole = [path.absolute() for path in paths]
    options = [[path.name if path.is_dir() else path.stem for path in whole]]
    for up in range(min(len(path.parents) for path in whole)):
        options.append([path.parents[up].name for path in whole])
    distinct = (names for names in options if len({name.casefold() for name in names}) == len(paths))
    return next(distinct, [str(path) for path in paths])


def _tables(sources: Sequence[Path | Table], columns: Columns) -> Iterator[tuple[Table, Layout]]:
    """The limits on all of them together are checked before any is read through."""
    paths = [each for each in sources if isinstance(each, Path)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A file is named twice, so its trials would count twice. Name each once.")
    if len(paths) > 1 and sum(path.stat().st_size for path in paths if path.is_file()) > MAX_TEXT_MB * 1e6:
        raise InputError(f"Together, these files are past the limit of {MAX_TEXT_MB} MB. Analyse fewer.")
    room = 0
    for source in sources:
        table = read_table(source, columns.sheet, columns.encoding) if isinstance(source, Path) else source
        layout = find_layout(table, columns)
        most, found = (MAX_TRIALS - room) // max(table.size, 1), len(layout.names)
        if table.sparse and layout.shape == "wide" and 0 < most < found:
            table.unread.append(f"There was room for only the first {most:,} of {found:,} policies.")
            layout.outcome, layout.names = layout.outcome[:most], layout.names[:most]
        room += table.size * (len(layout.names) or 1) * (2 if layout.shape in ("duels", "counts") else 1)
        if room > MAX_TRIALS:
            raise too_large(
                table.path, f"{MAX_TRIALS:,} trials in all", "Give counts, or analyse it in parts."
            )
        yield table, layout


def _read(table: Table, layout: Layout, name: str, columns: Columns) -> Trials:
    sheet = Sheet(table, layout)
    found = unfold(sheet, name, columns)
    if not len(found.rows):
        why = "; ".join(each.why for each in sheet.left_out) or "every count is 0"
        raise InputError(f"{table.path} has no trial that counts ({why}). Check it, or --outcome.")
    if layout.shape in ("wide", "duels"):
        pair = Labels(list(map(str, sheet.numbers.tolist())), np.arange(len(sheet.numbers), dtype=np.int32))
    else:
        pair = sheet.labels(layout.pair)
    return Trials(
        policy=found.policy,
        score=found.score,
        repeats=found.repeats,
        task=sheet.labels(layout.task).take(found.rows),
        condition=sheet.labels(layout.condition).take(found.rows),
        pair=Labels(pair.names, pair.codes[found.rows]),
        preferred=found.preferred,
        file=np.zeros(len(found.rows), np.int32),
        row=sheet.numbers[found.rows],
        readings=[describe(sheet, found)],
    )
