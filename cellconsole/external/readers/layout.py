"""Which shape a table has, and what each of its columns is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.cells import fold, key, number
from cellconsole.external.readers.table import Table
from cellconsole.util.errors import InputError
from cellconsole.util.text import some

_SAMPLE = 500
_TASK_NAME = re.compile(r"(.+_)?(task|skill|condition|scenario)_?\d|(task|skill|condition|scenario)_")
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
    encoding: str | None = None
    keep_sums: bool = False


@dataclass(kw_only=True)
class Layout:
    """Columns, by their places."""

    shape: Literal["trials", "wide", "counts", "duels"]
    policy: list[int] = field(default_factory=list)  # For duels, both sides. Otherwise they must agree.
    outcome: list[int] = field(default_factory=list)  # For trials, they must agree. Or cells such as 14/30.
    names: list[str] = field(default_factory=list)  # The policy of each outcome column, if each has one.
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
    sample = [row.cells for row in islice(table, _SAMPLE)]

    def tallies(places: Sequence[int]) -> list[int]:
        return [] if flags.success else [at for at in places if _holds_tallies(sample, at)]

    if len(named) > 1:
        if flags.policy:
            raise InputError("Several --outcome columns are one for each policy. Leave out --policy.")
        shape: Literal["counts", "wide"] = "counts" if tallies(named) else "wide"
        return Layout(shape=shape, outcome=named, names=_policy_names(table, named))
    policy = _named(table, "--policy", [flags.policy] if flags.policy else [])
    policy = policy or found(table, words.POLICY)[:1]
    policy = policy or [at for at in found(table, words.MAYBE_POLICY) if at not in {*taken, *named}]
    outcome = named or found(table, words.OUTCOME)
    if cells := tallies((outcome or found(table, words.SUCCESSES) or found(table, words.RATE))[:1]):
        return Layout(shape="counts", policy=policy, outcome=cells)
    if not flags.success and (counts := _counts(table, outcome, sample, named=bool(named))):
        return Layout(shape="counts", policy=policy, counts=counts)
    if not outcome:
        outcome = found(table, words.MAYBE_OUTCOME)
        if len(outcome) > 1:
            raise ambiguous(table, outcome, "the outcome", "--outcome")
    if not outcome and policy:
        outcome = [at for at in found(table, ["status"]) if _holds_outcomes(sample, at, flags.success)]
    free = [at for at, name in enumerate(table.header) if key(name) and at not in {*taken, *policy}]
    cells = tallies(outcome or [at for at in free if key(table.header[at]) not in words.NO_POLICY])
    if outcome and not cells:
        return Layout(shape="trials", policy=policy, outcome=outcome)
    wide = [] if policy or len(cells) > 1 else _wide(table, sample, flags.success, free)
    return _shape_by_content(table, sample, policy, cells, wide)


def _shape_by_content(
    table: Table, sample: list[list[str]], policy: list[int], cells: list[int], wide: list[int]
) -> Layout:
    """No heading names the outcome. `cells` hold counts such as 7/10, and `wide` hold outcomes."""
    if wide:
        return Layout(shape="wide", outcome=wide, names=_policy_names(table, _no_tasks(table, wide, sample)))
    if len(cells) == 1:
        return Layout(shape="counts", policy=policy, outcome=cells)
    if cells and policy:
        raise ambiguous(table, cells, "the outcome", "--outcome")
    if cells:
        return Layout(
            shape="counts", outcome=cells, names=_policy_names(table, _no_tasks(table, cells, sample))
        )
    if len(tasks := [at for at, name in enumerate(table.header) if _TASK_NAME.match(key(name))]) > 1:
        _no_tasks(table, tasks, sample)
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
        is_rate = outcome[0] in places["rate"] or _is_rate(table, sample, outcome[0], places["trials"])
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


def _is_rate(table: Table, sample: list[list[str]], at: int, trials: list[int]) -> bool:
    """Beside a number of trials, a fraction is their rate of success, and no partial credit."""
    heading = table.header[at]
    if "%" in heading or (trials and {*key(heading).split("_")} & {*words.RATE_WORDS}):
        return True
    plain = [each for each in trials if key(table.header[each]) not in words.VAGUE_TRIALS]
    several = any(all((number(cells[each]) or 2) > 1 for cells in sample) for each in plain)
    return several and any(0 < words.score(cells[at]) < 1 for cells in sample)


def _holds_tallies(sample: list[list[str]], at: int) -> bool:
    written = [cells[at] for cells in sample if words.score(cells[at]) not in (words.BLANK, words.VOID)]
    return 2 * sum(words.tally(cell) is not None for cell in written) > len(written)


def _no_tasks(table: Table, places: list[int], sample: list[list[str]]) -> list[int]:
    """These columns, unless they are named as tasks are, and so are no policies."""
    if all(_TASK_NAME.match(key(table.header[at])) for at in places):
        rates = any(0 < words.score(cells[at]) < 1 for cells in sample for at in places)
        raise InputError(
            f"In {table.path}, the columns {some([table.header[at] for at in places])} are tasks, not "
            "policies"
            f"{', and they hold rates with no counts' * rates}. Give a row for each policy and task, with "
            "columns called policy, task, successes and trials. "
            "If they are policies, give --outcome for each."
        )
    return places


def _holds_outcomes(sample: list[list[str]], at: int, success: Sequence[str]) -> bool:
    """Mostly, so that a slip of the pen is reported and does not drop a policy."""
    scores = [words.score(cells[at], success) for cells in sample]
    return 1 in scores if success else sum(each >= 0 for each in scores) > scores.count(words.UNKNOWN)


def _wide(table: Table, sample: list[list[str]], success: Sequence[str], free: list[int]) -> list[int]:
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
    if len({fold(name) for name in names}) < len(names):
        raise InputError(f"{table.path} has two columns for one policy. {_listing(table)} Rename one.")
    return names
