"""Whether several columns of outcomes are policies. They may as well be stages, measures or tasks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold, key
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

_FOR_SCREEN = " Is it a file of real trials for `screen`? Give it as --real FILE."
_AFFIXES = [
    re.compile(rf"(.+?)[\W_]+(?:{word})|(?:{word})[\W_]+(.+)", re.IGNORECASE)
    for word in ("success", "outcome|result", "score|progress")
]


def affixed(table: Table, places: Sequence[int]) -> list[int]:
    """Those that are named alike, such as `old_success` and `new_success`."""
    alike = ([at for at in places if affix.fullmatch(table.header[at])] for affix in _AFFIXES)
    return next((found for found in alike if len(found) > 1), [])


def policy_names(table: Table, places: Sequence[int]) -> list[str]:
    names = [table.header[at] for at in places]
    for affix in _AFFIXES:
        if len(stems := [m[1] or m[2] for name in names if (m := affix.fullmatch(name))]) == len(names):
            names = stems
            break
    if len({fold(name) for name in names}) < len(names):
        raise InputError(f"{table.path} has two columns for one policy: {some(names)}. Rename one.")
    return names


def require_policies(
    table: Table, places: list[int], sample: list[list[str]], *, paired: bool, turned: bool
) -> None:
    """Ask, unless the names or the rows show that these columns are policies, and all of them.

    `paired` is whether a column numbers pairs, which only a comparison of policies has. `turned` is whether
    the first column could name the policies instead.
    """
    stems = [key(name).split("_") for name in policy_names(table, places)]
    common = set(stems[0]).intersection(*stems)
    own = {at: set(stem) - common for at, stem in zip(places, stems, strict=True)}
    plain = [at for at in places if not any(map(words.is_measure, own[at]))]
    named = [at for at, stem in zip(places, stems, strict=True) if any(map(words.is_policy_word, stem))]
    scores = {at: [words.score(cells[at]) for cells in sample] for at in places}
    binary = [at for at in places if not any(0 < score < 1 for score in scores[at])]
    groups = [*_by_measure(places, stems)]
    bare = not affixed(table, places)
    # Where names or values set some columns apart, the others may be something else.
    groups += [part for part in (named, binary) if bare and 1 < len(part) < len(places)]
    groups += [plain] if 1 < len(plain) < len(places) else []
    mixed = bare and 0 < len(binary) < len(places)
    shown = len(named) == len(places) or (
        plain == places and (bool(named) or ((bare or paired) and not _are_stages(list(scores.values()))))
    )
    if groups or mixed or not shown or (turned and not named):
        question = which_columns(table, places, groups)
        if turned:
            flags = {"policy": table.header[0], "outcome": [table.header[at] for at in places]}
            question.readings.insert(0, Reading("Each row is a policy, and each column a task.", flags))
        raise question


def which_columns(table: Table, places: list[int], groups: Sequence[list[int]] = ()) -> Question:
    def reading(group: list[int]) -> Reading:
        names = [table.header[at] for at in group]
        meaning = (
            "Each of {} is a policy." if len(group) > 1 else "There is one policy, and {} is its outcome."
        )
        return Reading(meaning.format(some(list(map(repr, names)))), {"outcome": names})

    is_real = any(key(table.header[at]) == "real" for at in places)
    chosen = dict.fromkeys(map(tuple, [*groups, places, *([at] for at in places if not groups)]))
    return Question(
        f"In {table.path}, the columns {some([table.header[at] for at in places])} may be policies, "
        "or several measures or tasks of one policy." + (_FOR_SCREEN if is_real else ""),
        (reading(list(group)) for group in chosen),
    )


def _by_measure(places: list[int], stems: list[list[str]]) -> Iterator[list[int]]:
    """Names such as old, new, old_strict and new_strict repeat the same policies for each measure."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        groups: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
        for at, stem in zip(places, stems, strict=True):
            groups[tuple(stem[rest])][stem[end]] = at
        sets = {frozenset(group) for group in groups.values()}
        if len(groups) > 1 and len(sets) == 1 and len(sets.pop()) > 1:
            yield from (list(group.values()) for group in groups.values())


def _are_stages(columns: list[list[float]]) -> bool:
    """Whether each column succeeds only where the one before it does. Counts such as 7/10 show nothing."""
    ordered = sorted(columns, key=lambda scores: sum(max(score, 0) for score in scores))
    steps = [step for pair in pairwise(ordered) for step in zip(*pair, strict=True) if min(step) >= 0]
    return bool(steps) and all(later <= earlier for later, earlier in steps)
