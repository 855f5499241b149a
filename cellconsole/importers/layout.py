"""Which shape a table has, and what each of its columns is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from cellconsole.errors import InputError
from cellconsole.importers import spellings as words
from cellconsole.importers.cells import key, number
from cellconsole.importers.table import Table

_SAMPLE = 500
_AFFIXES = [
    re.compile(rf"(.+?)[\W_]+(?:{word})|(?:{word})[\W_]+(.+)", re.IGNORECASE)
    for word in ("success", "outcome|result", "score|progress")
]


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The flags of the same names. What is left empty is found by its usual names."""

    policy: str | None = None
    outcome: Sequence[str] = ()  # Several make one column per policy.
    pair: Sequence[str] = ()
    task: str | None = None
    condition: Sequence[str] = ()
    success: Sequence[str] = ()
    sheet: str | None = None


@dataclass(kw_only=True)
class Layout:
    """Columns, by their places."""

    shape: Literal["trials", "wide", "counts", "duels"]
    policy: list[int] = field(default_factory=list)  # For duels, both sides. Otherwise they must agree.
    outcome: list[int] = field(default_factory=list)  # For trials, they must agree.
    names: list[str] = field(default_factory=list)  # The policy of each outcome column of a wide table.
    counts: dict[str, int] = field(default_factory=dict)
    preference: int | None = None
    task: list[int] = field(default_factory=list)
    condition: list[int] = field(default_factory=list)
    pair: list[int] = field(default_factory=list)


def find_layout(table: Table, flags: Columns) -> Layout:
    task = _named(table, "--task", [flags.task] if flags.task else []) or found(table, words.TASK)[:1]
    condition = _named(table, "--condition", flags.condition)
    pair = _named(table, "--pair", flags.pair)
    layout = _shape(table, flags, {*task, *condition, *pair})
    taken = {*layout.policy, *layout.outcome}
    layout.task = [at for at in task if at not in taken]
    layout.condition = condition or [at for at in found(table, words.CONDITION) if at not in taken]
    if layout.shape == "trials":
        layout.pair = pair or [at for at in found(table, words.PAIR) if at not in taken][:1]
    elif pair and layout.shape == "counts":
        raise InputError(f"{table.path} holds counts, which cannot be paired. Leave out --pair.")
    return layout


def found(table: Table, names: Sequence[str]) -> list[int]:
    keys = set(map(key, table.header))
    return [at for name in names if name in keys and (at := table.find(name)) is not None]


def _listing(table: Table) -> str:
    return f"Its columns are {', '.join(name[:40] for name in table.header[:40] if name)}."


def _named(table: Table, flag: str, names: Sequence[str]) -> list[int]:
    places = []
    for name in names:
        parts = [name] if table.find(name) is not None else name.split(",")
        for part in parts:
            if (at := table.find(part.strip())) is None:
                raise InputError(f"{table.path} has no column {part!r} for {flag}. {_listing(table)}")
            places.append(at)
    return list(dict.fromkeys(places))


def _shape(table: Table, flags: Columns, taken: set[int]) -> Layout:
    named = _named(table, "--outcome", flags.outcome)
    if not flags.policy and (duels := _duels(table, named)):
        return duels
    if len(named) > 1:
        if flags.policy:
            raise InputError("Several --outcome columns are one for each policy. Leave out --policy.")
        return Layout(shape="wide", outcome=named, names=_policy_names(table, named))
    policy = _named(table, "--policy", [flags.policy] if flags.policy else [])
    policy = policy or found(table, words.POLICY)[:1]
    policy = policy or [at for at in found(table, words.MAYBE_POLICY) if at not in {*taken, *named}]
    sample = [row.cells for row in islice(table, _SAMPLE)]
    outcome = named or found(table, words.OUTCOME)
    if not flags.success and (counts := _counts(table, outcome, sample, named=bool(named))):
        return Layout(shape="counts", policy=policy, counts=counts)
    if not outcome:
        outcome = found(table, words.MAYBE_OUTCOME)
        if len(outcome) > 1:
            raise ambiguous(table, outcome, "the outcome", "--outcome")
    if not outcome and policy:
        outcome = [at for at in found(table, ["status"]) if _holds_outcomes(sample, at, flags.success)]
    if outcome:
        return Layout(shape="trials", policy=policy, outcome=outcome)
    if not policy and (wide := _wide(table, sample, flags.success, taken)):
        return Layout(shape="wide", outcome=wide, names=_policy_names(table, wide))
    raise InputError(
        f"{table.path} has no column that is plainly the outcome. {_listing(table)} "
        "Name it with --outcome COLUMN, once for each policy if each has its own."
    )


