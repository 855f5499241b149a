"""What would make the policies' pooled rates unfit to compare: a name spelt in two ways, or unlike trials."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cellconsole.external.readers import spellings as words
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Flags, Labels, crossed, in_order
from cellconsole.external.readers.layout import MOST_VALUES
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.recorded_trials import Trials
from cellconsole.external.readers.sheet import LISTED_ROWS, LeftOut
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold, key
from cellconsole.util.text import some

# A sign or a decimal point is part of a name: -10 is not 10, and 1.5 is not 15.
_SLIPS = re.compile(r"[.,;:!]+$|(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])")
_FEW = 3  # Trials. That one policy lacks a value which another has less often may be chance.
_FAR = 4  # Standard deviations from an even share.


def settle_spellings(trials: Trials, flags: Columns) -> Trials:
    """Letter case never tells two names apart. Punctuation and spacing may."""
    if flags.spellings == "keep":
        return trials
    merged = {}
    for role in ("policy", "task", "condition"):
        labels: Labels = getattr(trials, role)
        merged[role] = labels.merged(_without_slips)
        if flags.spellings is None and len(merged[role].names) < len(labels.names):
            raise Question(
                f"Some {role} names differ only in punctuation or spacing: {_twins(labels, _without_slips)}.",
                [
                    Reading(f"Names that differ only in punctuation are one {role}.", {"spellings": "merge"}),
                    Reading("Each spelling is a name of its own.", {"spellings": "keep"}),
                ],
            )
    return replace(trials, policy=merged["policy"], task=merged["task"], condition=merged["condition"])


def _without_slips(name: str) -> str:
    return _SLIPS.sub("", name).casefold()


def _twins(labels: Labels, same: Callable[[str], str]) -> str:
    alike = defaultdict(list)
    for name in labels.names:
        alike[same(name)].append(repr(name[:60]))
    return some([" and ".join(names[:3]) for names in alike.values() if len(names) > 1])


def compared(trials: Trials, only: Sequence[str]) -> Flags:
    """The trials of the policies that will be compared."""
    wanted = set(map(fold, only))
    return trials.policy.where(lambda name: not wanted or fold(name) in wanted)


def refuse_uneven(trials: Trials, rows: Flags, heading: str, values: Labels, flags: Columns) -> None:
    """Ask about an unread column that splits a policy's trials, if the policies have unlike mixes of it."""
    if not 1 < len(values.names) <= MOST_VALUES or not rows.any():
        return
    policy, value = in_order(trials.policy.codes[rows])[0], values.codes[rows]
    groups = in_order(crossed(policy, trials.task.codes[rows], trials.condition.codes[rows]))[0]
    won, lost = trials.tally(np.where(rows, values.codes, len(values.names)), len(values.names) + 1)
    # A way of failing follows from the outcome, so none of its values has both outcomes.
    is_setting = any(name and won[at] and lost[at] for at, name in enumerate(values.names))
    if not is_setting or in_order(crossed(groups, value))[0].max() == groups.max():
        return
    width = len(values.names)
    ran = np.bincount(policy * width + value, trials.repeats[rows], (policy.max() + 1) * width).reshape(
        -1, width
    )
    even = np.outer(ran.sum(axis=1), ran.sum(axis=0)) / ran.sum()
    lacking = (ran == 0) & (ran.max(axis=0) >= _FEW)
    spread = even * np.outer(1 - ran.sum(axis=1) / ran.sum(), 1 - ran.sum(axis=0) / ran.sum())
    uneven = (lacking | (abs(ran - even) > _FAR * np.sqrt(spread) + 0.5)).any()
    # However evenly they were run, checkpoints are not pooled unasked, nor are real and simulated files.
    versions = not flags.policy and key(heading) in words.MAYBE_POLICY
    worlds = not flags.section and {*map(words.is_simulation, filter(None, values.names))} == {True, False}
    if not (uneven or versions or worlds):
        return
    known = [name for name in trials.readings[0].columns.get("condition", ()) if name not in flags.condition]
    readings = [
        Reading(
            f"{heading!r} is a condition, and only what every policy ran is compared.",
            {"condition": [*known, heading], "scenarios": "shared"},
        ),
        Reading(f"{heading!r} does not matter, and the rows are pooled.", {"ignore": [heading]}),
    ]
    whole = ",".join([*trials.readings[0].columns.get("policy", ()), heading])
    if not flags.policy and (whole != heading or ((ran > 0).sum(axis=0) <= 1).all()):
        readings.insert(
            0, Reading(f"Each value of {heading!r} makes a policy of its own.", {"policy": whole})
        )
    raise Question(
        f"The column {heading!r} ({some([name[:30] or 'blank' for name in values.names])}) splits a policy's "
        f"rows{', and the policies did not run the same mix of it' if uneven else ''}.",
        readings,
    )


def settle_scenarios(trials: Trials, rows: Flags, flags: Columns) -> Trials:
    """A task or condition that some policy never ran."""
    if flags.scenarios == "all" or not rows.any():
        return trials
    scenario, firsts = in_order(crossed(trials.task.codes, trials.condition.codes))
    met = in_order(crossed(trials.policy.codes[rows], scenario[rows]))[1]
    policies = np.bincount(scenario[rows][met], minlength=len(firsts))
    shared = policies == len(in_order(trials.policy.codes[rows])[1])
    if shared[policies > 0].all():
        return trials
    if not shared.any():
        if flags.scenarios:
            raise InputError("No task or condition was run by every policy. Leave out --scenarios shared.")
        return trials  # There is no other reading, and the verdict says that the mixes differ.
    if flags.scenarios is None:
        odd = firsts[~shared & (policies > 0)]
        names = [
            " / ".join(filter(None, (trials.task[at], trials.condition[at]))) or "blank" for at in odd[:20]
        ]
        raise Question(
            f"Not every policy ran these tasks or conditions: {some(names, len(odd))}.",
            [
                Reading("Only what every policy ran is compared.", {"scenarios": "shared"}),
                Reading("All the trials are pooled.", {"scenarios": "all"}),
            ],
        )
    kept, readings = shared[scenario], list(trials.readings)
    for file in np.unique(trials.file[~kept]).tolist():
        lost, reading = ~kept & (trials.file == file), readings[file]
        numbers = np.unique(trials.row[lost])
        left_out = LeftOut("not run by every policy", len(numbers), numbers[:LISTED_ROWS].tolist())
        readings[file] = replace(
            reading,
            trials=reading.trials - int(trials.repeats[lost].sum()),
            left_out=[*reading.left_out, left_out],
        )
    return replace(trials.take(kept), readings=readings)
