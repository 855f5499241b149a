"""The sentences of a verdict on several cells together."""

from collections.abc import Iterator

from cellconsole.external.recorded.results import Pooled, PooledResults
from cellconsole.study.questions.comparison.wording import (
    NOT_EQUAL,
    caveat_once,
    pairs_won,
    qualified_win,
    wins_more,
)
from cellconsole.study.questions.no_worse.wording import qualified_pass
from cellconsole.study.shapes import NoWorseResult
from cellconsole.study.wording import voids
from cellconsole.study.wording.figures import counted_rate, p_value, span
from cellconsole.study.wording.verdicts import SIMULATED, halted, safety
from cellconsole.util.document import Claim, Paragraph, Statement, paragraphs, weighed

_DISAGREEMENT = 0.05
_NOT_DECLARED = (
    "Pooling was not declared in advance. It holds only if no session was run, or left out, because of its "
    "results or another's, and it speaks for these cells only. Each cell's own verdict stands."
)


def verdict(results: PooledResults) -> Iterator[Statement]:
    yield from paragraphs([SIMULATED] if results.simulated else [])
    for cell in results.cells:
        if cell.results.halted_by:
            yield Claim(f"{cell.name}: {halted(cell.results.halted_by)}")
        if cell.results.grading and not cell.results.grading.final:
            yield Claim(f"Provisional: grades are still owed in {cell.name}.")
    yield from (_no_worse(test, results) for test in results.no_worse)
    pooled = [comparison for comparison in results.comparisons if isinstance(comparison, Pooled)]
    yield from caveat_once(
        [said for found in pooled for said in (_pooled(found, results), Paragraph(_agreement(found)))]
    )
    if not (results.comparisons or results.no_worse):
        yield from (
            Claim(f"Over all cells, {policy.name} succeeded in {counted_rate(policy)}.")
            for policy in results.policies
        )
    if any(cell.results.acceptance for cell in results.cells):
        yield Paragraph("Acceptance is not pooled: a policy passes or fails in each cell.")
    if open_cells := [cell.name for cell in results.cells if not cell.results.blind]:
        yield Paragraph(f"Not blind to the end: {', '.join(open_cells)}.")
    yield from paragraphs([safety(results), *voids.counted(results), _NOT_DECLARED])


def _no_worse(test: NoWorseResult, results: PooledResults) -> Claim:
    basis = (
        f"Pooled over {len(results.cells)} cells, "
        f"it succeeded in {counted_rate(test.candidate_rate)}, and the "
        f"baseline in {counted_rate(test.baseline_rate)}. Each cell could stop early, "
        "so an anytime-valid interval decided."
    )
    if test.shown:
        return qualified_pass(test, results, basis)
    finding = (
        "Pooled, "
        f"{test.candidate} was not shown to be within {test.margin * 100:g} points of {test.baseline}."
    )
    return Claim(finding, basis, "That does not show that it is worse.")


def _pooled(each: Pooled, results: PooledResults) -> Claim:
    scope = f"Pooled over {len(results.cells)} cells, with every pair inside one cell,"
    a_first = each.winner != each.b
    (first, won), (second, lost) = [(each.a, each.wins_a), (each.b, each.wins_b)][:: 1 if a_first else -1]
    tally = pairs_won(won, lost, each.pairs)
    if each.win_share is None:
        basis = (
            f"The exact McNemar test decided ({p_value(each.wins_p, each.alpha)}, alpha {each.alpha:.3g})."
        )
    else:
        low, high = each.win_share
        share = span((low, high) if a_first else (1 - high, 1 - low))
        basis = (
            f"Each cell could stop early, so an anytime-valid {(1 - each.alpha) * 100:.4g}% interval "
            f"decided: {first} wins {share} of the pairs that are not tied."
        )
    if each.winner is None:
        claim = f"{scope} no difference was shown between {first} and {second} ({tally})"
        voided = voids.doubt_on(results, "comparison", each.a, each.b)
        return weighed(claim, voided.objections, voided.grounds, basis, caveat=NOT_EQUAL)
    claim = f"{scope} {first} {wins_more(results.endpoint)} {second} ({tally})"
    return qualified_win(claim, each, results, basis)


def _agreement(each: Pooled) -> str:
    tallies = "; ".join(f"{cell} {wins_a} to {wins_b}" for cell, wins_a, wins_b, _ in each.by_cell)
    facts = (
        f"Pairs won by {each.a} and by {each.b}: {tallies} (between cells, {p_value(each.disagreement_p)})."
    )
    leads = [wins_a - wins_b for _, wins_a, wins_b, _ in each.by_cell]
    winners = {winner for *_, winner in each.by_cell}
    if {each.a, each.b} <= winners or each.disagreement_p <= _DISAGREEMENT:
        return f"The cells disagree, so do not carry the pooled result over to any one of them. {facts}"
    if min(leads) < 0 < max(leads):
        return f"Different policies lead in different cells, which could be chance. {facts}"
    if len(winners) > 1:
        return f"Only some cells named a winner, which could be chance. {facts}"
    return f"No disagreement between the cells was shown. {facts}"
