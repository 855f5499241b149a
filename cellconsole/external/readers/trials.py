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

import numpy as np

from cellconsole.external.readers import headings
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Labels, end_to_end
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.reading import ReadingAccount, describe
from cellconsole.external.readers.recorded_trials import RecordedTrial, Trials
from cellconsole.external.readers.shapes import unfold
from cellconsole.external.readers.shared_scenarios import settle_scenarios
from cellconsole.external.readers.sheet import Sheet
from cellconsole.external.readers.sources import Source, find_sources, policy_names, short_names
from cellconsole.external.readers.sums import Count, are_dropped, find_sums
from cellconsole.external.readers.table_plan import PlannedTable, plan_tables
from cellconsole.external.readers.twin_names import settle_spellings
from cellconsole.external.readers.unread_columns import names_its_policy, refuse_unlike_trials
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold
from cellconsole.util.tables.records import memory_table
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

__all__ = [
    "Columns",
    "ReadingAccount",
    "RecordedTrial",
    "Trials",
    "memory_table",
    "read_trials",
    "short_names",
]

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
        return _read_all(sources, replace(flags, **chosen.added_to(vars(flags))), only, unpaired)

    try:
        return _read_all(sources, flags, only, unpaired)
    except Question as question:
        cause, readings = question.cause, question.readings
    tried = sorted(_tried(readings, read), key=lambda reading: (not reading.fits, not reading.counts))
    raise Question(cause, tried)


def _tried(readings: list[Reading], read: Callable[[Reading], Trials]) -> Iterator[Reading]:
    """With what each would count. One that meets a further question gives way to its answers, if few."""
    yield from readings[_MOST_TRIED:]
    waiting, room = readings[:_MOST_TRIED], _MOST_TRIED - len(readings)
    while waiting:
        reading = waiting.pop(0)
        try:
            yield replace(reading, counts=f"That gives {read(reading).counted()}")
        except Question as further:
            if 0 < len(further.readings) <= room:
                room -= len(further.readings)
                waiting[:0] = [
                    Reading(
                        f"{reading.meaning} {answer.meaning}", reading.flags | answer.added_to(reading.flags)
                    )
                    for answer in further.readings
                ]
            else:
                counts = f"That leaves a question. {further.cause}"
                yield replace(reading, counts=counts, fits=bool(further.readings))
        except InputError as error:
            yield replace(reading, counts=f"That cannot be read: {error}", fits=False)


def _read_all(sources: list[Source], flags: Columns, only: Sequence[str], unpaired: bool) -> Trials:
    passed_over: list[str] = []
    tables = plan_tables(sources, flags, passed_over)
    unnamed = [found.source for found in tables if not (found.layout.policy or found.layout.names)]
    names = policy_names(list({source.path: source for source in unnamed}.values()), flags.path_part)
    parts, unread = zip(
        *(_read(found, names.get(found.source.path, ""), flags) for found in tables), strict=True
    )
    if mergers := _mergers([found.source for found in tables], parts, flags):
        rest = _read_all([source for source in sources if source.path not in mergers], flags, only, unpaired)
        return replace(
            rest, passed_over=[*rest.passed_over, *(f"{path} (a sum of files)" for path in mergers)]
        )
    if flags.success and not any((part.score == 1).any() for part in parts):
        raise InputError(f"No outcome is {' or '.join(map(repr, flags.success))}. Check --success.")
    trials = settle_spellings(replace(_joined(parts), passed_over=passed_over), flags)
    _refuse_one_policy_in_all(trials, sources, flags)
    chosen = set(map(fold, only))
    compared = trials.policy.where(lambda name: not chosen or fold(name) in chosen)
    paired = not unpaired and trials.pairs > 0
    for heading in unread[0]:
        if all(heading in columns for columns in unread):
            values = end_to_end([columns[heading] for columns in unread], fold)
            refuse_unlike_trials(trials, compared, heading, values, flags, paired=paired)
    return trials if paired and not flags.scenarios else settle_scenarios(trials, compared, flags)


def _refuse_one_policy_in_all(trials: Trials, sources: list[Source], flags: Columns) -> None:
    """Files that a user sets side by side may be the policies, although all have the same `model`."""
    column = trials.readings[0].columns.get("policy")
    several = len({source.given for source in sources}) > 1
    if (
        several
        and column
        and len(trials.policy.names) == 1
        and not (flags.policy or names_its_policy(trials))
    ):
        raise Question(
            f"All these trials have the same {column[0]!r}, so the files' names may tell the policies apart.",
            [
                Reading("Each file or folder is a policy.", {"ignore": column}),
                Reading("There is one policy.", {"policy": column[0]}),
            ],
        )


def _mergers(sources: Sequence[Source], parts: Sequence[Trials], flags: Columns) -> list[Path]:
    """The files to leave out. Shards often lie beside the file into which they were merged."""
    below = [
        (source, part) for source, part in zip(sources, parts, strict=True) if source.path != source.given
    ]
    counts = [
        Count(
            (str(source.given), str(source.path)),
            int(part.repeats[part.score == 1].sum()),
            int(part.repeats.sum()),
        )
        for source, part in below
    ]
    found = [below[at][0].path for at in find_sums(counts)]
    doubt = (
        f"These files have the same counts as others of their folder together: {some(list(map(str, found)))}."
    )
    return found if found and are_dropped(flags, doubt) else []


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


def _read(planned: PlannedTable, name: str, flags: Columns) -> tuple[Trials, dict[str, Labels]]:
    """One table's trials, and what each has in the columns that were not read."""
    source, title, table, layout = planned
    sheet = Sheet(table, layout, flags, title)
    found = unfold(sheet, name)
    if not len(found.rows):
        why = "; ".join(rows.why for rows in sheet.left_out) or "every count is 0"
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
    unread = {table.header[at]: sheet.column[at].take(found.rows) for at in sheet.unread}
    if sheet.title not in (*sheet.used, *layout.ignored):
        unread[headings.TITLE] = Labels.same(source.kind, len(found.rows))
    return trials, unread