def ambiguous(table: Table, places: Sequence[int], what: str, flag: str, why: str = "") -> InputError:
    names = " or ".join(repr(table.header[at]) for at in places)
    return InputError(f"In {table.path}, {what} could be {names}{why}. Choose with {flag} COLUMN.")


def _duels(table: Table, named: list[int]) -> Layout | None:
    for sides in words.SIDES:

        def both(stems: Sequence[str], sides: tuple[str, str] = sides) -> list[int]:
            forms = ("{0}_{1}", "{1}_{0}", "{0}{1}")
            options = (
                found(table, [form.format(stem, side) for side in sides]) for stem in stems for form in forms
            )
            return next((places for places in options if len(places) == 2), [])

        if not (policy := both(("policy", "model", "policy_name"))):
            continue
        if len(named) == 2:
            return Layout(shape="duels", policy=policy, outcome=named)
        preference, outcome = named or found(table, words.PREFERENCE), both(words.SIDE_OUTCOME)
        if len(preference) > 1:
            raise ambiguous(table, preference, "the preference", "--outcome")
        if preference or outcome:
            return Layout(
                shape="duels", policy=policy, outcome=outcome, preference=next(iter(preference), None)
            )
    return None


def _counts(table: Table, outcome: list[int], sample: list[list[str]], *, named: bool) -> dict[str, int]:
    roles = {
        "trials": words.TRIALS,
        "successes": words.SUCCESSES,
        "failures": words.FAILURES,
        "rate": words.RATE,
    }
    places = {role: found(table, names) for role, names in roles.items()}
    if outcome:
        is_rate = outcome[0] in places["rate"] or "%" in table.header[outcome[0]]
        above_one = any((number(cells[outcome[0]]) or 0) > 1 for cells in sample)
        if is_rate or above_one or outcome[0] in places["successes"]:
            places |= {"rate": [], "successes": []} | {"rate" if is_rate else "successes": outcome[:1]}
        elif named or not places["successes"]:
            return {}
    for needed in (("trials", "successes"), ("failures", "successes"), ("trials", "rate")):
        if all(places[role] for role in needed):
            for role in needed:
                if len(places[role]) > 1:
                    names = " and ".join(repr(table.header[at]) for at in places[role])
                    raise InputError(f"In {table.path}, both {names} could be the {role}. Rename one.")
            return {role: places[role][0] for role in needed}
    if places["rate"] and not places["successes"]:
        raise InputError(f"{table.path} gives rates without their counts. Add a column called trials.")
    return {}


def _holds_outcomes(sample: list[list[str]], at: int, success: Sequence[str]) -> bool:
    """Mostly, so that a slip of the pen is reported and does not drop a policy."""
    scores = [words.score(cells[at], success) for cells in sample]
    return 1 in scores if success else sum(each >= 0 for each in scores) > scores.count(words.UNKNOWN)


def _wide(table: Table, sample: list[list[str]], success: Sequence[str], taken: set[int]) -> list[int]:
    free = [at for at, name in enumerate(table.header) if key(name) and at not in taken]
    for affix in _AFFIXES:
        if len(places := [at for at in free if affix.fullmatch(table.header[at])]) > 1:
            return places
    free = [at for at in free if key(table.header[at]) not in words.NO_POLICY]
    places = [at for at in free if _holds_outcomes(sample, at, success)]
    partial = [at for at in places if any(0 < words.score(cells[at], success) < 1 for cells in sample)]
    # A policy that never succeeded shows no value of --success, and a measurement can lie between 0 and 1.
    if places and ((success and places != free) or 0 < len(partial) < len(places)):
        raise InputError(
            f"In {table.path}, it is not plain which columns are policies. {_listing(table)} "
            "Give --outcome COLUMN once for each policy."
        )
    return places


def _policy_names(table: Table, places: list[int]) -> list[str]:
    names = [table.header[at] for at in places]
    for affix in _AFFIXES:
        if len(stems := [m[1] or m[2] for name in names if (m := affix.fullmatch(name))]) == len(names):
            names = stems
            break
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"{table.path} has two columns for one policy. {_listing(table)} Rename one.")
    return names
