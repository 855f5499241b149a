"""The compact letter display of several comparisons."""

from collections.abc import Iterable
from itertools import combinations_with_replacement
from string import ascii_lowercase

from cellconsole.stats._checks import whole


def compact_letters(count: int, different: Iterable[tuple[int, int]]) -> list[str]:
    """Letters for items 0 to `count - 1`, such that two share a letter unless they are in `different`.

    Give the items in rank order, and the first gets "a". After "z" come "a2", "b2" and so on.
    A shared letter means that no difference was shown, never that there is none.
    """
    items = range(whole("count", count))
    groups = {frozenset(items)}
    for first, second in different:
        if whole("an item", first) == whole("an item", second) or max(first, second) >= count:
            raise ValueError(f"({first}, {second}) is not two of the items 0 to {count - 1}")
        mixed = {group for group in groups if first in group and second in group}
        groups -= mixed
        halves = {group - {item} for group in mixed for item in (first, second)}
        groups |= {half for half in halves if not any(half < other for other in groups)}
    needed = _without_redundant(sorted(map(sorted, groups)))
    return ["".join(_letter(at) for at, group in enumerate(needed) if item in group) for item in items]


def _without_redundant(groups: list[list[int]]) -> list[list[int]]:
    kept = list(groups)
    for group in reversed(groups):
        others = [set(other) for other in kept if other is not group]
        pairs = combinations_with_replacement(group, 2)
        if all(any(a in other and b in other for other in others) for a, b in pairs):
            kept.remove(group)
    return kept


def _letter(index: int) -> str:
    lap, place = divmod(index, len(ascii_lowercase))
    return ascii_lowercase[place] + (str(lap + 1) if lap else "")
