"""The task guard on recorded pairs. Their number is fixed, so each slice is judged once, on all of them."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from cellconsole.external.readers.labels import Labels
from cellconsole.external.readers.trials import Trials
from cellconsole.external.recorded.pairs import Places
from cellconsole.external.recorded.results import Paired
from cellconsole.external.recorded.slices import MAX_SLICES
from cellconsole.stats import SequentialGuard, mcnemar_exact
from cellconsole.study.questions.task_guard.forecast import FROM_RATE, least_fall
from cellconsole.study.questions.task_guard.rule import described
from cellconsole.study.slice_shapes import GuardedSlice, GuardResult, SliceKind, SliceStanding
from cellconsole.study.tally import PairTable

_ENOUGH_PAIRS = 1_000  # They find the least fall that is ever named.


def guard_pairs(trials: Trials, baseline: Places, candidate: Places, alpha: float) -> list[GuardResult]:
    """The places are those of the pairs' two trials. It gives nothing where there is only one slice."""
    judged = ~np.isnan(trials.score[baseline] + trials.score[candidate])
    cuts: dict[SliceKind, Labels] = {"task": trials.task, "condition": trials.condition}
    tables = {by: dict(_tables(trials, cut, baseline[judged], candidate[judged])) for by, cut in cuts.items()}
    tables = {by: by_label for by, by_label in tables.items() if 1 < len(by_label) <= MAX_SLICES}
    if not tables:
        return []
    alpha /= sum(map(len, tables.values()))
    guard = GuardResult(
        baseline=trials.policy[baseline[0]],
        candidate=trials.policy[candidate[0]],
        alpha=alpha,
        slices=[_judged(by, label, table, alpha) for by in tables for label, table in tables[by].items()],
        finds_fall_to={
            by: _least_fall(min(_ENOUGH_PAIRS, *(table.pairs for table in tables[by].values())), alpha)
            for by in tables
        },
    )
    return [guard]


def guard_either(trials: Trials, a: Places, b: Places, compared: Paired, alpha: float) -> list[GuardResult]:
    """Of two policies with no baseline named, the verdict on whichever has more to answer for.

    With no winner, that can be both. The two directions share alpha.
    """
    both = [*guard_pairs(trials, a, b, alpha / 2), *guard_pairs(trials, b, a, alpha / 2)]

    def weight(guard: GuardResult) -> tuple[bool, ...]:
        won, is_flagged = guard.candidate == compared.winner, bool(guard.standing_as("flagged"))
        in_doubt = bool(guard.standing_as("in_doubt"))
        return won and (is_flagged or in_doubt), is_flagged, won, in_doubt

    flagged = [guard for guard in both if guard.standing_as("flagged")]
    return flagged if len(flagged) > 1 and not compared.winner else sorted(both, key=weight, reverse=True)[:1]


def _tables(
    trials: Trials, cut: Labels, baseline: Places, candidate: Places
) -> Iterator[tuple[str, PairTable]]:
    seats = 4 * cut.codes[baseline].astype(np.intp) + 2 * (trials.score[baseline] == 1)
    counts = np.bincount(seats + (trials.score[candidate] == 1), minlength=4 * len(cut.names)).reshape(-1, 4)
    for code in np.flatnonzero(counts.any(axis=1))[: MAX_SLICES + 1].tolist():
        neither, only_candidate, only_baseline, both = counts[code].tolist()
        yield cut.names[code] or "not given", PairTable(both, only_baseline, only_candidate, neither)


def _judged(by: SliceKind, label: str, table: PairTable, alpha: float) -> GuardedSlice:
    deficit = table.only_a - table.only_b
    if _is_rare(deficit, table.pairs, alpha):
        return described(by, label, table, "flagged", table.pairs)
    standing: SliceStanding = "in_doubt" if SequentialGuard.trails(deficit, table.pairs) else "not_flagged"
    return described(by, label, table, standing, None)


def _is_rare(deficit: int, pairs: int, alpha: float) -> bool:
    """At a rate of 50%, the baseline's successes and the candidate's failures are tosses of one fair coin."""
    return deficit > 0 and mcnemar_exact(pairs + deficit, pairs - deficit) / 2 <= alpha


@lru_cache
def _least_fall(pairs: int, alpha: float) -> float | None:
    limit = bisect_left(range(pairs + 1), True, key=lambda deficit: _is_rare(deficit, pairs, alpha))

    def chance_of_flag(candidate: float) -> float:
        lost, won = FROM_RATE * (1 - candidate), candidate * (1 - FROM_RATE)
        deficits = np.polynomial.polynomial.polypow([won, 1 - won - lost, lost], pairs)  # From -pairs up.
        return float(deficits[pairs + limit :].sum())

    return least_fall(chance_of_flag)
