"""Recorded trials by task and by condition."""

import numpy as np

from cellconsole.external.readers.labels import Flags, Labels, Scores, crossed
from cellconsole.external.readers.trials import Trials
from cellconsole.study.shapes import Breakdown, Slice, rate

MAX_SLICES = 200
_UNEVEN = 0.05  # The share of a policy's trials that would have to move to another scenario.


def breakdowns(trials: Trials) -> list[Breakdown]:
    cuts = {"task": trials.task, "condition": trials.condition}
    if trials.preferred is not None:
        return []
    return [_breakdown(trials, by, cut) for by, cut in cuts.items() if 1 < len(cut.names) <= MAX_SLICES]


def _breakdown(trials: Trials, by: str, cut: Labels) -> Breakdown:
    names = trials.policy.names
    seats = cut.codes.astype(np.intp) * len(names) + trials.policy.codes
    wins, losses = (each.reshape(-1, len(names)) for each in trials.tally(seats, len(cut.names) * len(names)))
    runs = wins + losses
    overall = _ahead(wins.sum(axis=0), runs.sum(axis=0))
    slices = [
        Slice(
            label=label or "not given",
            policies=[rate(name, int(s), int(n)) for name, s, n in zip(names, won, run, strict=True)],
            reversed=[
                (names[a], names[b]) for a, b in np.argwhere(overall & _ahead(won, run).T)[:20].tolist()
            ],
        )
        for label, won, run in zip(cut.names, wins, runs, strict=True)
    ]
    return Breakdown(by=by, slices=slices)


def _ahead(successes: Scores, runs: Scores) -> Flags:
    return np.outer(successes, runs) > np.outer(runs, successes)


def uneven_mix(trials: Trials) -> bool:
    """Whether the policies met the tasks and conditions in different proportions."""
    scenarios = crossed(trials.task.codes, trials.condition.codes)
    overall = np.bincount(scenarios, trials.repeats) / trials.repeats.sum()
    for policy in range(len(trials.policy.names)):
        its = trials.policy.codes == policy
        own = np.bincount(scenarios[its], trials.repeats[its], len(overall))
        if np.abs(own / own.sum() - overall).sum() / 2 > _UNEVEN:
            return True
    return False
