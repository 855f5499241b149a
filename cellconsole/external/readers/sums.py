"""Rows and files that may only sum up others, whatever they are called. Arithmetic alone drops none."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Codes, Flags, Labels, Scores
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.sheet import Sheet
from cellconsole.util.tables.cells import fold
from cellconsole.util.text import some

MOST_SEARCHED = 2_000  # Counts in a file. The search is quadratic.
_ROUNDING = 0.006  # Of a mean that a sheet shows with two decimals.


class Count(NamedTuple):
    labels: tuple[str, ...]  # Such as its policy and its task.
    successes: int
    trials: int


def find_sums(counts: Sequence[Count]) -> list[int]:
    """The places of all the counts with some label, if each of them equals a run of its peers together."""
    groups = defaultdict(list)
    for place, count in enumerate(counts):
        for axis, label in enumerate(count.labels):
            groups[axis, label].append(place)
    sums, rest = set[int](), list(counts)
    # The smallest first, so that a grand total meets no subtotal among its parts.
    for (_, label), places in sorted(
        groups.items(), key=lambda group: max(counts[at].trials for at in group[1])
    ):
        if all(_adds_up(counts[at], label, rest) for at in places):
            sums.update(places)
            rest = [count for at, count in enumerate(counts) if at not in sums]
    return sorted(sums)


def _adds_up(total: Count, label: str, others: list[Count]) -> bool:
    """Its peers are the smaller counts that share its other labels, where it has any."""
    shared = [axis for axis, own in enumerate(total.labels) if own not in (label, "", "-")]
    successes = trials = 0
    before = {(0, 0)}
    for count in others:
        if count.trials < total.trials and all(count.labels[axis] == total.labels[axis] for axis in shared):
            successes, trials = successes + count.successes, trials + count.trials
            before.add((successes, trials))
            if (successes - total.successes, trials - total.trials) in before:
                return True
    return False


def find_means(policy: Codes, scores: Scores) -> list[int]:
    """The place of each policy's last score, if all of those equal the mean of the policy's other scores."""
    last = np.zeros(policy.max(initial=0) + 1, np.intp)
    np.maximum.at(last, policy, np.arange(len(policy)))
    others = np.bincount(policy, minlength=len(last)) - 1
    if others.min() < 2:
        return []
    means = (np.bincount(policy, scores) - scores[last]) / others
    # Where the scores are all equal, or the last is 0 or 1, the match tells nothing.
    telling = (scores != scores[last][policy]).any() and (scores[last] % 1).any()
    return sorted(last.tolist()) if telling and (abs(means - scores[last]) < _ROUNDING).all() else []


def are_dropped(flags: Columns, doubt: str) -> bool:
    """Whether what looks like a sum is left out. The flags decide, or else the user is asked."""
    if flags.keep_sums or flags.drop_sums:
        return flags.drop_sums
    raise Question(
        doubt,
        [
            Reading("What looks like a sum has trials of its own.", {"keep_sums": True}),
            Reading("What looks like a sum is left out.", {"drop_sums": True}),
        ],
    )


def without_sums(
    sheet: Sheet,
    rows: NDArray[np.intp],
    policy: Labels,
    scores: Scores,
    ran: Scores | None,
    tasks: Labels | None,
) -> Flags:
    """Which of a table's results to keep. Each has its row, and its successes in `ran` trials.

    With no `ran`, they are scores or rates, whose total would be a mean. `tasks` are those of its columns.
    """
    layout = sheet.layout
    places = [*layout.task, *layout.condition, *layout.batch] or [*sheet.unread, 0][:1]
    labels = [policy, *([tasks] if tasks else [sheet.column[at].take(rows) for at in places])]
    found = []
    if ran is None:
        found = find_means(policy.codes, scores)
    elif len(rows) > MOST_SEARCHED:
        sheet.cautions.append(
            f"With over {MOST_SEARCHED:,} counts, subtotals were known only by their names."
        )
    else:
        found = find_sums(
            [
                Count(tuple(fold(label[at]) for label in labels), int(scores[at]), int(ran[at]))
                for at in range(len(rows))
            ]
        )
    kept = np.ones(len(rows), np.bool_)
    listed = dict.fromkeys(
        f"row {sheet.numbers[rows[at]]} ({labels[1][at][:30] or 'no name'})" for at in found
    )
    doubt = f"In {sheet.table.path}, these equal the sum or the mean of others: {some(list(listed))}."
    if found and are_dropped(sheet.flags, doubt):
        kept[found] = False
        dropped = np.isin(np.arange(len(sheet.kept)), rows[found])
        if tasks:
            sheet.note(dropped, "only the cell that is the sum or the mean of others")
        else:
            sheet.leave_out(dropped, "the sum of other rows")
    return kept
