"""Which shape a table has, and what each of its columns is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.policy_columns import (
    affixed,
    failure_hint,
    policy_names,
    require_policies,
    which_columns,
)
from cellconsole.external.readers.question import Question, Reading
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import key, number
from cellconsole.util.tables.table import Table
from cellconsole.util.text import some

MOST_VALUES = 12  # A column with more is a measurement or an identifier, and no setting.
_MOST_SETTINGS = 20
_SAMPLE = 500

Sample = list[list[str]]  # The first rows.


@dataclass(kw_only=True)
class Layout:
    """Columns, by their places."""

    shape: Literal["trials", "wide", "counts", "duels"]
    policy: list[int] = field(default_factory=list)  # For duels, both sides. Otherwise they must agree.
    outcome: list[int] = field(default_factory=list)  # For trials, they must agree. Or cells such as 14/30.
    names: list[str] = field(default_factory=list)  # The policy of each outcome column, if each has one.
    tasks: list[str] = field(default_factory=list)  # Or the task of each.
    counts: dict[str, int] = field(default_factory=dict)
    preference: int | None = None
    task: list[int] = field(default_factory=list)
    condition: list[int] = field(default_factory=list)
    pair: list[int] = field(default_factory=list)
    # These are not read as labels, but may tell a policy's rows apart.
    settings: list[int] = field(default_factory=list)
    world: list[int] = field(default_factory=list)  # It says whether a row is real or simulated.
    numbering: list[int] = field(default_factory=list)  # A trial's number, and then its seed or day.

    @property
    def used(self) -> set[int]:
        labels = {*self.policy, *self.task, *self.condition, *self.pair}
        return labels | {
            *self.outcome,
            *self.counts.values(),
            *([] if self.preference is None else [self.preference]),
        }


def find_layout(table: Table, flags: Columns) -> Layout:
    ignored = _named(table, "--ignore", flags.ignore)
    table = replace(table, header=["" if at in ignored else name for at, name in enumerate(table.header)])
    task = _named(table, "--task", [flags.task] if flags.task else []) or found(table, words.TASK)[:1]
    condition = _named(table, "--condition", flags.condition)
    pair = _named(table, "--pair", flags.pair)
    sample = [row.cells for row in islice(table, _SAMPLE)]
    layout = _shape(table, sample, flags, {*task, *condition, *pair})
    taken = {*layout.policy, *layout.outcome}
    layout.task = [at for at in task if at not in taken]
    layout.condition = condition or [at for at in found(table, words.CONDITION) if at not in taken]
    if layout.tasks:
        layout.task, layout.condition = [], layout.task + layout.condition
    if layout.shape == "trials":
        layout.pair = pair or [at for at in found(table, words.PAIR) if at not in taken][:1]
    elif pair and layout.shape == "counts":
        raise InputError(f"{table.path} holds counts, which cannot be paired. Leave out --pair.")
    if flags.trials_per_rate and (layout.shape != "counts" or layout.counts.keys() & {"trials", "failures"}):
        raise InputError(f"{table.path} shows its own number of trials. Leave out --trials.")
    if layout.shape in ("trials", "wide") and not (flags.outcome or flags.success or pair):
        _refuse_rates(table, sample, layout)
    _note_unread(table, sample, layout)
    return layout


def _note_unread(table: Table, sample: Sample, layout: Layout) -> None:
    """Which of the columns that are left over may bear on the result."""
    values = {at: {cells[at] for cells in sample} for at in _free(table, layout.used)}
    few = [at for at in values if len(values[at]) <= MOST_VALUES]
    worlds = (
        at for at in few if any(words.is_real(cell) or words.is_simulation(cell) for cell in values[at])
    )
    layout.world = list(islice(worlds, 1))
    repeats = [at for at, name in enumerate(table.header) if {*key(name).split("_")} & {*words.REPEAT}]
    if layout.shape == "trials" and not layout.pair:
        numbers = [at for at, name in enumerate(table.header) if key(name) in words.TRIAL_NUMBER]
        # Such columns may hold a million names, so they are read only if the first rows repeat one.
        trials = {tuple(cells[at] for at in (*layout.policy, *numbers, *repeats)) for cells in sample}
        if numbers and len(trials) < len(sample):
            layout.numbering = [*numbers, *repeats][:_MOST_SETTINGS]
    if layout.shape in ("trials", "counts") and not layout.names:
        # Where no seed or day explains why a policy has several counts, its "steps" may be those of training.
        read = layout.used
        unexplained = layout.shape == "counts" and not repeats
        layout.settings = [
            at
            for at, name in enumerate(table.header)
            if at not in read
            and (at in few or (unexplained and key(name) == "steps"))
            and not words.is_no_setting(name)
            and (unexplained or not words.is_measurement(name))
        ][:_MOST_SETTINGS]


def found(table: Table, names: Sequence[str]) -> list[int]:
    keys = set(map(key, table.header))
    return [at for name in names if name in keys and (at := table.find(name)) is not None]


def _free(table: Table, taken: set[int]) -> list[int]:
    """The columns whose use nothing has told yet."""
    named = ((at, key(name)) for at, name in enumerate(table.header) if at not in taken)
    return [at for at, name in named if name and name not in words.NO_POLICY]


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


def _shape(table: Table, sample: Sample, flags: Columns, taken: set[int]) -> Layout:
    named = _named(table, "--outcome", flags.outcome)
    if not flags.policy and (duels := _duels(table, named)):
        return duels
    policy = _named(table, "--policy", [flags.policy] if flags.policy else [])
    if len(named) > 1:
        counted = bool(flags.trials_per_rate or _tallies(sample, named, flags))
        if policy and not counted:
            raise InputError("Several --outcome columns are one for each policy. Leave out --policy.")
        return _side_by_side(table, named, policy, counted=counted)
    policy = policy or found(table, words.POLICY)[:1]
    policy = policy or [at for at in found(table, words.MAYBE_POLICY) if at not in {*taken, *named}]
    # What an outer record says of its episodes is no outcome of theirs.
    own = replace(table, header=["" if name in table.inherited else name for name in table.header])
    outcome = named or found(own, words.OUTCOME) or _nested_outcome(own)
    rivals = [at for at, name in enumerate(own.header) if words.is_other_success(name) and at not in outcome]
    if outcome and rivals and not named:
        raise ambiguous(table, [outcome[0], *rivals], "outcome")
    if cells := _tallies(
        sample, (outcome or found(own, words.SUCCESSES) or found(own, words.RATE))[:1], flags
    ):
        return Layout(shape="counts", policy=policy, outcome=cells)
    if not flags.success and (counts := _counts(own, outcome, policy, sample, flags)):
        return Layout(shape="counts", policy=policy, counts=counts)
    if not outcome and len(outcome := found(own, words.MAYBE_OUTCOME)) > 1:
        raise ambiguous(table, outcome, "outcome")
    if not outcome and policy:
        outcome = [at for at in found(own, ["status"]) if _holds_outcomes(sample, at, flags.success)]
    if outcome:
        counted = bool(flags.trials_per_rate or _tallies(sample, outcome, flags))
        return Layout(shape="counts" if counted else "trials", policy=policy, outcome=outcome)
    return _shape_by_content(table, sample, flags, policy, _free(own, {*taken, *policy}))


def _nested_outcome(table: Table) -> list[int]:
    """Such as `metrics.success`, if there is only one."""
    places = [at for at, name in enumerate(table.header) if key(name.rpartition(".")[2]) in words.OUTCOME]
    return places if len(places) == 1 else []


def _side_by_side(table: Table, places: list[int], policy: list[int], *, counted: bool) -> Layout:
    """Several columns of outcomes are tasks if each row names its policy, and otherwise policies."""
    if policy:
        return Layout(
            shape="counts", policy=policy, outcome=places, tasks=[table.header[at] for at in places]
        )
    return Layout(shape="counts" if counted else "wide", outcome=places, names=policy_names(table, places))


def _shape_by_content(
    table: Table, sample: Sample, flags: Columns, policy: list[int], free: list[int]
) -> Layout:
    """No heading names the outcome."""
    free = [at for at in free if not words.is_totals(table.header[at])]
    numeric = [at for at in free if _holds_rates(sample, at) and not words.is_measurement(table.header[at])]
    counts = _tallies(sample, free, flags) or (numeric if flags.trials_per_rate else [])
    places = (
        counts or affixed(table, free) or [at for at in free if _holds_outcomes(sample, at, flags.success)]
    )
    headings = [table.header[at] for at in places]
    measures = any(words.is_measure(word) for heading in headings for word in key(heading).split("_"))
    if len(places) > 1 and not policy:
        if flags.success and places != free and not affixed(table, free):
            raise which_columns(table, free, [places])  # A policy that never succeeded shows no such value.
        # If no column names the tasks of a table of counts, its rows may be the policies.
        turned = bool(counts) and 0 in free and 0 not in places
        require_policies(table, places, sample, turned=turned)
        return _side_by_side(table, places, [], counted=bool(counts))
    if len(counts) == 1 and {*key(headings[0]).split("_")} & words.RESULTS - {*words.MAYBE_OUTCOME}:
        return Layout(shape="counts", policy=policy, outcome=counts)
    if counts and flags.trials_per_rate and not measures:
        if len(counts) == 1:
            return Layout(shape="counts", policy=policy, outcome=counts)
        return _side_by_side(table, counts, policy[:1], counted=True)
    trials = found(table, words.TRIALS)
    if (
        numeric
        and not (counts or trials)
        and _one_row_each(table, sample, policy)
        and _has_rates(sample, numeric)
    ):
        raise InputError(_no_counts(table, numeric))
    options = headings or [table.header[at] for at in numeric if trials and at not in trials]
    readings = [Reading(f"{name!r} is the outcome.", {"outcome": [name]}) for name in options]
    if len(counts) > 1:
        readings.append(
            Reading(
                "Each column of counts is a task.", {"policy": table.header[policy[0]], "outcome": headings}
            )
        )
    raise Question(
        f"{table.path} has no column that is plainly the outcome. {_listing(table)} "
        "Name it with --outcome COLUMN, once for each policy if each has its own." + failure_hint(options),
        readings,
    )


def ambiguous(
    table: Table, places: Sequence[int], role: Literal["outcome", "policy"], why: str = ""
) -> Question:
    names = [table.header[at] for at in places]
    return Question(
        f"In {table.path}, the {role} could be {' or '.join(map(repr, names))}{why}.",
        (
            Reading(f"The {role} is {name!r}.", {role: [name] if role == "outcome" else name})
            for name in names
        ),
    )


def _refuse_rates(table: Table, sample: Sample, layout: Layout) -> None:
    """A fraction that stands alone for a policy on a task may be a rate, and not one trial's score."""
    if _has_rates(sample, layout.outcome) and _one_row_each(
        table, sample, [*layout.policy, *layout.task, *layout.condition]
    ):
        names = [table.header[at] for at in layout.outcome[: len(layout.names) or 1]]
        raise Question(
            _no_counts(table, layout.outcome),
            [Reading("Each figure is no rate, but one trial's score.", {"outcome": names})],
        )


