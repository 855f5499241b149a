"""The tables that will be read and their layouts, found before any is read through."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cellconsole.external.readers import headings
from cellconsole.external.readers.column_roles import find_layout
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.layout import Layout
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.result_tables import has_results, result_tables
from cellconsole.external.readers.sources import Source
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key
from cellconsole.util.tables.grid import too_large
from cellconsole.util.tables.table import Table
from cellconsole.util.tables.workbook import filled_cells

MAX_TRIALS = 4_000_000


class PlannedTable(NamedTuple):
    source: Source
    title: str  # Its name, if several tables of its file are read. Otherwise its file's kind.
    table: Table
    layout: Layout


def plan_tables(sources: list[Source], flags: Columns, passed_over: list[str]) -> list[PlannedTable]:
    """Check the limit on all of them together. Files with no results are added to `passed_over`.

    A workbook is slow to parse, so it comes last, and until then takes the room of all its cells.
    """
    held = {source.path: filled_cells(source.path) for source in sources if isinstance(source.content, Path)}
    room, tables = MAX_TRIALS - sum(held.values()), []
    titles = {value for column, value in flags.wanted if column == headings.TITLE}
    narrowed = {source.given for source in sources if source.kind and source.kind in titles}
    for source in sorted(sources, key=lambda source: held.get(source.path, 0) > 0):
        _require_room(room, source.path)
        room += held.get(source.path, 0)
        if source.given in narrowed and source.kind not in titles:
            passed_over.append(f"{source.path} (another {headings.TITLE})")
            continue
        named = (
            result_tables(source.path, flags) if isinstance(source.content, Path) else {"": source.content}
        )
        for title, table in named.items():
            if source.path != source.given and not has_results(table, flags):
                passed_over.append(f"{table.path} (no results)")
                continue
            table = replace(table, header=[*table.header, headings.TITLE])
            layout = find_layout(table, flags)
            most, width = room // max(table.size, 1), len(layout.names or layout.tasks) or 1
            if table.sparse and layout.shape == "wide" and 0 < most < width:
                table.unread = [
                    *table.unread,
                    f"There was room for only the first {most:,} of {width:,} policies.",
                ]
                layout.outcome, layout.names, width = layout.outcome[:most], layout.names[:most], most
            room -= table.size * width * (2 if layout.shape in ("duels", "counts") else 1)
            _require_room(room, table.path)
            tables.append(PlannedTable(source, title if len(named) > 1 else source.kind, table, layout))
    _require_like_files(sources, tables)
    places = {source.path: place for place, source in enumerate(sources)}
    return sorted(tables, key=lambda found: places[found.source.path])


def _require_room(room: int, path: Path) -> None:
    if room < 0:
        raise too_large(path, f"{MAX_TRIALS:,} trials in all", "Give counts, or analyse it in parts.")


def _require_like_files(sources: list[Source], tables: list[PlannedTable]) -> None:
    """Each folder must have results, all read from the same columns."""
    firsts: dict[Path, tuple[Path, object]] = {}
    for source, _, table, layout in tables:
        read_as = layout.shape, {key(table.header[at]) for at in layout.used}
        first, first_as = firsts.setdefault(source.given, (table.path, read_as))
        if read_as != first_as and first != table.path:
            kinds = dict.fromkeys(planned.source.kind for planned in tables if planned.source.kind)
            raise Question(
                f"{first} and {table.path} have different columns, so one may sum up the other.",
                (
                    Reading(f"Only the files called {kind} count.", {"where": [f"{headings.TITLE}={kind}"]})
                    for kind in kinds
                ),
            )
    for source in sources:
        if source.given not in firsts:
            raise InputError(f"No file below {source.given} has a column of outcomes. Give --outcome COLUMN.")
