"""Tasks and conditions that some of the compared policies never ran."""

from dataclasses import replace

import numpy as np

from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Flags, crossed, in_order
from cellconsole.external.readers.question import Question, Reading
from cellconsole.external.readers.recorded_trials import Trials
from cellconsole.external.readers.sheet import LISTED_ROWS, LeftOut
from cellconsole.util.errors import InputError
from cellconsole.util.text import some


def settle_scenarios(trials: Trials, rows: Flags, flags: Columns) -> Trials:
    """The trials to compare, by --scenarios. `rows` are those of the policies that are compared."""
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