def _no_counts(table: Table, places: list[int]) -> str:
    names = some([table.header[at] for at in places])
    return (
        f"{table.path} seems to give rates without their counts, in {names}. Add a column called trials, "
        "or give `analyze` the number of trials behind each rate with --trials N."
    )


def _has_rates(sample: Sample, places: list[int]) -> bool:
    return any(number(cells[at]) not in (None, 0, 1) for cells in sample for at in places)


def _one_row_each(table: Table, sample: Sample, labels: list[int]) -> bool:
    """Whether no policy and scenario has two rows. A first column of words may name either."""
    if 0 in _free(table, set()) and all(number(cells[0]) is None for cells in sample):
        labels = [*labels, 0]
    labels = [*labels, *found(table, words.TASK), *found(table, words.CONDITION)]
    return not found(table, words.PAIR) and len(
        {tuple(cells[at] for at in labels) for cells in sample}
    ) == len(sample)


def _duels(table: Table, named: list[int]) -> Layout | None:
    for sides in words.SIDES:

        def both(stems: Sequence[str], sides: tuple[str, str] = sides) -> list[int]:
            forms = ("{0}_{1}", "{1}_{0}", "{0}{1}")
            options = (
                found(table, [form.format(stem, side) for side in sides]) for stem in stems for form in forms
            )
            return next((places for places in options if len(places) == 2), [])

        # As outcomes, model_a and model_b are one column for each policy.
        if not (policy := both(("policy", "model", "policy_name"))) or {*policy} & {*named}:
            continue
        if len(named) == 2:
            return Layout(shape="duels", policy=policy, outcome=named)
        preference, outcome = named or found(table, words.PREFERENCE), both(words.SIDE_OUTCOME)
        if len(preference) > 1:
            raise ambiguous(table, preference, "outcome")
        if preference or outcome:
            return Layout(
                shape="duels", policy=policy, outcome=outcome, preference=next(iter(preference), None)
            )
    return None


