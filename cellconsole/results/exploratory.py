"""Views of the results that were not declared in advance. They suggest; they decide nothing."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from cellconsole.results.weak_spots import weak_spots
from cellconsole.stats import fisher_exact, mcnemar_exact
from cellconsole.study.outcomes import Block
from cellconsole.study.shapes import (
    Breakdown,
    Contrast,
    Exploratory,
    Rate,
    Results,
    Slice,
    VoidsAsFailures,
    rate,
)
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally

_PARTS_IN_TIME = 4
_UNEVEN = 0.1  # The share of a quarter's blocks that would have to move to another scenario.
Cut = tuple[str, Callable[[Block], str]]  # A breakdown's name, and each block's slice in it.


def explore(
    study: Study, with_voids_as_failures: Results | None, order: Sequence[int], more: Sequence[Cut]
) -> Exploratory:
    """Build the exploratory views. `order` has the blocks' numbers, earliest first.

    `with_voids_as_failures` is None if there were no voids. `more` are further ways to break the results
    down.
    """
    scenarios, by_number = study.schedule.scenarios, study.counted
    in_time = {number: place for place, number in enumerate(order)}
    blocks = sorted(by_number, key=lambda block: in_time[block.number])
    in_time = {block.number: place for place, block in enumerate(blocks)}

    def axis(name: str) -> Callable[[Block], str]:
        return lambda block: str(scenarios[block.scenario].condition.get(name, "not given"))

    def quarter(block: Block) -> str:
        return f"quarter {in_time[block.number] * _PARTS_IN_TIME // len(blocks) + 1}"

    axes = dict.fromkeys(name for condition in study.protocol.conditions for name in condition)
    cuts: list[Cut] = [
        ("task", lambda block: scenarios[block.scenario].task.name),
        *(("condition" if name == "name" else name, axis(name)) for name in axes),
        *([("time", quarter)] if len(blocks) >= 2 * _PARTS_IN_TIME else []),
        *more,
    ]
    breakdowns = [_breakdown(study, blocks, by, label) for by, label in cuts]
    uneven = quarters_differ([block.scenario for block in blocks])
    return Exploratory(
        breakdowns=[
            replace(cut, mixes_differ=uneven and cut.by == "time")
            for cut in breakdowns
            if len(cut.slices) > 1
        ],
        drift=_drift(blocks),
        running_first=_running_first(blocks),
        voids_as_failures=_voids_as_failures(with_voids_as_failures) if with_voids_as_failures else None,
        weak_spots=weak_spots(study),
    )


def quarters_differ(scenarios: Sequence[int]) -> bool:
    """Whether the quarters of a session ran such different scenarios that comparing them misleads.

    It is given each block's scenario, earliest first.
    """
    overall, quarters = Counter(scenarios), [Counter[int]() for _ in range(_PARTS_IN_TIME)]
    for place, scenario in enumerate(scenarios):
        quarters[place * _PARTS_IN_TIME // len(scenarios)][scenario] += 1
    for own in filter(None, quarters):
        size = own.total()
        if sum(max(own[at] / size - overall[at] / len(scenarios), 0) for at in own) > _UNEVEN:
            return True
    return False


def _breakdown(study: Study, blocks: Sequence[Block], by: str, label: Callable[[Block], str]) -> Breakdown:
    groups: dict[str, list[Block]] = {}
    for block in blocks:
        groups.setdefault(label(block), []).append(block)
    names = [policy.name for policy in study.protocol.policies]
    overall = {pair: _lead(blocks, *pair) for pair in combinations(study.policies, 2)}
    slices = []
    for name, group in groups.items():
        tallies = [
            Tally.of(b.trials[policy] for b in group if policy in b.trials) for policy in study.policies
        ]
        turned = [
            (a, b) if lead > 0 else (b, a)
            for (a, b), lead in overall.items()
            if lead * _lead(group, a, b) < 0
        ]
        slices.append(
            Slice(
                label=name,
                policies=[rate(n, t.successes, t.trials) for n, t in zip(names, tallies, strict=True)],
                reversed=[(names[ahead], names[behind]) for ahead, behind in turned],
                reversed_pairs=[(pairs_won(group, a, b), pairs_won(group, b, a)) for a, b in turned],
            )
        )
    return Breakdown(by=by, slices=slices)


def pairs_won(blocks: Sequence[Block], a: int, b: int) -> int:
    shared = (block.trials for block in blocks if a in block.trials and b in block.trials)
    return sum(trials[a].success > trials[b].success for trials in shared)


def _lead(blocks: Sequence[Block], a: int, b: int) -> int:
    return pairs_won(blocks, a, b) - pairs_won(blocks, b, a)


def _pooled(name: str, outcomes: Sequence[bool]) -> Rate:
    return rate(name, sum(outcomes), len(outcomes))


def _drift(blocks: Sequence[Block]) -> Contrast | None:
    """Each scenario's earlier half against its later half, for the policies that ran throughout.

    Otherwise a hard scenario or a weak policy that left would look like a cell that improved.
    """
    if not blocks:
        return None
    stayed = set.intersection(*(set(block.trials) for block in blocks))
    by_scenario: dict[int, list[Block]] = {}
    for block in blocks:
        by_scenario.setdefault(block.scenario, []).append(block)
    early: list[bool] = []
    late: list[bool] = []
    for group in by_scenario.values():
        half = len(group) // 2
        early += [block.trials[policy].success for block in group[:half] for policy in stayed]
        late += [block.trials[policy].success for block in group[len(group) - half :] for policy in stayed]
    if not early:
        return None
    p = fisher_exact(sum(early), len(early), sum(late), len(late))
    return Contrast(first=_pooled("earlier half", early), second=_pooled("later half", late), p=p)


def _running_first(blocks: Sequence[Block]) -> Contrast | None:
    """Whether running first in a block helps. The order is random, so first against last is an exact test."""
    in_order = [sorted(block.trials.values(), key=lambda trial: trial.position) for block in blocks]
    ends = [(trials[0].success, trials[-1].success) for trials in in_order if len(trials) > 1]
    if not ends:
        return None
    return Contrast(
        first=_pooled("first in a block", [first for first, _ in ends]),
        second=_pooled("last in a block", [last for _, last in ends]),
        p=mcnemar_exact(sum(first > last for first, last in ends), sum(last > first for first, last in ends)),
    )


def _voids_as_failures(results: Results) -> VoidsAsFailures:
    return VoidsAsFailures(
        policies=[rate(policy.name, policy.successes, policy.trials) for policy in results.policies],
        winners=[(found.a, found.b, found.winner) for found in results.comparisons],
        wins=[(found.wins_a, found.wins_b) for found in results.comparisons],
    )
