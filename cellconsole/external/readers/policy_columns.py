"""Whether several columns of outcomes are policies. They may as well be stages, measures or tasks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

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


def require_policies(table: Table, places: list[int], sample: list[list[str]], *, turned: bool) -> None:
    """Ask, unless the names show that these columns are policies, and all of them.

    `turned` is whether the first column could name the policies instead.
    """
    names = policy_names(table, places)
    stems = [key(name).split("_") for name in names]
    common = set(stems[0]).intersection(*stems)
    plain = [
        at for at, stem in zip(places, stems, strict=True) if not any(map(words.is_measure, {*stem} - common))
    ]
    named = [at for at, name in zip(places, names, strict=True) if words.names_policy(name)]
    # One policy vouches for its only rival, or for others with its ending, if they hold outcomes of one kind.
    partial = {any(0 < words.score(cells[at]) < 1 for cells in sample) for at in places}
    vouched = bool(named) and (bool(affixed(table, places)) or (len(places) == 2 and len(partial) == 1))
    # In old_dropped and new_dropped, the last word is what was measured, which need not be success.
    measured = len({stem[-1] for stem in stems}) == 1 and not words.names_policy(stems[0][-1])
    groups = [*_by_measure(places, stems)]
    if not groups and plain == places and not measured and (named == places or vouched):
        return
    groups += [part for part in (named, plain) if 1 < len(part) < len(places)]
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
        "or several measures or tasks of one policy."
        + (_FOR_SCREEN if is_real else "")
        + failure_hint([table.header[at] for at in places]),
        (reading(list(group)) for group in chosen),
    )


def failure_hint(headings: Sequence[str]) -> str:
    """For a question that offers a column such as `failed` as the outcome."""
    failing = any(word in words.FAILURES for heading in headings for word in key(heading).split("_"))
    return " Each reading takes 1 for a success. If it marks a failure, add --success 0." if failing else ""


def _by_measure(places: list[int], stems: list[list[str]]) -> Iterator[list[int]]:
    """Names such as old, new, old_strict and new_strict repeat the same policies for each measure."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        groups: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
        for at, stem in zip(places, stems, strict=True):
            groups[tuple(stem[rest])][stem[end]] = at
        sets = {frozenset(group) for group in groups.values()}
        if len(groups) > 1 and len(sets) == 1 and len(sets.pop()) > 1:
            yield from (list(group.values()) for group in groups.values())
