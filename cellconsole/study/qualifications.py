"""What casts doubt on a verdict that its rule did give: voids, and pairs run after the rule had stopped.

A void's policy follows from the hidden order, so only named results hold any of this.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from cellconsole.results.shapes import BEYOND_CHANCE, Comparison, Qualification, Results
from cellconsole.spec.protocol import CANDIDATE
from cellconsole.stats import fisher_exact, wilson
from cellconsole.study.outcomes import Block
from cellconsole.study.study import Study


def qualifications(results: Results, study: Study, blocks: list[Block]) -> list[Qualification]:
    harsh = results.exploratory.voids_as_failures if results.exploratory else None
    found: list[Qualification] = []
    for at, each in enumerate(results.comparisons):
        found += of_comparison(each, harsh.winners[at][2] if harsh else each.winner)
    return [*found, *_of_acceptance(results), *_of_screen(results, study), *_of_canary(results, blocks)]


def of_comparison(each: Comparison, harsh_winner: str | None) -> Iterator[Qualification]:
    """`harsh_winner` is the one that the same rule names with voids counted as failures."""
    voids = [each.voids.count_a, each.voids.count_b] if each.voids else [0, 0]
    lopsided = Qualification(
        question="comparison", reason="lopsided_voids", policies=[each.a, each.b], voids=voids
    )
    if each.voids and each.voids.p <= BEYOND_CHANCE:
        yield replace(lopsided, p=each.voids.p)
    if harsh_winner != each.winner:
        yield replace(lopsided, reason="voids_change_verdict", winner=harsh_winner)
    if each.later_pairs:
        yield replace(lopsided, reason=each.later_pairs)


def _of_acceptance(results: Results) -> Iterator[Qualification]:
    for line in results.acceptance:
        if line.standing == "conditional":
            yield Qualification(
                question="acceptance",
                reason="voids_change_verdict",
                policies=[line.policy],
                scenario=line.scenario,
                voids=[line.voids],
            )


def _of_screen(results: Results, study: Study) -> Iterator[Qualification]:
    """As in acceptance, each void is one more trial that failed."""
    if (screen := study.protocol.screen) is None:
        return
    for each in results.policies:
        best = wilson(each.successes, each.trials + each.voids, screen.confidence).high
        if each.screen == "not_rejected" and best < screen.floor:
            yield Qualification(
                question="screen", reason="voids_change_verdict", policies=[each.name], voids=[each.voids]
            )


def _of_canary(results: Results, blocks: list[Block]) -> Iterator[Qualification]:
    """A rollback for a declared safety event rests on no score, so voids do not bear on it."""
    canary = results.canary
    if canary is None or canary.rollback not in (None, "rule"):
        return
    voids: Counter[bool] = Counter()
    spoiled: Counter[bool] = Counter()
    for block in blocks:
        if block.everyone_present:
            ((policy, trial),) = block.trials.items()
            voids[policy == CANDIDATE] += trial.voids
            spoiled[policy == CANDIDATE] += trial.voids > 0
    old, new = canary.incumbent, canary.candidate
    lopsided = Qualification(
        question="canary",
        reason="lopsided_voids",
        policies=[old.name, new.name],
        voids=[voids[False], voids[True]],
    )
    if (p := fisher_exact(spoiled[False], old.trials, spoiled[True], new.trials)) <= BEYOND_CHANCE:
        yield replace(lopsided, p=p)
    if canary.fires_with_voids != (canary.rollback == "rule"):
        yield replace(lopsided, reason="voids_change_verdict")
