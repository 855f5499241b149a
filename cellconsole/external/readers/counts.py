"""Successes and trials from a table of counts or rates."""

import re

import numpy as np

from cellconsole.external.readers import outcomes
from cellconsole.external.readers.labels import Flags, Scores
from cellconsole.external.readers.sheet import Sheet
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import number

_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Two marks of one kind cannot be decimal marks, and a space or an apostrophe never is.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3}(?:\1\d{3})+|(?:[\s']\d{3})+)")
_PERCENT = re.compile(r"%|percent|pct|\bpc_", re.IGNORECASE)
_INEXACT = 1e15  # From here on, a spreadsheet rounds a whole number.
_DECIMALS = re.compile(r"[.,](\d+)")


def read_counts(sheet: Sheet) -> tuple[Scores, Scores]:
    """The successes and the trials, with a row for each of the table's, and a column for each count in it."""
    if sheet.layout.outcome:
        read = _from_bare_rates if sheet.flags.trials_per_rate else _from_cells
        successes, trials = zip(*(read(sheet, at) for at in sheet.layout.outcome), strict=True)
        return np.column_stack(successes), np.column_stack(trials)
    won, ran = _from_columns(sheet)
    return won[:, None], ran[:, None]


def _absent(sheet: Sheet, at: int) -> Flags:
    absent = sheet.column[at].where(outcomes.is_absent)
    sheet.note(absent, f"only the cell of {sheet.table.header[at]!r}, which is blank or invalid")
    return absent


def _from_bare_rates(sheet: Sheet, at: int) -> tuple[Scores, Scores]:
    trials = np.where(_absent(sheet, at), 0.0, sheet.flags.trials_per_rate or 0)
    return _from_rate(sheet, at, trials, sheet.layout.outcome), trials


def _from_cells(sheet: Sheet, at: int) -> tuple[Scores, Scores]:
    column, absent = sheet.column[at], _absent(sheet, at)
    read = [
        (found.successes, found.trials) if found else (-1, -1) for found in map(outcomes.tally, column.names)
    ]
    tallies = np.array(read, np.float64)[column.codes]
    successes, trials = np.where(absent, 0, tallies.T)
    problem = "is no count of successes. Write one such as 14/30, or a list such as [1, 0, 1]."
    sheet.refuse((successes < 0) | (successes > trials), at, problem)
    return successes, trials


def _from_columns(sheet: Sheet) -> tuple[Scores, Scores]:
    places = sheet.layout.counts
    blank = [sheet.column[at].blank() for at in places.values()]
    sheet.leave_out(np.all(blank, axis=0), "no counts")
    if "trials" in places:
        trials = _whole(sheet, places["trials"])
    elif sheet.flags.trials_per_rate:
        trials = np.full(len(sheet.kept), float(sheet.flags.trials_per_rate))
    elif "rate" in places:
        raise InputError(f"{sheet.table.path} has rates beside failures. Add a column called trials.")
    else:
        trials = _whole(sheet, places["successes"]) + _whole(sheet, places["failures"])
    if "rate" in places:
        return _from_rate(sheet, places["rate"], trials, [places["rate"]]), trials
    successes = _whole(sheet, places["successes"])
    sheet.refuse(successes > trials, places["successes"], "is more than the row's trials. Correct it.")
    return successes, trials


def _numbers(sheet: Sheet, at: int) -> Scores:
    def read(cell: str) -> float:
        value = number(re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell)
        return -1 if value is None else value

    return sheet.column[at].values(read)


def _whole(sheet: Sheet, at: int) -> Scores:
    values = _numbers(sheet, at)
    unclear = sheet.column[at].where(_THOUSANDS.fullmatch)
    sheet.refuse(unclear, at, "could have a thousands mark or a decimal mark. Write it in digits alone.")
    percent = sheet.column[at].where(lambda cell: "%" in cell)
    sheet.refuse(
        (values < 0) | (values >= _INEXACT) | (values % 1 != 0) | percent,
        at,
        "is not a count. Write a whole number.",
    )
    return values


def _from_rate(sheet: Sheet, at: int, trials: Scores, alike: list[int]) -> Scores:
    """`alike` are all the table's columns of rates, which have one unit."""
    column, rates = sheet.column[at], np.where(trials > 0, _numbers(sheet, at), 0)
    signed = column.where(lambda cell: "%" in cell)
    # A spreadsheet stores 45% as 0.45, even under a heading that says percent.
    in_percent = any(
        (
            sheet.kept & (_numbers(sheet, other) > 1) & ~sheet.column[other].where(lambda cell: "%" in cell)
        ).any()
        for other in alike
    )
    if not in_percent and _PERCENT.search(sheet.table.header[at]):
        sheet.refuse(
            ~signed & (rates > 0), at, "could be a share or a percentage. Give a column of successes."
        )
    rates = np.where(signed | (not in_percent), rates, rates / 100)
    sheet.refuse((rates < 0) | (rates > 1), at, "is not a rate from 0 to 1, or from 0 to 100. Correct it.")
    decimals = column.values(lambda cell: len(found[1]) if (found := _DECIMALS.search(cell)) else 0)
    rounding = 0.5 * 10 ** -np.where(signed | in_percent, decimals + 2, np.maximum(decimals, 2))
    successes: Scores = np.round(rates * trials)
    sheet.refuse(
        np.abs(successes - rates * trials) > (rounding + 1e-7) * trials,
        at,
        "is no whole number of successes in the row's trials. Give a column of successes, "
        "or --ignore a column that holds no rate or no number of trials.",
    )
    unit = "percentages" if in_percent or signed.any() else "shares of 1"
    if at == alike[0]:
        sheet.remarks.append(f"Rates were read as {unit}, and turned into the nearest count.")
    return successes
