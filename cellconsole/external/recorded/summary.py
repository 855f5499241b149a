"""Results from trials that were recorded elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cellconsole.external.readers.labels import Codes
from cellconsole.external.readers.trials import Trials
from cellconsole.external.recorded.guard import guard_either, guard_pairs
from cellconsole.external.recorded.pairs import Places, compare, find_blocks, replay, shared, within_margin
from cellconsole.external.recorded.results import Paired, PreferenceCounts, Ranked, RecordedResults, Unpaired
from cellconsole.external.recorded.shortlist import chosen, contests, shortlist
from cellconsole.external.recorded.slices import MAX_SLICES, breakdowns, uneven_mix
from cellconsole.external.recorded.wording import Circumstances, verdict
from cellconsole.stats import anytime_mean, fisher_exact, newcombe_unpaired, wilson
from cellconsole.study.questions.comparison.doubts import comparison_doubts
from cellconsole.study.questions.no_worse.wording import no_worse_doubts
from cellconsole.study.questions.task_guard.wording import guard_doubts
from cellconsole.study.shapes import Exploratory, NoWorseResult, PolicyResult
from cellconsole.study.slice_shapes import GuardResult
from cellconsole.util.errors import InputError

MAX_REPLAYED_PAIRS = 20_000  # In each comparison.


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The flags of the same names."""

    only: Sequence[str] = ()
    baseline: str | None = None
    unpaired: bool = False
    sequential: bool = False
    max_pairs: int | None = None
    futility: bool = True
    alpha: float = 0.05
    no_worse: float | None = None  # The margin.

    def __post_init__(self) -> None:
        if not 1e-6 <= self.alpha <= 0.5:
            raise InputError(
                f"Cannot use --alpha {self.alpha:g}. Give a chance from 0.000001 to 0.5, such as 0.05."
            )
        if (self.max_pairs or not self.futility) and not self.sequential:
            raise InputError("--max-pairs and --no-futility adjust the replay. Add --sequential.")
        if self.no_worse is not None and not 0 < self.no_worse < 0.5:
            raise InputError(
                f"Cannot use --no-worse {self.no_worse:g}. Give a margin above 0 and below 0.5, such as 0.10."
            )
        if self.no_worse and (self.baseline is None or self.unpaired):
            raise InputError(
                "--no-worse tests pairs against a baseline. Give --baseline NAME, and not --unpaired."
            )
        if (self.max_pairs or 0) > MAX_REPLAYED_PAIRS:
            raise InputError(
                f"--sequential replays at most {MAX_REPLAYED_PAIRS:,} pairs in a comparison. "
                f"Give --max-pairs {MAX_REPLAYED_PAIRS} or less."
            )


def analyse(trials: Trials, choices: Choices, share: float = 1) -> RecordedResults:
    """`share` is the part of the chosen alpha that this analysis may spend."""
    how_read = trials.how_read
    trials = chosen(trials, choices.only)
    found = len(trials.policy.names)
    trials = shortlist(trials, choices.baseline)
    names = trials.policy.names
    partial = bool(((trials.score > 0) & (trials.score < 1)).any())
    codes = trials.policy.codes
    places = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    blocks = None if choices.unpaired or len(names) < 2 else find_blocks(trials)
    results = RecordedResults(
        name=", ".join(dict.fromkeys(Path(reading.file).name for reading in trials.readings)),
        simulated=any(reading.simulated for reading in trials.readings),
        decision="complete",
        endpoint="preference" if trials.preferred is not None else "milestones" if partial else "success",
        stopping_rule="sequential" if choices.sequential else "fixed",
        alpha=choices.alpha * share,
        max_pairs=0,
        blind=False,
        policies=[_policy(trials, name, own, partial) for name, own in zip(names, places, strict=True)],
        comparisons=[],
        exploratory=Exploratory(
            breakdowns=breakdowns(trials), drift=None, running_first=None, voids_as_failures=None
        ),
        how_read=how_read,
        files=trials.readings,
        policies_found=found,
    )
    if choices.no_worse and (trials.preferred is not None or len(names) < 2):
        raise InputError("--no-worse needs the successes of two policies or more. Give such a file.")
    if trials.preferred is not None and blocks is None:
        raise InputError("A preference needs both of its policies. Leave out --unpaired, or widen --only.")
    if trials.preferred is not None and blocks is not None and len(names) > 2:
        if choices.sequential or choices.baseline:
            raise InputError("A ranking has no stop rule or baseline. Choose two policies with --only NAME.")
        if found == len(names):
            results = replace(results, ranking=_ranking(trials, blocks, results.alpha))
        else:  # A ranking of some would forget their losses to the others.
            results = replace(results, unranked=[_record(trials, own) for own in places])
    else:
        results = _compared(results, trials, places, blocks, choices)
    alone = np.ones(len(trials), np.bool_) if blocks is None else np.bincount(blocks)[blocks] == 1
    circumstances = Circumstances(
        forced_unpaired=choices.unpaired,
        lone_trials=0 if alone.all() or found > len(names) else int(trials.repeats[alone].sum()),
        uneven_mix=bool(results.unpaired) and uneven_mix(trials),
        scenarios=len(trials.task.names) > 1 or len(trials.condition.names) > 1,
        too_many_slices=max(len(trials.task.names), len(trials.condition.names)) > MAX_SLICES,
    )
    # Where no baseline is named, that the loser is worse on some task casts no doubt on anything.
    winners = {comparison.winner for comparison in results.comparisons}
    guarded = [guard for guard in results.task_guard if choices.baseline or guard.baseline not in winners]
    results = replace(
        results,
        doubts=[
            *no_worse_doubts(results, {}),
            *comparison_doubts(results, {}),
            *guard_doubts(guarded),
        ],
    )
    return results.with_verdict(verdict(results, circumstances))