def _counts(
    table: Table, outcome: list[int], policy: list[int], sample: Sample, flags: Columns
) -> dict[str, int]:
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
        # A row that stands alone for several trials counts their successes, even if none is above 1.
        several = _has_several(table, sample, places["trials"] or places["failures"])
        sums_up = several and _one_row_each(table, sample, policy)
        if is_rate or above_one or sums_up or outcome[0] in places["successes"]:
            places |= {"rate": [], "successes": []} | {"rate" if is_rate else "successes": outcome[:1]}
        elif flags.outcome or not places["successes"]:
            return {}
    for needed in (("trials", "successes"), ("failures", "successes"), ("trials", "rate")):
        if all(places[role] for role in needed):
            for role in needed:
                if len(places[role]) > 1:
                    names = " and ".join(repr(table.header[at]) for at in places[role])
                    raise InputError(f"In {table.path}, both {names} could be the {role}. Rename one.")
            if "failures" in needed and (others := found(table, words.OTHER_ENDINGS)):
                raise Question(
                    f"In {table.path}, the trials under {table.header[others[0]]!r} may be missing from the "
                    "failures. If they are, add a column called trials.",
                    [Reading("The failures include them.", {"ignore": [table.header[at] for at in others]})],
                )
            return {role: places[role][0] for role in needed}
    if flags.trials_per_rate and found(table, words.SUCCESSES) and places["successes"]:
        return {"successes": places["successes"][0]}
    if flags.trials_per_rate and places["rate"]:
        return {"rate": places["rate"][0]}
    if places["rate"] and not places["successes"]:
        raise InputError(_no_counts(table, places["rate"]))
    return {}


