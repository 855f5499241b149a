"""A trial or a count that comes twice: in a log of steps, after a rerun, or among running totals."""

import numpy as np

from cellconsole.external.readers import headings
from cellconsole.external.readers.column_questions import as_a_label
from cellconsole.external.readers.labels import crossed, in_order
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.sheet import Sheet


def settle_repeats(sheet: Sheet) -> None:
    """Rows are the same entry if they agree in policy, scenario, setting, batch and the trial's number."""
    layout, choice = sheet.layout, sheet.flags.repeats
    if choice == "pool" or not (layout.number or layout.shape == "counts"):
        return
    settings = [at for at in layout.unread if headings.is_setting(sheet.table.header[at])]
    places = [*layout.policy, *layout.task, *layout.condition, *layout.where, *layout.batch, *settings]
    rows = np.flatnonzero(sheet.kept & (~sheet.labels(layout.number).blank() | (layout.shape == "counts")))
    rows = rows[::-1] if choice == "last" else rows
    entries, firsts = in_order(
        crossed(*(sheet.column[at].codes[rows] for at in (sheet.title, *places, *layout.number)))
    )
    again = np.flatnonzero(firsts[entries] != np.arange(len(rows)))
    if choice:
        sheet.leave_out(np.isin(np.arange(len(sheet.kept)), rows[again]), f"not the {choice} of its repeats")
    elif len(again):
        raise _which_repeats(sheet, rows[firsts[entries[again[0]]]], rows[again[0]])


def _which_repeats(sheet: Sheet, first: np.intp, second: np.intp) -> Question:
    layout, header = sheet.layout, sheet.table.header
    readings = [
        Reading("Every row counts.", {"repeats": "pool"}),
        Reading("Only the last row of each counts.", {"repeats": "last"}),
        Reading("Only the first row of each counts.", {"repeats": "first"}),
    ]
    if layout.shape == "counts":
        for at in sheet.unread:
            if sheet.column[at][first] != sheet.column[at][second] and not headings.speaks_of_results(
                header[at]
            ):
                readings[:0] = as_a_label(header[at], sheet.roles, sheet.flags)
    named = [*layout.policy, *layout.task, *layout.condition, *layout.number]
    entry = ", ".join(f"{header[at]} {sheet.column[at][first][:60]}" for at in named)
    return Question(
        f"In {sheet.table.path}, rows {sheet.numbers[first]} and {sheet.numbers[second]} "
        + (f"are both for {entry}." if entry else "name no policy or task.")
        + " They may be steps, grades or reruns of the same trials, or running totals.",
        readings,
    )