def _policy(trials: Trials, name: str, own: Places, partial: bool) -> PolicyResult:
    own = own[~np.isnan(trials.score[own])]
    scores, repeats = trials.score[own], trials.repeats[own]
    successes, progress = int(repeats[scores == 1].sum()), partial and len(own) > 0
    runs = successes + int(repeats[scores < 1].sum())
    return PolicyResult(
        name=name,
        successes=successes,
        trials=runs,
        wilson=wilson(successes, runs),
        mean_progress=float(np.average(scores, weights=repeats)) if progress else None,
        progress_interval=anytime_mean(scores, repeats=repeats) if progress else None,
    )


def _compared(
    results: RecordedResults, trials: Trials, places: list[Places], blocks: Codes | None, choices: Choices
) -> RecordedResults:
    wanted = contests(trials, choices.baseline, results.policies_found)
    if choices.sequential and not wanted.pairs:
        raise InputError("--sequential needs two policies. Give a second file, or --policy COLUMN.")
    if not wanted.pairs:
        return results
    alpha = results.alpha / wanted.shares
    paired: list[Paired] = []
    unpaired: list[Unpaired] = []
    margins: list[NoWorseResult] = []
    guards: list[GuardResult] = []
    needed = np.zeros(len(places), np.intp)  # The last block that the stop rule asked of each policy.
    for first, second in wanted.pairs:
        a, b = (places[first][:0],) * 2 if blocks is None else shared(blocks, places[first], places[second])
        if blocks is None or not len(a):
            policies = results.policies[first], results.policies[second]
            if choices.sequential or choices.no_worse or trials.preferred is not None:
                raise InputError(
                    f"Nothing pairs {policies[0].name} with {policies[1].name}, and this needs pairs. "
                    "Name the column with --pair, or choose other policies with --only."
                )
            unpaired.append(_unpaired(*policies, alpha))
            continue
        each = compare(trials, a, b, alpha)
        if choices.no_worse:
            budget = (choices.max_pairs or each.pairs) if choices.sequential else None
            margins.append(within_margin(each, trials, a, b, choices.no_worse, budget, choices.futility))
        if choices.sequential:
            most = choices.max_pairs or min(each.pairs, MAX_REPLAYED_PAIRS)
            each = replay(each, trials, a, b, most, choices.futility)
            np.maximum.at(needed, [first, second], blocks[a[(each.closed_at or each.pairs) - 1]])
        paired.append(each)
        if choices.baseline is not None:
            guards += guard_pairs(trials, a, b, alpha)
        elif len(places) == 2:
            guards += guard_either(trials, a, b, each, alpha)
    saved = None
    # Nobody could have known in advance which comparisons the results would choose.
    if choices.sequential and blocks is not None and wanted.shares == len(wanted.pairs):
        saved = int(((blocks > needed[trials.policy.codes]) & (np.bincount(blocks) > 1)[blocks]).sum())
    return replace(
        results,
        decision=_decision(paired, unpaired),
        max_pairs=max((each.max_pairs for each in paired), default=0),
        comparisons=list(paired),
        no_worse=margins,
        task_guard=guards,
        unpaired=unpaired,
        trials_saved=saved,
        leader=wanted.leader,
    )


def _unpaired(a: PolicyResult, b: PolicyResult, alpha: float) -> Unpaired:
    counts = a.successes, a.trials, b.successes, b.trials
    p, difference = fisher_exact(*counts), a.successes / a.trials - b.successes / b.trials
    return Unpaired(
        a=a.name,
        b=b.name,
        fisher_p=p,
        difference=difference,
        difference_interval=newcombe_unpaired(*counts),
        alpha=alpha,
        winner=(a.name if difference > 0 else b.name) if p <= alpha else None,
    )


def _decision(paired: list[Paired], unpaired: list[Unpaired]) -> str:
    if any(each.closed_by is None for each in paired):
        return "continue"
    won = any(each.winner for each in paired) or any(each.winner for each in unpaired)
    return "difference" if won else "no_difference_shown"


def _record(trials: Trials, own: Places) -> PreferenceCounts:
    assert trials.preferred is not None
    losses, ties, wins = np.bincount((2 * trials.preferred[own]).astype(np.intp), minlength=3).tolist()
    return PreferenceCounts(name=trials.policy[own[0]], wins=wins, ties=ties, losses=losses)


def _ranking(trials: Trials, blocks: Codes, alpha: float) -> list[Ranked]:
    from cellconsole.external.recorded.ranking import rank

    assert trials.preferred is not None
    # A row's two trials are neighbours. --only may have taken one away.
    firsts = np.flatnonzero(blocks[:-1] == blocks[1:])
    a, b = trials.policy.codes[firsts], trials.policy.codes[firsts + 1]
    size = len(trials.policy.names)
    counts = np.zeros((3, size, size))
    np.add.at(counts, ((2 * trials.preferred[firsts]).astype(np.intp), a, b), 1)
    lost, tied, won = counts
    return rank(trials.policy.names, won + lost.T, tied + tied.T, alpha)
