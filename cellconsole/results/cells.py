"""Adding up the parts of a study's cells, and asking whether the cells agree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from cellconsole.results.acts import act_deviations
from cellconsole.results.answer import CellFigures, Disagreement
from cellconsole.results.exploratory import Cut, pairs_won
from cellconsole.results.record import CellPart, StudyRecord
from cellconsole.stats import fisher_exact
from cellconsole.study.outcomes import Block
from cellconsole.study.shapes import BlindCheck, Deviation, rate
from cellconsole.study.study import Study
from cellconsole.study.tally import Tally


def cell_figures(cell: CellPart, study: Study) -> CellFigures:
    blocks = _own(cell, study)
    tallies = (
        Tally.of(block.trials[policy] for block in blocks if policy in block.trials)
        for policy in study.policies
    )
    rates = [
        rate(name, tally.successes, tally.trials) for name, tally in zip(study.names, tallies, strict=True)
    ]
    return CellFigures(
        name=cell.name, blocks=len(blocks), policies=rates, grading=cell.record.grading, head=cell.head
    )


def _own(cell: CellPart, study: Study) -> list[Block]:
    return [block for block in study.counted if block.number in cell.blocks]


def disagreements(cells: Sequence[CellPart], study: Study) -> Iterator[Disagreement]:
    """For every two policies, the test of whether the cells disagree on which succeeds more."""
    parts = [blocks for cell in cells if (blocks := _own(cell, study))]
    for a, b in combinations(study.policies, 2) if len(parts) > 1 else ():
        p = disagreement([(pairs_won(blocks, a, b), pairs_won(blocks, b, a)) for blocks in parts])
        yield Disagreement(a=study.names[a], b=study.names[b], p=p)


def disagreement(wins: list[tuple[int, int]]) -> float:
    """The p-value that the cells disagree.

    It is Fisher's test of each cell's wins against the others', with Bonferroni's correction.
    """
    wins_a, wins_b = map(sum, zip(*wins, strict=True))
    least = min(fisher_exact(a, a + b, wins_a - a, wins_a + wins_b - a - b) for a, b in wins)
    return least if len(wins) == 2 else min(least * len(wins), 1.0)


def attempts(cells: Sequence[CellPart], study: Study) -> dict[str, int]:
    """What became of every attempt, over all cells.

    A block that a cell completed may not count, if another cell ran it again or the rules have not reached
    it.
    """
    accounts = sum((Counter(cell.record.attempts) for cell in cells), Counter())
    counted = sum(len(block.trials) for block in study.counted)
    kept = sum(len(block.trials) for block in study.blocks if block.number in study.owners)
    accounts["for_one_question"] = kept
    accounts["replaced_or_not_yet_reached"] = accounts["counted"] - counted - kept
    return {"total": 0, **+accounts, "counted": counted}


def all_deviations(record: StudyRecord, cells: Sequence[CellPart]) -> list[Deviation]:
    found = [*act_deviations(record.acts), *record.deviations]
    if len(cells) == 1:
        return sorted([*found, *cells[0].record.deviations], key=lambda deviation: deviation.event or 0)
    # Every open console logs the same withdrawn stop, so only one cell's are listed.
    withdrawn = ([seen for seen in cell.record.deviations if seen.kind == "stop_withdrawn"] for cell in cells)
    most: list[Deviation] = max(withdrawn, key=len, default=[])
    found += most
    for cell in cells:
        own = (deviation for deviation in cell.record.deviations if deviation.kind != "stop_withdrawn")
        found += (replace(deviation, text=f"{cell.name}: {deviation.text}") for deviation in own)
    return found


def blind_check(cells: Sequence[CellPart]) -> BlindCheck:
    """How often the operator guessed the baseline.

    Tied pairs are also counted separately, since in the others the outcome itself hints at the policy.
    """
    asked = [guess for cell in cells for guess in cell.record.guesses]
    made = [right for right, _ in asked if right is not None]
    tied = [right for right, is_tied in asked if is_tied and right is not None]
    return BlindCheck(
        all_pairs=rate("all pairs", sum(made), len(made)),
        tied_pairs=rate("tied pairs", sum(tied), len(tied)),
        declined=len(asked) - len(made),
    )


def cuts(cells: Sequence[CellPart]) -> list[Cut]:
    """The breakdowns by cell, shift and operator."""
    ran = {number: cell for cell in cells for number in cell.blocks}

    def shift(block: Block) -> str:
        cell = ran[block.number]
        number = cell.record.crews.get(block.number, (0, None))[0]
        return f"{cell.name}, shift {number}" if len(cells) > 1 and number else f"shift {number}"

    def operator(block: Block) -> str:
        return ran[block.number].record.crews.get(block.number, (0, None))[1] or "not signed in"

    return [("cell", lambda block: ran[block.number].name), ("shift", shift), ("operator", operator)]
