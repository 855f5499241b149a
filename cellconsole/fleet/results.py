"""The verdict on a fleet's study, with each cell's own figures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import combinations

from cellconsole.external.pooling import disagreement
from cellconsole.fleet.shared import CellRecord, Snapshot
from cellconsole.fleet.study import SharedStudy
from cellconsole.results import unblinded
from cellconsole.results.amendments import false_winner_bound, records_of
from cellconsole.results.exploratory import explore, pairs_won
from cellconsole.results.summary import summarise
from cellconsole.results.verdict import verdict
from cellconsole.session.events import Amended
from cellconsole.session.records import Amendment
from cellconsole.session.weights import WEIGHTS_FILE, parse_weights
from cellconsole.study.outcomes import Block
from cellconsole.study.shapes import Deviation, Grading, Rate, Results, rate
from cellconsole.study.tally import Tally
from cellconsole.study.wording import figures, grading
from cellconsole.util.errors import StillBlindError
from cellconsole.util.text import count


@dataclass(frozen=True, kw_only=True)
class CellFigures:
    name: str
    blocks: int
    policies: list[Rate]
    grading: Grading | None
    head: str


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    """Whether the cells split the pairs of two policies alike."""

    a: str
    b: str
    p: float


@dataclass(frozen=True, kw_only=True)
class FleetResults(Results):
    """`head` is the SHA-256 of the cells' heads, sorted and joined. Each is its log's `work_head`."""

    cells: list[CellFigures] = field(default_factory=list)
    disagreements: list[Disagreement] = field(default_factory=list)


def is_open(snapshot: Snapshot) -> bool:
    charter = snapshot.charter
    return bool(charter.done("unblind")) or charter.versions[0].plan.protocol.display == "open"


def fleet_results(shared: SharedStudy, records: dict[str, CellRecord]) -> FleetResults:
    snapshot, study, seen = shared.snapshot, shared.study, shared.overview()
    if not is_open(snapshot):
        raise StillBlindError(
            f"{snapshot.charter.name} is still blind. `cellconsole fleet status` shows what may be seen; "
            "`cellconsole fleet unblind --by NAME --reason TEXT` opens it, and is logged."
        )
    cells = sorted(records, key=lambda cell: (snapshot.summaries[cell].name, cell))
    names, ordered = (
        {cell: snapshot.summaries[cell].name for cell in cells},
        [records[cell] for cell in cells],
    )
    harsh = study.again(block.with_voids_as_failures() for block in study.blocks)
    found = unblinded.with_interventions(
        summarise(study, harsh, shared.version.plan),
        [sum((each.by_policy[policy] for each in ordered), Counter()) for policy in study.policies],
        sum((each.other_interventions for each in ordered), Counter()),
    )
    by_cell = ("cell", lambda block: names[snapshot.counting[block.number].cell])
    found = replace(
        _with_weights(found, snapshot),
        simulated=seen.simulated,
        decision=shared.decision,
        halted_by=shared.halted_by,
        blind=all(each.blind for each in snapshot.summaries.values()),
        safety_sampled=seen.sampled,
        operator_ended=sum(each.operator_ended for each in ordered),
        amendments=records_of(snapshot.charter.versions, list(_amendments(snapshot)), named=True),
        false_winner_bound=false_winner_bound(shared.version),
        attempts=_attempts(shared, ordered),
        exploratory=explore(study, harsh, [block.number for block in study.blocks], [by_cell]),
        deviations=[
            *_deviations(snapshot),
            *(
                replace(each, text=f"{names[cell]}: {each.text}")
                for cell in cells
                for each in records[cell].deviations
            ),
        ],
        head=seen.head,
    )
    whole = FleetResults(
        **{each.name: getattr(found, each.name) for each in fields(found)},
        cells=[_figures(shared, cell, records[cell]) for cell in cells],
        disagreements=list(_disagreements(shared, cells)),
    )
    return replace(whole, verdict=[*verdict(found, study), *_sentences(whole)])


def _with_weights(results: Results, snapshot: Snapshot) -> Results:
    """Every cell has hashed its own copy, and found the same."""
    charter = snapshot.charter
    hashed = parse_weights(charter.file(WEIGHTS_FILE)) if WEIGHTS_FILE in charter.files else {}
    return replace(results, policies=unblinded.with_weights(results.policies, hashed))


def _own(shared: SharedStudy, cell: str) -> list[Block]:
    return [block for block in shared.study.counted if shared.snapshot.counting[block.number].cell == cell]


def _figures(shared: SharedStudy, cell: str, record: CellRecord) -> CellFigures:
    blocks, summary = _own(shared, cell), shared.snapshot.summaries[cell]
    tallies = (
        Tally.of(b.trials[policy] for b in blocks if policy in b.trials) for policy in shared.study.policies
    )
    rates = [rate(name, t.successes, t.trials) for name, t in zip(shared.study.names, tallies, strict=True)]
    return CellFigures(
        name=summary.name, blocks=len(blocks), policies=rates, grading=record.grading, head=summary.head
    )


def _disagreements(shared: SharedStudy, cells: list[str]) -> Iterator[Disagreement]:
    """On success, for every two policies."""
    parts, names = [blocks for cell in cells if (blocks := _own(shared, cell))], shared.study.names
    for a, b in combinations(shared.study.policies, 2) if len(parts) > 1 else ():
        p = disagreement([(pairs_won(blocks, a, b), pairs_won(blocks, b, a)) for blocks in parts])
        yield Disagreement(a=names[a], b=names[b], p=p)


def _sentences(results: FleetResults) -> Iterator[str]:
    yield f"{count(len(results.cells), 'cell')} shared the study, under one stop rule."
    for each in results.disagreements:
        finding = "disagree" if each.p <= 0.05 else "were not shown to disagree"
        yield f"The cells {finding} on {each.a} against {each.b} ({figures.p_value(each.p)})."
    for cell in results.cells:
        if cell.grading:
            yield from (
                f"{cell.name}: {each}"
                for each in (grading.standing(cell.grading), *grading.caveats(cell.grading))
            )


def _attempts(shared: SharedStudy, records: list[CellRecord]) -> dict[str, int]:
    """A cell counts its own complete blocks.

    The study may count another cell's run, or not have come to it.
    """
    accounts = sum((Counter(each.attempts) for each in records), Counter())
    counted = sum(len(block.trials) for block in shared.study.counted)
    accounts["replaced_or_not_yet_reached"] = accounts["counted"] - counted
    return {"total": 0, **+accounts, "counted": counted}


def _amendments(snapshot: Snapshot) -> Iterator[Amendment]:
    acts = snapshot.charter.acts
    for at, act in ((at, act) for at, act in enumerate(acts) if act.act == "amend"):
        event = Amended(at=act.done_at, by=act.by, reason=act.reason, frozen={}, reach=False)
        yield Amendment(
            event, act.trials, act.blocks, act.decision, any(a.act == "unblind" for a in acts[:at])
        )


def _deviations(snapshot: Snapshot) -> Iterator[Deviation]:
    for act in snapshot.charter.acts:
        who = f"by {act.by} ({act.reason})"
        if act.act == "amend":
            yield Deviation("amendment", f"The protocol was amended {who}.")
        elif act.act == "close":
            yield Deviation("closed", f"The study was closed {who}.")
        elif act.decision == "continue":
            yield Deviation("early_unblinding", f"Unblinded before the end {who}, after trial {act.trials}.")
    for key in sorted(snapshot.leases):
        lease = snapshot.leases[key]
        if lease.run and (later := snapshot.counting[lease.block]) is not lease:
            first, second = (snapshot.summaries[each.cell].name for each in (lease, later))
            yield Deviation(
                "rerun", f"Block {lease.block} was begun by {first}, and the later run by {second} counts."
            )
