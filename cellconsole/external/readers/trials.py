"""Trials from result files of any usual shape.

    trials = read_trials(paths, Columns(policy="model", success=["S"]))
    for trial in trials:
        trial.policy, trial.score, trial.task, trial.condition, trial.pair

Rows that are in memory go in as `read_trials([memory_table(dicts)])`.
For a million trials, use the arrays: `trials.score`, and `trials.policy.codes` into `trials.policy.names`.

A file is read only when one reading accounts for it. Otherwise this raises a Question, which lists the
readings, each with what it would count and the flags that choose it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellconsole.external.readers import fairness
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.keyed import KeyedResults
from cellconsole.external.readers.labels import Labels, end_to_end
from cellconsole.external.readers.layout import Layout, find_layout
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.reading import ReadingAccount, describe
from cellconsole.external.readers.recorded_trials import RecordedTrial, Trials
from cellconsole.external.readers.shapes import unfold
from cellconsole.external.readers.sheet import Sheet
from cellconsole.external.readers.sources import (
    Source,
    find_sources,
    has_results,
    policy_names,
    results_table,
    short_names,
)
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold
from cellconsole.util.tables.grid import too_large
from cellconsole.util.tables.records import memory_table
from cellconsole.util.tables.table import Table

__all__ = [
    "Columns",
    "ReadingAccount",
    "RecordedTrial",
    "Trials",
    "memory_table",
    "read_trials",
    "short_names",
]

MAX_TRIALS = 4_000_000
_MOST_TRIED = 12  # Readings that are counted for a question. Each reads the files again.


def read_trials(
    given: Sequence[Path | Table],
    columns: Columns | None = None,
    *,
    only: Sequence[str] = (),
    unpaired: bool = False,
) -> Trials:
    """A file with no policy column is one policy, named after the file. So is a folder of such files.

    `only` and `unpaired` say what will be compared, which decides whether the policies ran like trials.
    """
    flags, sources = columns or Columns(), find_sources(given)

    def read(chosen: Reading) -> Trials:
        return _read_all(sources, _with(flags, chosen), only, unpaired)

    try:
        return _read_all(sources, flags, only, unpaired)
    except Question as question:
        cause, readings = question.cause, question.readings
    readings = list(_tried(readings, read))
    raise Question(cause, sorted(readings, key=lambda reading: not reading.fits))


def _with(flags: Columns, reading: Reading) -> Columns:
    """As on the command line, a flag that may be repeated is added to those that were given."""
    lists = {n: [*getattr(flags, n), *value] for n, value in reading.flags.items() if isinstance(value, list)}
    changes: dict[str, Any] = reading.flags | lists
    return replace(flags, **changes)


def _tried(readings: list[Reading], read: Callable[[Reading], Trials]) -> Iterator[Reading]:
    """With what each would count. One that meets a further question gives way to the answers to that."""
    waiting = list(readings)
    for _ in range(_MOST_TRIED):
        if not waiting:
            break
        reading = waiting.pop(0)
        try:
            yield replace(reading, counts=f"That gives {read(reading).counted()}")
        except Question as further:
            answers = [
                Reading(f"{reading.meaning} {answer.meaning}", reading.flags | answer.flags)
                for answer in further.readings
            ]
            waiting += answers
            if not answers:
                yield replace(reading, counts=further.cause, fits=False)
        except InputError as error:
            yield replace(reading, counts=f"That cannot be read: {error}", fits=False)
    yield from waiting


def _read_all(sources: list[Source], flags: Columns, only: Sequence[str], unpaired: bool) -> Trials:
    passed_over: list[str] = []
    tables = list(_tables(sources, flags, passed_over))
    unnamed = [source for source, _, layout in tables if not (layout.policy or layout.names)]
    names = policy_names(unnamed, flags.path_part)
    parts, settings = zip(
        *(_read(table, layout, names.get(source.path, ""), flags) for source, table, layout in tables),
        strict=True,
    )
    if mergers := _mergers([source for source, *_ in tables], parts, flags):
        rest = _read_all([source for source in sources if source.path not in mergers], flags, only, unpaired)
        return replace(
            rest, passed_over=[*rest.passed_over, *(f"{path} (a sum of files)" for path in mergers)]
        )
    if flags.success and not any((part.score == 1).any() for part in parts):
        raise InputError(f"No outcome is {' or '.join(map(repr, flags.success))}. Check --success.")
    trials = fairness.settle_spellings(replace(_joined(parts), passed_over=passed_over), flags)
    rows = fairness.compared(trials, only)
    # The trials of a pair began alike, so a paired comparison is fair whatever else the files hold.
    if not unpaired and flags.scenarios is None and trials.pairs:
        return trials
    for heading in settings[0]:
        if all(heading in columns for columns in settings):
            values = end_to_end([columns[heading] for columns in settings], fold)
            fairness.refuse_uneven(trials, rows, heading, values, flags)
    return fairness.settle_scenarios(trials, rows, flags)


def _mergers(sources: Sequence[Source], parts: Sequence[Trials], flags: Columns) -> list[Path]:
    """The files to leave out. Shards often lie beside the file into which they were merged."""
    folders: dict[Path, dict[Path, tuple[float, float]]] = {}
    for source, part in zip(sources, parts, strict=True):
        if source.path != source.given and not flags.keep_sums:
            counts = part.repeats[part.score == 1].sum(), part.repeats.sum()
            folders.setdefault(source.given, {})[source.path] = counts
    found = []
    for files in folders.values():
        half = tuple(np.sum(list(files.values()), axis=0) / 2)
        found += [path for path, counts in files.items() if counts == half and len(files) > 2]
    if found and not flags.drop_sums:
        raise Question(
            f"{found[0]} has the same counts as the other files of its folder together.",
            [
                Reading("Every file has trials of its own.", {"keep_sums": True}),
                Reading("A file that equals the others together is left out.", {"drop_sums": True}),
            ],
        )
    return found


def _joined(parts: Sequence[Trials]) -> Trials:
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


def _tables(
    sources: list[Source], flags: Columns, passed_over: list[str]
) -> Iterator[tuple[Source, Table, Layout]]:
    """The limit on all of them together is checked before any is read through."""
    room, firsts = 0, dict[Path, tuple[Path, object]]()
    for source in sources:
        keys, content = KeyedResults(flags), source.content
        try:
            table = results_table(content, flags, keys) if isinstance(content, Path) else content
            if source.path != source.given and not has_results(table, flags):
                passed_over.append(f"{table.path} (no results)")
                continue
            layout = find_layout(table, flags)
        except Question as question:
            raise Question(question.cause, [*keys.readings, *question.readings]) from None
        read_as = layout.shape, {table.header[at] for at in layout.used}
        first, first_as = firsts.setdefault(source.given, (table.path, read_as))
        if read_as != first_as:
            raise InputError(
                f"{first} and {table.path} have different columns, so one may sum up the other. "
                "Name the files to read, with --path-part 2 if their folder is the policy."
            )
        most, found = (MAX_TRIALS - room) // max(table.size, 1), len(layout.names)
        if table.sparse and layout.shape == "wide" and 0 < most < found:
            note = f"There was room for only the first {most:,} of {found:,} policies."
            table = replace(table, unread=[*table.unread, note])
            layout.outcome, layout.names = layout.outcome[:most], layout.names[:most]
        width = len(layout.names or layout.tasks) or 1
        room += table.size * width * (2 if layout.shape in ("duels", "counts") else 1)
        if room > MAX_TRIALS:
            raise too_large(
                table.path, f"{MAX_TRIALS:,} trials in all", "Give counts, or analyse it in parts."
            )
        yield source, table, layout
    for source in sources:
        if source.given not in firsts:
            raise InputError(f"No file below {source.given} has a column of outcomes. Give --outcome COLUMN.")


def _read(table: Table, layout: Layout, name: str, flags: Columns) -> tuple[Trials, dict[str, Labels]]:
    """One table's trials, and what each has in the columns that were not read but may be settings."""
    sheet = Sheet(table, layout, flags)
    found = unfold(sheet, name)
    if not len(found.rows):
        why = "; ".join(each.why for each in sheet.left_out) or "every count is 0"
        raise InputError(f"{table.path} has no trial that counts ({why}). Check it, or --outcome.")
    if layout.shape in ("wide", "duels"):
        pair = Labels(list(map(str, sheet.numbers.tolist())), np.arange(len(sheet.numbers), dtype=np.int32))
    else:
        pair = sheet.labels(layout.pair)
    trials = Trials(
        policy=found.policy,
        score=found.score,
        repeats=found.repeats,
        task=found.task or sheet.labels(layout.task).take(found.rows),
        condition=sheet.labels(layout.condition).take(found.rows),
        pair=Labels(pair.names, pair.codes[found.rows]),
        preferred=found.preferred,
        file=np.zeros(len(found.rows), np.int32),
        row=sheet.numbers[found.rows],
        readings=[describe(sheet, found)],
    )
    return trials, {table.header[at]: sheet.column[at].take(found.rows) for at in layout.settings}
