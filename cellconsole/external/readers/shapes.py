"""From the rows of each shape of table to single trials."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.cells import fold, key
from cellconsole.external.readers.counts import read_counts
from cellconsole.external.readers.labels import Labels, Scores, end_to_end
from cellconsole.external.readers.layout import Columns, ambiguous
from cellconsole.external.readers.sheet import Sheet
from cellconsole.external.readers.subtotals import MOST_SEARCHED, Count, leave_out_subtotals


@dataclass(frozen=True)
class Unfolded:
    """One entry for each trial, or for all the successes or failures in a row of counts."""

    rows: NDArray[np.intp]  # Its place in the table.
    policy: Labels
    score: Scores
    preferred: Scores | None = None
    counts: Scores | None = None

    @property
    def repeats(self) -> Scores:
        return np.ones(len(self.rows)) if self.counts is None else self.counts


def unfold(sheet: Sheet, name: str, flags: Columns) -> Unfolded:
    """`name` is the policy of a file that names none."""
    sheet.leave_out_totals()
    sheet.leave_out_invalid()
    match sheet.layout.shape:
        case "trials":
            return _trials(sheet, name, flags.success)
        case "counts":
            return _counts(sheet, name, keep_sums=flags.keep_sums)
        case "wide":
            return _wide(sheet, flags.success)
        case "duels":
            return _duels(sheet, flags.success)


def _trials(sheet: Sheet, name: str, success: Sequence[str]) -> Unfolded:
    first, *others = sheet.layout.outcome
    seconds = {at: sheet.column[at].values(lambda cell: words.score(cell, success)) for at in others}
    for at, second in seconds.items():
        sheet.leave_out(second == words.VOID, f"marked invalid in {sheet.table.header[at]!r}")
    scores = sheet.scores(first, success)
    for at, second in seconds.items():
        differ = sheet.kept & (second >= 0) & (scores != words.VOID) & ((scores == 1) != (second == 1))
        if differ.any():
            why = f", which disagree in row {sheet.numbers[differ][0]}"
            raise ambiguous(sheet.table, [first, at], "the outcome", "--outcome", why)
    _refuse_ticks(sheet, [first], scores[:, None])
    sheet.leave_out(scores == words.VOID, "marked invalid")
    sheet.leave_out(scores == words.BLANK, "no outcome")
    rows = np.flatnonzero(sheet.kept)
    return Unfolded(rows, sheet.policy(name).take(rows), scores[rows])


def _refuse_ticks(sheet: Sheet, places: list[int], scores: Scores) -> None:
    """A sheet on which only the successes were ticked would otherwise score 100%."""
    kept = scores[sheet.kept]
    if (kept == 1).any() and not ((kept >= 0) & (kept < 1)).any():
        for at, column in zip(places, scores.T, strict=True):
            problem = "could be a failure, since no failure is written anywhere. Write fail or void there."
            sheet.refuse(column == words.BLANK, at, problem)


def _counts(sheet: Sheet, name: str, *, keep_sums: bool) -> Unfolded:
    successes, trials = read_counts(sheet)
    rows, columns = np.nonzero((trials > 0) & sheet.kept[:, None])
    won, ran = successes[rows, columns], trials[rows, columns]
    names = sheet.layout.names
    policy = Labels(names, columns.astype(np.int32)) if names else sheet.policy(name).take(rows)
    if not keep_sums and len(rows) > MOST_SEARCHED:
        sheet.remarks.append(f"With over {MOST_SEARCHED:,} counts, subtotals were known only by their names.")
    elif not keep_sums:
        leave_out_subtotals(sheet, list(_listed(sheet, rows, policy, won, ran)))
    counts = np.column_stack([won, ran - won])
    places, failed = np.nonzero((counts > 0) & sheet.kept[rows, None])
    return Unfolded(
        rows[places], policy.take(places), (failed == 0).astype(np.float64), counts=counts[places, failed]
    )


def _listed(
    sheet: Sheet, rows: NDArray[np.intp], policy: Labels, won: Scores, ran: Scores
) -> Iterator[Count]:
    turns = Counter[str]()
    for at, row in enumerate(rows.tolist()):
        turns[name := fold(policy[at])] += 1
        scenario = tuple(
            fold(sheet.column[each][row]) for each in (*sheet.layout.task, *sheet.layout.condition)
        )
        yield Count(row, name, scenario or (str(turns[name]),), int(won[at]), int(ran[at]))


def _outcome_columns(sheet: Sheet, success: Sequence[str]) -> Scores:
    places = sheet.layout.outcome
    scores = np.column_stack([sheet.scores(at, success) for at in places])
    _refuse_ticks(sheet, places, scores)
    for at, column in zip(places, scores.T, strict=True):
        sheet.note(column < 0, f"only the cell of {sheet.table.header[at]!r}, which is blank or invalid")
    return scores


def _wide(sheet: Sheet, success: Sequence[str]) -> Unfolded:
    scores = _outcome_columns(sheet, success)
    rows, columns = np.nonzero((scores >= 0) & sheet.kept[:, None])
    ran, codes = np.unique(columns, return_inverse=True)  # A column may have no trial that counts.
    names = [sheet.layout.names[at] for at in ran.tolist()]
    return Unfolded(rows, Labels(names, codes.astype(np.int32)), scores[rows, columns])


def _duels(sheet: Sheet, success: Sequence[str]) -> Unfolded:
    layout, size = sheet.layout, len(sheet.numbers)
    sheet.require_policies()
    policy = end_to_end([sheet.column[at] for at in layout.policy], fold)
    sheet.leave_out(policy.codes[:size] == policy.codes[size:], "a policy against itself")
    preferred = None if layout.preference is None else _preferences(sheet, layout.preference, policy)
    scores = _outcome_columns(sheet, success) if layout.outcome else np.full((size, 2), words.BLANK)
    rows, sides = np.nonzero(((scores >= 0) | (preferred is not None)) & sheet.kept[:, None])
    return Unfolded(
        rows,
        policy.take(rows + sides * size),
        np.where(scores >= 0, scores, np.nan)[rows, sides],
        None if preferred is None else np.abs(sides - preferred[rows]),
    )


def _preferences(sheet: Sheet, at: int, policy: Labels) -> Scores:
    """1 where the first side was preferred, 0 for the second, and a half for a tie."""
    column, size = sheet.column[at], len(sheet.numbers)
    sides: dict[str, float] = {}
    for place, value in zip(sheet.layout.policy, (1.0, 0.0), strict=True):
        heading = key(sheet.table.header[place])
        side = re.sub("policy|model|name|_", "", heading)
        sides |= {heading: value, side: value}

    def read(cell: str) -> float:
        other = words.BLANK if words.score(cell) in (words.BLANK, words.VOID) else words.UNKNOWN
        return sides.get(key(cell), 0.5 if words.is_tie(cell) else other)

    by_side = column.values(read)
    codes = {fold(name): code for code, name in enumerate(policy.names)}
    named = column.values(lambda cell: codes.get(fold(cell), -1))
    by_name = np.select(
        [named == policy.codes[:size], named == policy.codes[size:]], [1.0, 0.0], words.UNKNOWN
    )
    clash = (by_name >= 0) & (by_side >= 0) & (by_name != by_side)
    sheet.refuse(clash, at, "is both a policy's name and the other side's. Rename the policy.")
    preferred = np.where(by_name >= 0, by_name, by_side)
    choices = ", ".join(list(sides)[1::2])
    sheet.refuse(
        preferred == words.UNKNOWN, at, f"is no preference. Write {choices}, tie or the policy's name."
    )
    sheet.leave_out(preferred == words.BLANK, "no preference")
    return preferred
