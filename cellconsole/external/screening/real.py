"""Real trials, each joined to the simulator's score for the same start state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cellconsole.external.readers.labels import Scores, crossed, in_order
from cellconsole.external.readers.trials import Columns, Trials, read_trials
from cellconsole.external.screening.powered import Powered, powered
from cellconsole.util.errors import InputError
from cellconsole.util.tables.cells import fold
from cellconsole.util.tables.tablefile import read_table

_REAL = ("real", "real_success", "success_real", "real_outcome", "hardware")
_SIMULATED = ("sim", "sim_success", "success_sim", "sim_outcome", "sim_score", "simulation", "simulated")

Start = tuple[str, str, str]  # Task, condition and pair.


@dataclass(frozen=True)
class Real:
    trials: Trials
    twins: Trials | None  # The same file's column of simulated outcomes, if it has one.


def read_real(path: Path, columns: Columns) -> Real:
    table = read_table(path, next(iter(columns.sheet), None), columns.encoding)
    real, twin = table.find(*_REAL), table.find(*_SIMULATED)
    if real is None or twin is None:
        found = Real(read_trials([table], columns), None)
    else:
        trials, twins = (
            read_trials([table], replace(columns, outcome=[table.header[at]])) for at in (real, twin)
        )
        found = Real(trials, twins)
    if found.trials.readings[0].shape != "trials":
        raise InputError(
            f"{path} must have one row for each real trial, to pair it with a rollout. Give that."
        )
    return found


def refuse_mixed(rollouts: Trials) -> None:
    """Columns called real and sim would otherwise be screened as two policies."""
    if {fold(name) for name in rollouts.policy.names} & {*_REAL} and len(rollouts.policy.names) > 1:
        raise InputError(f"{rollouts.readings[0].file} seems to hold real trials. Give it as --real FILE.")


def power(real: Real, rollouts: Trials | None, only: Sequence[str]) -> Iterator[Powered]:
    """One result for each policy that has real trials."""
    for code, name in enumerate(real.trials.policy.names):
        named = "policy" in real.trials.readings[0].columns
        if only and named and fold(name) not in map(fold, only):
            continue
        own = real.trials.take(real.trials.policy.codes == code)
        starts = _starts(own)
        name, simulated = (name, None) if rollouts is None else _same_policy(own, rollouts)
        by_start: dict[Start, float] = {}
        further, repeats = np.zeros(0), np.zeros(0)
        if simulated is not None and all("pair" in reading.columns for reading in simulated.readings):
            by_start, further = _by_start(simulated, set(starts))
        elif simulated is not None:
            further, repeats = simulated.score, simulated.repeats
        if real.twins is None:
            twins = _joined(own, starts, by_start)
        else:
            twins, spare = _beside(own, real.twins)
            further = np.concatenate([further, spare])
        if not len(further):
            raise InputError(
                f"Every rollout of {name} is paired with a real trial, so simulation can add nothing. "
                "Give more rollouts, from other start states."
            )
        repeats = np.pad(repeats, (0, len(further) - len(repeats)), constant_values=1)
        yield powered(name, own.score == 1, twins, further, repeats)


def _where(own: Trials, at: int) -> str:
    return f"{own.readings[0].file}, row {own.row[at]}"


def _starts(own: Trials) -> list[Start]:
    starts = [(fold(trial.task), fold(trial.condition), trial.pair) for trial in own]
    seen: set[Start] = set()
    for at, start in enumerate(starts):
        if start[2] and start in seen:
            raise InputError(
                f"{_where(own, at)}: {own.policy[at]} already has a real trial in pair {start[2]!r}. "
                "Give --pair once for each column that tells start states apart."
            )
        seen.add(start)
    return starts


def _same_policy(own: Trials, rollouts: Trials) -> tuple[str, Trials]:
    """A file with no policy column is named after itself, so its name need not match."""
    name, names = own.policy.names[0], rollouts.policy.names
    places = {fold(each): code for code, each in enumerate(names)}
    if fold(name) in places:
        code = places[fold(name)]
        return names[code], rollouts.take(rollouts.policy.codes == code)
    if len(names) == 1 and "policy" not in own.readings[0].columns:
        return names[0], rollouts
    raise InputError(
        f"{_where(own, 0)}: there are no rollouts of {name}, only of {', '.join(names[:30])}. "
        "Give both files a policy column with the same names."
    )


def _by_start(simulated: Trials, wanted: set[Start]) -> tuple[dict[Start, float], Scores]:
    """The mean score from each wanted start state, and those from all others.

    Rollouts from one start state are not independent, so they count as one.
    """
    alone = simulated.pair.blank() * np.arange(1, len(simulated) + 1, dtype=np.int32)
    codes, firsts = in_order(
        crossed(simulated.pair.codes, simulated.task.codes, simulated.condition.codes, alone)
    )
    means: Scores = np.bincount(codes, simulated.score) / np.bincount(codes)
    pairs = {pair for *_, pair in wanted if pair}
    found: dict[Start, int] = {}
    for code in np.flatnonzero(simulated.pair.where(pairs.__contains__)[firsts]).tolist():
        at = firsts[code]
        start = (fold(simulated.task[at]), fold(simulated.condition[at]), simulated.pair[at])
        if start in wanted:
            found[start] = code
    return {start: means[code] for start, code in found.items()}, np.delete(means, list(found.values()))


def _joined(own: Trials, starts: list[Start], by_start: dict[Start, float]) -> Scores:
    for at, start in enumerate(starts):
        if start not in by_start:
            what = " / ".join(filter(None, start))
            problem = (
                f"no rollout of it began from {what!r}" if start[2] else "nothing pairs it with a rollout"
            )
            raise InputError(
                f"{_where(own, at)}: this is a real trial, and {problem}. Give both files the same task, "
                "condition and pair columns (--pair COLUMN), or give this one columns called real and sim."
            )
    return np.array([by_start[start] for start in starts])


def _beside(own: Trials, twins: Trials) -> tuple[Scores, Scores]:
    """The simulated scores on the real trials' rows, and those on the policy's other rows."""
    twins = twins.take(twins.policy.where(lambda name: fold(name) == fold(own.policy.names[0])))
    if len(missing := np.flatnonzero(~np.isin(own.row, twins.row))):
        raise InputError(f"{_where(own, missing[0])}: this real trial has no simulated outcome. Fill it in.")
    paired = np.isin(twins.row, own.row)
    return twins.score[paired], twins.score[~paired]
