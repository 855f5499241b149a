"""The sentences of a verdict on several cells together."""

from cellconsole.external.recorded.results import Pooled, PooledResults
from cellconsole.study.wording import voids
from cellconsole.study.wording.figures import counted_rate, p_value, span
from cellconsole.study.wording.verdicts import (
    NOT_EQUAL,
    SIMULATED,
    WINS,
    caution_once,
    halt,
    pairs_won,
    qualified_win,
    safety,
)

_DISAGREEMENT = 0.05
_NOT_DECLARED = (
    "Pooling was not declared in advance. It holds only if no session was run, or left out, because of its "
    "results or another's, and it speaks for these cells only. Each cell's own verdict stands."
)


def verdict(results: PooledResults) -> list[str]:
    sentences = [SIMULATED] if results.simulated else []
    for cell in results.cells:
        if cell.results.halted_by:
            sentences.append(f"{cell.name} halted for safety. {halt(cell.results.halted_by)}")
        if cell.results.grading and not cell.results.grading.final:
            sentences.append(f"Provisional: grades are still owed in {cell.name}.")
    pooled = [each for each in results.comparisons if isinstance(each, Pooled)]
    sentences += caution_once(
        [text for each in pooled for text in (_pooled(each, results), _agreement(each))]
    )
    if not results.comparisons:
        sentences += [
            f"Over all cells, {each.name} succeeded in {counted_rate(each)}." for each in results.policies
        ]
    if any(cell.results.acceptance for cell in results.cells):
        sentences.append("Acceptance is not pooled: a policy passes or fails in each cell.")
    if open_cells := [cell.name for cell in results.cells if not cell.results.blind]:
        sentences.append(f"Not blind to the end: {', '.join(open_cells)}.")
    return [*sentences, safety(results), *voids.counted(results), _NOT_DECLARED]


def _pooled(each: Pooled, results: PooledResults) -> str:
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
        return f"{claim}{voids.doubt(results, 'comparison', each.a, each.b)}. {basis} {NOT_EQUAL}"
    claim = f"{scope} {first} {WINS[results.endpoint]} {second} ({tally})"
    return f"{qualified_win(claim, each, results)} {basis}"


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
