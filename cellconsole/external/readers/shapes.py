"""From the rows of each shape of table to single trials."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers import headings, outcomes
from cellconsole.external.readers.column_questions import which_outcome, which_rows
from cellconsole.external.readers.counts import read_counts
from cellconsole.external.readers.labels import Codes, Labels, Scores, end_to_end
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.repeats import settle_repeats
from cellconsole.external.readers.sheet import Sheet
from cellconsole.external.readers.sums import without_sums
from cellconsole.util.tables.cells import fold, key
from cellconsole.util.tables.grid import MAX_JSON_VALUES, too_large
from cellconsole.util.text import some


@dataclass(frozen=True)
class Unfolded:
    """One entry for each trial, or for all the successes or failures in a row of counts."""

    rows: NDArray[np.intp]  # Its place in the table.
    policy: Labels
    score: Scores
    preferred: Scores | None = None
    counts: Scores | None = None
    task: Labels | None = None  # Where each task has a column of its own.

    @property
    def repeats(self) -> Scores:
        return np.ones(len(self.rows)) if self.counts is None else self.counts


def unfold(sheet: Sheet, name: str) -> Unfolded:
    """`name` is the policy of a file that names none."""
    _refuse_stacked_tables(sheet)
    sheet.leave_out_unwanted()
    sheet.leave_out_totals()
    sheet.leave_out_invalid()
    match sheet.layout.shape:
        case "trials":
            return _trials(sheet, name)
        case "counts":
            return _counts(sheet, name)
        case "wide":
            return _wide(sheet)
        case "duels":
            return _duels(sheet)


def _refuse_stacked_tables(sheet: Sheet) -> None:
    if sheet.is_stacked and sheet.title not in (*sheet.used, *sheet.layout.ignored):
        titles = sheet.column[sheet.title].names
        cause = f"{sheet.table.path} holds several tables, one below another: {some(titles)}."
        raise which_rows(cause, headings.TITLE, titles, sheet.roles, sheet.flags)


def _trials(sheet: Sheet, name: str) -> Unfolded:
    first, *others = sheet.layout.outcome
    scores = sheet.scores(first)
    sheet.leave_out(scores == outcomes.VOID, "marked invalid")
    for at in others:
        second = sheet.column[at].values(lambda cell: outcomes.score(cell, sheet.flags.success))
        if (differ := sheet.kept & (second >= 0) & (second != scores.clip(0))).any():
            why = f", which disagree in row {sheet.numbers[differ][0]}"
            raise which_outcome(sheet.table, [first, at], why)
    policy = sheet.labels(sheet.layout.policy, name)
    sheet.leave_out((scores == outcomes.BLANK) & policy.blank(), "no outcome")
    scores = _with_blanks(sheet, scores[:, None], policy.codes[:, None])[:, 0]
    sheet.leave_out(scores == outcomes.BLANK, "no outcome")
    rows = np.flatnonzero(sheet.kept)
    without_sums(sheet, rows, policy.take(rows), scores[rows], None, None)
    sheet.require_policies()
    settle_repeats(sheet)
    rows = np.flatnonzero(sheet.kept)
    return Unfolded(rows, policy.take(rows), scores[rows])


def _with_blanks(sheet: Sheet, scores: Scores, policies: Codes) -> Scores:
    """A blank is no trial. But where a policy has one kind of mark only, a blank may be the other."""
    meaning, blank = sheet.flags.blank, (scores == outcomes.BLANK) & sheet.kept[:, None]
    if meaning is None and blank.any():
        policy = np.broadcast_to(policies, scores.shape)
        marked = {"success": scores == 1, "failure": (scores >= 0) & (scores < 1)}
        marked = {mark: cells & sheet.kept[:, None] for mark, cells in marked.items()}
        for mark, other in (("failure", "success"), ("success", "failure")):
            # A policy with no mark at all may have had only what the others leave blank.
            lacks = ~np.isin(policy, policy[marked[other]])
            has = np.isin(policy, policy[marked[mark]]) | (marked[mark].any() and not marked[other].any())
            if len(rows := sheet.numbers[(blank & lacks & has).any(axis=1)]):
                raise Question(
                    f"{sheet.table.path}, row {rows[0]}: a blank could be a {other}, "
                    "since none is written for its policy.",
                    [
                        Reading(f"A blank is a {other}.", {"blank": other}),
                        Reading("A blank is no trial.", {"blank": "skip"}),
                    ],
                )
    if meaning in (None, "skip"):
        return scores
    sheet.remarks.append(f"A blank outcome was counted as a {meaning}.")
    return np.where(scores == outcomes.BLANK, float(meaning == "success"), scores)


def _counts(sheet: Sheet, name: str) -> Unfolded:
    successes, trials = read_counts(sheet)
    rows, columns = np.nonzero((trials > 0) & sheet.kept[:, None])
    won, ran, layout = successes[rows, columns], trials[rows, columns], sheet.layout
    by_column = Labels(layout.names or layout.tasks, columns.astype(np.int32))
    policy = by_column if layout.names else sheet.labels(layout.policy, name).take(rows)
    tasks = by_column if layout.tasks else None
    if sheet.flags.trials_per_rate:
        counted = without_sums(sheet, rows, policy, won / ran, None, tasks)
    else:
        counted = without_sums(sheet, rows, policy, won, ran, tasks)
    sheet.require_policies()
    settle_repeats(sheet)
    # Each count gives an entry for its successes, one for its failures, and one for each partial score.
    partial, credit = _partial_scores(sheet, rows, columns)
    lost = ran - won - np.bincount(partial, minlength=len(rows))
    places = np.concatenate([np.repeat(np.arange(len(rows)), 2), partial])
    scores = np.concatenate([np.tile([1.0, 0.0], len(rows)), credit])
    counts = np.concatenate([np.column_stack([won, lost]).ravel(), np.ones(len(partial))])
    kept = (counts > 0) & counted[places] & sheet.kept[rows[places]]
    places = places[kept]
    task = tasks.take(places) if tasks else None
    return Unfolded(rows[places], policy.take(places), scores[kept], counts=counts[kept], task=task)


def _partial_scores(
    sheet: Sheet, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Scores]:
    """The fractions in cells such as [0.25, 1]: the count that each belongs to, and its score."""
    places: list[int] = []
    scores: list[float] = []
    for column, at in enumerate(sheet.layout.outcome):
        cells = sheet.column[at]
        lists = cells.where(lambda cell: cell.startswith("[") and ("." in cell or "%" in cell))
        for place in np.flatnonzero((columns == column) & lists[rows]).tolist():
            partial = found.partial if (found := outcomes.tally(cells[rows[place]])) else ()
            places += [place] * len(partial)
            scores += partial
            if len(scores) > MAX_JSON_VALUES:
                raise too_large(sheet.table.path, f"{MAX_JSON_VALUES:,} partial scores in lists", "Split it.")
    return np.array(places, np.intp), np.array(scores, np.float64)


def _outcome_columns(sheet: Sheet) -> Scores:
    places = sheet.layout.outcome
    scores = _with_blanks(
        sheet, np.column_stack([sheet.scores(at) for at in places]), np.arange(len(places), dtype=np.int32)
    )
    for at, column in zip(places, scores.T, strict=True):
        sheet.note(column < 0, f"only the cell of {sheet.table.header[at]!r}, which is blank or invalid")
    return scores


def _wide(sheet: Sheet) -> Unfolded:
    scores = _outcome_columns(sheet)
    rows, columns = np.nonzero((scores >= 0) & sheet.kept[:, None])
    policy = Labels(sheet.layout.names, columns.astype(np.int32))
    without_sums(sheet, rows, policy, scores[rows, columns], None, None)
    rows, columns = rows[sheet.kept[rows]], columns[sheet.kept[rows]]
    ran, codes = np.unique(columns, return_inverse=True)  # A column may have no trial that counts.
    names = [sheet.layout.names[at] for at in ran.tolist()]
    return Unfolded(rows, Labels(names, codes.astype(np.int32)), scores[rows, columns])


def _duels(sheet: Sheet) -> Unfolded:
    layout, size = sheet.layout, len(sheet.numbers)
    results = [sheet.column[at].blank() for at in (*layout.outcome, *layout.preference)]
    sheet.leave_out(np.all(results, axis=0) & sheet.column[layout.policy[1]].blank(), "no outcome")
    sheet.require_policies()
    policy = end_to_end([sheet.column[at] for at in layout.policy], fold)
    sheet.leave_out(policy.codes[:size] == policy.codes[size:], "a policy against itself")
    preferred = _preferences(sheet, layout.preference[0], policy) if layout.preference else None
    scores = _outcome_columns(sheet) if layout.outcome else np.full((size, 2), outcomes.BLANK)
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
        other = outcomes.BLANK if outcomes.is_absent(cell) else outcomes.UNKNOWN
        return sides.get(key(cell), 0.5 if outcomes.is_tie(cell) else other)

    by_side = column.values(read)
    codes = {fold(name): code for code, name in enumerate(policy.names)}
    named = column.values(lambda cell: codes.get(fold(cell), -1))
    by_name = np.select(
        [named == policy.codes[:size], named == policy.codes[size:]], [1.0, 0.0], outcomes.UNKNOWN
    )
    clash = (by_name >= 0) & (by_side >= 0) & (by_name != by_side)
    sheet.refuse(clash, at, "is both a policy's name and the other side's. Rename the policy.")
    preferred = np.where(by_name >= 0, by_name, by_side)
    choices = ", ".join(list(sides)[1::2])
    sheet.refuse(
        preferred == outcomes.UNKNOWN, at, f"is no preference. Write {choices}, tie or the policy's name."
    )
    sheet.leave_out(preferred == outcomes.BLANK, "no preference")
    return preferred
