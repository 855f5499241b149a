"""The titles of tables that lie one below another, with the same columns."""

import re

import numpy as np

from cellconsole.external.readers.labels import Codes, Flags, Labels
from cellconsole.external.readers.layout import Layout
from cellconsole.util.tables.table import Table


def find_titles(
    table: Table, layout: Layout, numbers: Codes, columns: dict[int, Labels]
) -> tuple[Labels, Flags]:
    """The title that each row stands under, and the rows that are themselves titles.

    A title stands above a copy of the header. Or the table begins with one, and each is alone in its row.
    """
    lone = _lone_rows(layout, columns)
    starts = {row: title for row, title in table.sections.items() if title}
    above_data = np.flatnonzero(lone[:-1] & ~lone[1:])
    starts |= {int(numbers[at]): columns[0][at] for at in above_data}
    if lone[0]:
        starts[0] = columns[0][above_data[0]]
        starts.pop(min(table.sections, default=-1), None)  # What stands above the header is the file's title.
    rows = sorted(starts)
    places = np.searchsorted(rows, numbers, "right").astype(np.int32)
    titles = Labels(["untitled", *(starts[row] for row in rows)], places).merged(str)
    return titles.take(np.arange(len(numbers))), lone


def _lone_rows(layout: Layout, columns: dict[int, Labels]) -> Flags:
    """A trial with no outcome may be as bare, but its first cell recurs, or does but for its digits."""
    first = columns[0]
    lone: Flags = np.all([column.blank() for at, column in columns.items() if at] or [first.blank()], axis=0)
    if lone[0] and not lone.all() and 0 not in (*layout.outcome, *layout.counts.values()):
        lone &= np.bincount(first.codes)[first.codes] == 1
        forms = first.merged(lambda cell: re.sub(r"\d+", "0", cell)).codes
        lone &= ~np.isin(forms, forms[~lone])
        if lone[0]:
            return lone
    return np.zeros_like(lone)
