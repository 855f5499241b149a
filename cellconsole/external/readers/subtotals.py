"""Rows of counts that only add up other rows, whatever they are called."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.sheet import Sheet
from cellconsole.util.text import some

MOST_SEARCHED = 2_000  # Counts in a file. The search is quadratic.


class Count(NamedTuple):
    row: int  # Its place in the table.
    policy: str
    scenario: tuple[str, ...]  # Its task and conditions; or, if the table has none, its turn in the policy.
    successes: int
    trials: int


def leave_out_subtotals(sheet: Sheet, counts: Sequence[Count]) -> None:
    """Sums over the scenarios of a policy, and then over the policies of a scenario."""
    doubtful = np.zeros_like(sheet.kept)
    before = sheet.kept.copy()
    named = sheet.column[0].where(words.hints_at_sum)
    for at in (*sheet.layout.policy[:1], *sheet.layout.task, *sheet.layout.condition):
        named |= sheet.column[at].where(words.hints_at_sum) | sheet.column[at].blank()
    kept = before.copy()
    for label, group in (("scenario", "policy"), ("policy", "scenario"))[: 1 + bool(sheet.layout.policy)]:
        labelled, peers = _by(counts, label), _by(counts, group)
        # The smallest first, so that a grand total meets no subtotal among its parts.
        for alike in sorted(labelled.values(), key=lambda alike: max(each.trials for each in alike)):
            others = [[o for o in peers[getattr(each, group)] if kept[o.row] and o != each] for each in alike]
            ways = [set(_parts(each, rest, label)) for each, rest in zip(alike, others, strict=True)]
            shared = set.intersection(*ways)
            # One match is easily chance, and so are any number of matches between perfect scores or zeros.
            whole = label == "scenario" and len(others[0]) in map(len, shared)
            telling = any(0 < each.successes < each.trials for each in alike)
            likely = bool(shared) and telling and (len(alike) > 1 or whole)
            for row in (each.row for each, way in zip(alike, ways, strict=True) if way):
                doubtful[row] |= not named[row]
                kept[row] &= not (named[row] or likely)
    sheet.leave_out(~kept, "the sum of other rows")
    for rows, fate in (
        (before & ~kept, "Left out as subtotals, but that could be chance. --keep-sums counts them"),
        (kept, "Counted, since that could be chance. Delete any that is a subtotal"),
    ):
        if numbers := list(map(str, sheet.numbers[rows & doubtful])):
            where = f"{'row' if len(numbers) == 1 else 'rows'} {some(numbers)}"
            sheet.cautions.append(f"The counts in {where} equal the sum of other rows. {fate}.")


def _by(counts: Sequence[Count], field: str) -> dict[Hashable, list[Count]]:
    groups = defaultdict(list)
    for each in counts:
        groups[getattr(each, field)].append(each)
    return groups


def _parts(total: Count, others: list[Count], label: str) -> Iterator[frozenset[Hashable]]:
    """The labels of each run of neighbours that adds up to `total`, overall or in one task or condition."""
    smaller = [each for each in others if each.trials < total.trials]
    pools = [smaller]
    pools += [[o for o in smaller if o.scenario[at] == name] for at, name in enumerate(total.scenario)]
    for pool in pools:
        successes = trials = 0
        starts = {(0, 0): 0}
        for end, each in enumerate(pool, 1):
            successes, trials = successes + each.successes, trials + each.trials
            starts[successes, trials] = end
            if (start := starts.get((successes - total.successes, trials - total.trials))) is not None:
                yield frozenset(getattr(part, label) for part in pool[start:end])
