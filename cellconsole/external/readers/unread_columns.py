"""Columns that are not read, and yet tell a policy's trials apart."""

import numpy as np

from cellconsole.external.readers import headings, outcomes
from cellconsole.external.readers.column_questions import which_rows
from cellconsole.external.readers.flags import Columns
from cellconsole.external.readers.labels import Codes, Flags, Labels, Scores, crossed, in_order
from cellconsole.external.readers.layout import FEW_VALUES
from cellconsole.external.readers.recorded_trials import Trials
from cellconsole.util.tables.cells import key
from cellconsole.util.text import some

_FEW_TRIALS = 3  # That one policy lacks a value which another has less often may be chance.
_BY_CHANCE = 0.001


def refuse_unlike_trials(
    trials: Trials, compared: Flags, heading: str, values: Labels, flags: Columns, *, paired: bool
) -> None:
    """Ask about a column if the rows that it tells apart should not be pooled."""
    policy, value = in_order(trials.policy.codes[compared])[0], in_order(values.codes[compared])[0]
    if not value.any():
        return
    groups = crossed(policy, trials.task.codes[compared], trials.condition.codes[compared])
    splits = in_order(crossed(groups, value))[0].max() > in_order(groups)[0].max()
    if {*map(outcomes.is_simulation, filter(None, values.names))} == {True, False}:
        doubt = "has both simulated and other trials"
    elif splits and heading == headings.TITLE:
        doubt = "names a folder's files, which may not be seeds or shards of one evaluation"
    elif splits and not flags.policy and _may_name_policies(trials, heading, values):
        doubt = "may name the policies, and it splits a policy's rows"
    # The trials of a pair began alike, so a paired comparison is fair whatever else differs.
    elif splits and not paired and _is_setting(trials, heading, values):
        if not _is_uneven(policy, value, trials.repeats[compared]):
            return
        doubt = "splits a policy's rows, and the policies did not run the same mix of it"
    else:
        return
    listed = some([name[:30] or "blank" for name in values.names[:20]], len(values.names))
    cause = f"The column {heading!r} ({listed}) {doubt}."
    raise which_rows(cause, heading, values.names, trials.readings[0].columns, flags)


def _may_name_policies(trials: Trials, heading: str, values: Labels) -> bool:
    """By its heading. Or, if there seems to be one policy, because it is a setting of a few names."""
    if key(heading) in headings.PART_OF_POLICY:
        return True
    if len(trials.policy.names) > 1 or len(values.names) > FEW_VALUES or names_its_policy(trials):
        return False
    are_names = all(name[:1].isalpha() and outcomes.score(name) == outcomes.UNKNOWN for name in values.names)
    return are_names and _is_setting(trials, heading, values)


def names_its_policy(trials: Trials) -> bool:
    return any(key(name) in headings.POLICY for name in trials.readings[0].columns.get("policy", ()))


def _is_setting(trials: Trials, heading: str, values: Labels) -> bool:
    """A way of failing follows from the outcome, so none of its values has both outcomes."""
    won, lost = trials.tally(values.codes, len(values.names))
    return headings.is_setting(heading) and any(
        name and won[at] and lost[at] for at, name in enumerate(values.names)
    )


def _is_uneven(policy: Codes, value: Codes, trials: Scores) -> bool:
    """Whether a policy lacks one of a few values, or Pearson's test finds that the mixes differ."""
    from scipy.special import chdtrc  # It takes memory, which a file that is refused should not need.

    cells, firsts = in_order(crossed(policy, value))
    ran, by_policy, by_value = (np.bincount(codes, trials) for codes in (cells, policy, value))
    if len(by_policy) < 2:
        return False
    lacking = np.bincount(value[firsts])[value[firsts]] < len(by_policy)
    if len(by_value) <= FEW_VALUES and (lacking & (ran >= _FEW_TRIALS)).any():
        return True
    even = by_policy[policy[firsts]] * by_value[value[firsts]] / ran.sum()
    statistic = (ran**2 / even).sum() - ran.sum()
    return bool(chdtrc((len(by_policy) - 1) * (len(by_value) - 1), statistic) < _BY_CHANCE)
