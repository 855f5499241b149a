"""Whether several columns of outcomes are policies. They may as well be stages, measures or tasks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from cellconsole.external.readers import headings
from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold, key
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

_AFFIXES = [
    re.compile(rf"(.+?)[\W_]+(?:{word})|(?:{word})[\W_]+(.+)", re.IGNORECASE)
    for word in ("success", "outcome|result", "score|progress")
]
_FEW = 5  # Columns, of which it is worth offering to leave each out.
_HAS_A_RIVAL = {"baseline", "incumbent", "ours"}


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


def are_policies(table: Table, places: list[int]) -> bool:
    """Whether each is called as a different policy is, or one of two `_success` columns is the baseline."""
    if len(places) < 2:
        return False
    names = policy_names(table, places)
    # What `old_failed` and `new_failed` share is what was measured, which need not be success.
    if not all(map(headings.policy_words, set.intersection(*map(headings.words_of, names)))):
        return False
    called = [headings.policy_words(name) for name in names]
    if len(set(called)) < len(called):
        return False
    return all(called) or (
        len(names) == 2 and bool(affixed(table, places)) and not _HAS_A_RIVAL.isdisjoint(map(key, names))
    )


def which_columns(
    table: Table, places: list[int], cause: str, *, policy: str | None, may_be_policies: bool
) -> Question:
    """The ways to read these columns as outcomes. If they may be tasks, `policy` names the rows' column."""
    names, readings = [table.header[at] for at in places], []
    if policy:
        tasks = [name for name in names if not headings.is_measure(name)]
        readings += [
            Reading(
                f"Each row is a policy, and each of {_quoted(group)} a task.",
                {"policy": policy, "outcome": group},
            )
            for group in ([tasks, names] if 1 < len(tasks) < len(names) else [names])
        ]
    groups = []
    if may_be_policies and len(names) > 1:
        cause = (
            f"In {table.path}, the columns {some(names)} may be policies, "
            "or several measures or tasks of one policy."
        )
        groups = _groups(names, policy_names(table, places))
        readings += [
            Reading(f"Each of {_quoted(group)} is a policy.", {"outcome": group})
            for group in (*groups, names)
        ]
    else:
        cause += " Name it with --outcome COLUMN, once for each policy if each has its own."
    if not groups:
        readings += [Reading(f"Only {name!r} is the outcome.", {"outcome": [name]}) for name in names]
    if "real" in map(key, names):
        cause += " Is it a file of real trials for `screen`? Give it as --real FILE."
    if any(headings.words_of(name).intersection(headings.FAILURES) for name in names):
        cause += " Each reading takes 1 for a success. If it marks a failure, add --success 0."
    return Question(cause, readings)


def _groups(names: list[str], stems: list[str]) -> list[list[str]]:
    """Likely sets of policies: the columns that end alike, begin alike, or are called as policies are."""
    groups = defaultdict(list)
    for name, stem in zip(names, stems, strict=True):
        words = key(stem).split("_")
        groups["end", *words[1:]].append(name)
        groups["start", *words[:-1]].append(name)
        if headings.policy_words(stem):
            groups["policy",].append(name)
    likely = [group for group in map(tuple, groups.values()) if 1 < len(group) < len(names)]
    all_but_one = combinations(names, len(names) - 1) if 2 < len(names) <= _FEW else ()
    return list(map(list, dict.fromkeys(likely or all_but_one)))


def _quoted(names: list[str]) -> str:
    return some(list(map(repr, names)))