def _is_rate(table: Table, sample: Sample, at: int, trials: list[int]) -> bool:
    """Beside a number of trials, a fraction is their rate of success, and no partial credit."""
    heading = table.header[at]
    if "%" in heading or (trials and {*key(heading).split("_")} & {*words.RATE_WORDS}):
        return True
    # With 1,000 trials or more, 1.250 may have a thousands mark.
    few = all((number(cells[column]) or 0) < 1000 for column in trials for cells in sample)
    values = [number(cells[at]) or 0 for cells in sample]
    return _has_several(table, sample, trials) and any(value % 1 and (few or value < 1) for value in values)


def _has_several(table: Table, sample: Sample, trials: list[int]) -> bool:
    """Whether one of these columns plainly says that every row stands for several trials."""
    plain = [at for at in trials if key(table.header[at]) not in words.VAGUE_TRIALS]
    return any(all((number(cells[at]) or 2) > 1 for cells in sample) for at in plain)


def _written(sample: Sample, at: int) -> list[str]:
    return [cells[at] for cells in sample if words.score(cells[at]) not in (words.BLANK, words.VOID)]


def _tallies(sample: Sample, places: Sequence[int], flags: Columns) -> list[int]:
    """Those that mostly hold cells such as 14/30 or [1, 0, 1]."""
    written = {at: _written(sample, at) for at in places if not flags.success}
    return [at for at, cells in written.items() if 2 * sum(map(bool, map(words.tally, cells))) > len(cells)]


def _holds_rates(sample: Sample, at: int) -> bool:
    values = list(map(number, _written(sample, at)))
    return bool(values) and all(value is not None and 0 <= value <= 100 for value in values)


def _holds_outcomes(sample: Sample, at: int, success: Sequence[str]) -> bool:
    """Mostly, so that a slip of the pen is reported and does not drop a policy."""
    scores = [words.score(cells[at], success) for cells in sample]
    return 1 in scores if success else sum(score >= 0 for score in scores) > scores.count(words.UNKNOWN)
