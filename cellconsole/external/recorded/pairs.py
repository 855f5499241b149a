"""Which recorded trials are pairs, and the paired comparison of two policies."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cellconsole.external.readers.labels import Codes, Scores, crossed, in_order
from cellconsole.external.readers.trials import Trials
from cellconsole.external.recorded.results import Paired
from cellconsole.stats import (
    Decision,
    NoWorseDecision,
    SequentialMcNemar,
    SequentialNoWorse,
    mcnemar_exact,
    newcombe_paired,
)
from cellconsole.study.questions.no_worse.rule import described
from cellconsole.study.shapes import NoWorseResult
from cellconsole.study.tally import PairTable
from cellconsole.util.errors import InputError

Places = NDArray[np.intp]


def find_blocks(trials: Trials) -> Codes:
    """Each trial's block, numbered in the files' order. A trial with no pair has one to itself.

    A pair never spans tasks or conditions. It spans files only where each file is one policy's.
    """
    by_row = any(reading.shape in ("wide", "duels") for reading in trials.readings)
    one_each = not by_row and trials.one_policy_in_each_file
    alone = np.where(trials.pair.blank(), np.arange(1, len(trials) + 1, dtype=np.int32), 0)
    scopes = (trials.task.codes, trials.condition.codes, alone, *(() if one_each else (trials.file,)))
    blocks = in_order(crossed(trials.pair.codes, *scopes))[0]
    seats = blocks.astype(np.int64) * len(trials.policy.names) + trials.policy.codes
    order = np.argsort(seats, kind="stable")
    if len(repeats := order[1:][np.diff(seats[order]) == 0]):
        at = repeats.min()
        raise InputError(
            f"{trials.readings[trials.file[at]].file}, row {trials.row[at]}: {trials.policy[at]} "
            f"already has a trial in pair {trials.pair[at]!r}. "
            "Give --pair once for each column that tells pairs apart, or --unpaired."
        )
    return blocks


def shared(blocks: Codes, a: Places, b: Places) -> tuple[Places, Places]:
    """Of two policies' trials, those in the same blocks, in the blocks' order."""
    _, in_a, in_b = np.intersect1d(blocks[a], blocks[b], assume_unique=True, return_indices=True)
    return a[in_a], b[in_b]


def compare(trials: Trials, a: Places, b: Places, alpha: float) -> Paired:
    """The exact McNemar test decides once, on every pair."""
    names = trials.policy[a[0]], trials.policy[b[0]]
    judged = ~np.isnan(trials.score[a] + trials.score[b])
    outcomes = 2 * (trials.score[a][judged] == 1) + (trials.score[b][judged] == 1)
    neither, only_b, only_a, both = np.bincount(outcomes, minlength=4).tolist()
    lead = _lead(trials, a, b)
    wins_a, wins_b = int((lead < 0).sum()), int((lead > 0).sum())
    p = mcnemar_exact(wins_a, wins_b)
    return Paired(
        a=names[0],
        b=names[1],
        pairs=len(a),
        max_pairs=len(a),
        both=both,
        only_a=only_a,
        only_b=only_b,
        neither=neither,
        mcnemar_p=mcnemar_exact(only_a, only_b),
        difference=(only_a - only_b) / max(len(outcomes), 1),
        difference_interval=newcombe_paired(both, only_a, only_b, neither),
        wins_a=wins_a,
        wins_b=wins_b,
        wins_p=p,
        alpha=alpha,
        closed_by="winner" if p <= alpha else "budget",
        closed_at=len(a),
        wins_at_close=(wins_a, wins_b),
        winner=names[wins_b > wins_a] if p <= alpha else None,
        stopped_at=len(a) if p <= alpha else None,
    )


def replay(whole: Paired, trials: Trials, a: Places, b: Places, max_pairs: int, futility: bool) -> Paired:
    """The stop rule decides instead. The counts go on describing every pair."""
    rule = SequentialMcNemar(max_pairs, whole.alpha, futility)
    looks = round_ends(crossed(trials.task.codes[a], trials.condition.codes[a]))
    path, leads = [], _lead(trials, a, b)
    for lead, look in zip(leads[:max_pairs].tolist(), looks[:max_pairs].tolist(), strict=True):
        decision = rule.update(0, lead, look=look)
        if look or rule.pairs == max_pairs:
            path.append((rule.pairs, rule.lead, rule.boundary))
        if decision is not Decision.CONTINUE:
            break
    winner = {Decision.FIRST_BETTER: whole.a, Decision.SECOND_BETTER: whole.b}.get(rule.decision)
    closed = rule.decision is not Decision.CONTINUE
    seen = leads[: rule.pairs]
    return replace(
        whole,
        max_pairs=max_pairs,
        closed_by=("winner" if winner else "futility" if rule.futile else "budget") if closed else None,
        closed_at=rule.pairs if closed else None,
        wins_at_close=(int((seen < 0).sum()), int((seen > 0).sum())) if closed else None,
        winner=winner,
        stopped_at=rule.stopped_at,
        pairs_saved=whole.pairs - rule.pairs,
        path=path,
    )


def within_margin(
    whole: Paired, trials: Trials, a: Places, b: Places, margin: float, budget: int | None, futility: bool
) -> NoWorseResult:
    """With no budget, the rule looks once, at the last pair."""
    rule = SequentialNoWorse(budget or whole.pairs, margin, whole.alpha, futility)
    looks = round_ends(crossed(trials.task.codes[a], trials.condition.codes[a])) & (budget is not None)
    for old, new, look in zip(
        (trials.score[a] == 1).tolist(), (trials.score[b] == 1).tolist(), looks.tolist(), strict=True
    ):
        if rule.update(old, new, look=look) is not NoWorseDecision.CONTINUE:
            break
    table = PairTable(whole.both, whole.only_a, whole.only_b, whole.neither)
    return described(whole.a, whole.b, table, rule, margin, whole.alpha)


def round_ends(scenarios: Codes) -> NDArray[np.bool_]:
    """The pairs after which no scenario that has more to come is behind another."""
    codes = in_order(scenarios)[0]
    sizes = np.bincount(codes)
    nth = np.empty(len(codes), np.intp)
    nth[np.argsort(codes, kind="stable")] = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    ends: NDArray[np.bool_] = (
        np.bincount(nth).cumsum()[np.maximum.accumulate(nth)] == np.arange(len(codes)) + 1
    )
    return ends


def _lead(trials: Trials, a: Places, b: Places) -> Scores:
    merit = trials.score if trials.preferred is None else trials.preferred
    return np.sign(merit[b] - merit[a])
