"""The parts of one table that may not belong together: those under titles, and real or simulated rows."""

import numpy as np

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.labels import Flags, Labels, side_by_side
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.sheet import Sheet
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold
from cellconsole.util.text import some


def settle_sections(sheet: Sheet) -> None:
    """Keep the sections that --section names. If there are several and it names none, ask."""
    bare = _bare_rows(sheet)
    parts = {}  # By what is said of them.
    if len((titles := _titles(sheet, bare)).names) > 1:
        parts["holds several tables, one below another"] = titles
    for at in sheet.layout.world:
        world = sheet.column[at].merged(fold)
        if {*map(words.is_simulation, filter(None, world.names))} == {True, False}:
            sheet.used.add(at)
            named = Labels([name or "blank" for name in world.names], world.codes)
            parts[f"has both simulated and other trials, by its column {sheet.table.header[at]!r}"] = named
    if not parts:
        return
    sections, chosen = side_by_side(list(parts.values())), sheet.flags.section
    names = sections.take(~bare).names if not bare.all() else sections.names
    if not chosen:
        readings = [Reading(f"Only {name!r} is read.", {"section": [name]}) for name in names]
        raise Question(
            f"{sheet.table.path} {', and '.join(parts)}.",
            [*readings, Reading("All of them are pooled.", {"section": names})],
        )
    for name in chosen:
        if name not in sections.names:
            raise InputError(f"{sheet.table.path} has no section {name!r}. It has {some(names)}.")
    sheet.leave_out(~sections.where(chosen.__contains__), "another section")


def _bare_rows(sheet: Sheet) -> Flags:
    """The rows that have nothing to read past their first cell."""
    blanks = [sheet.column[at].blank() for at in sheet.layout.used - {0}]
    return np.logical_and.reduce(blanks or [~sheet.kept])  # type: ignore[no-any-return]


def _titles(sheet: Sheet, bare: Flags) -> Labels:
    """The title that each row stands under. Tables are one if nothing tells them apart."""
    layout, first = sheet.layout, sheet.column[0]
    starts = dict(sheet.table.sections) or {0: ""}
    lone = np.flatnonzero(bare[:-1] & ~bare[1:]).tolist()
    if layout.shape == "counts":
        # If a policy has two counts for one scenario, a bare header or a lone word begins a table too.
        scenarios = sheet.labels([*layout.policy, *layout.task, *layout.condition] or [0]).codes[~bare]
        divided = repeats = len(np.unique(scenarios)) < len(scenarios)
    else:
        # A trial with no outcome is as bare as a title, but it has a number, or a name that other rows have.
        repeats = False
        divided = lone[:1] == [0] and 0 not in (*layout.task, *layout.condition)
        if divided:
            is_trial = first.where(lambda cell: not cell or any(map(str.isdigit, cell)))
            is_trial |= np.isin(first.codes, first.codes[~bare])
            divided = not is_trial[lone].any()
    if divided:
        if lone[:1] == [0]:
            del starts[min(starts)]
        starts |= {int(sheet.numbers[at]): first[at] for at in lone}
    rows = sorted(row for row, title in starts.items() if title or repeats or row == min(starts))
    names = [starts[row] or f"table {place}" for place, row in enumerate(rows, 1)]
    return Labels(names, (np.searchsorted(rows, sheet.numbers, "right") - 1).astype(np.int32)).merged(str)
