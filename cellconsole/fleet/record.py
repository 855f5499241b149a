"""A fleet's snapshot as the record of a study, from which `cellconsole.results` builds the answer."""

from collections.abc import Iterator

from cellconsole.fleet.shared import IN_A_TRIAL, Snapshot
from cellconsole.fleet.study import SharedStudy
from cellconsole.results.acts import Act
from cellconsole.results.cell_record import CellRecord
from cellconsole.results.earlier_tries import EARLIER_FILE, parse_tries
from cellconsole.results.record import CellPart, StudyRecord
from cellconsole.session.events import FleetAct
from cellconsole.session.weights import WEIGHTS_FILE, parse_weights
from cellconsole.study.shapes import Deviation

_AFTER_UNBLINDING = ("scored_after_unblinding", "corrected_after_unblinding", "graded_after_unblinding")


def fleet_record(snapshot: Snapshot, records: dict[str, CellRecord]) -> StudyRecord:
    shared, charter = SharedStudy(snapshot), snapshot.charter
    files = charter.attachments(0)
    unfinished = (lease for lease in snapshot.counting.values() if not (lease.complete or lease.given_up))
    running = {cell: state for cell, state in snapshot.states.items() if state["state"] == "running"}
    in_a_trial = any(state.get("cause") == IN_A_TRIAL for state in running.values())
    # The robot moves only under a lease, so a cell whose leases were all finished has nothing more to tell.
    could_move = {lease.cell for lease in snapshot.leases.values() if not (lease.complete or lease.given_up)}
    took_part = {cell for act in charter.acts for cell in act.reported or ()}
    return StudyRecord(
        name=charter.name,
        running=shared,
        versions=charter.versions,
        acts=list(map(_act, charter.acts)),
        # Every cell has hashed its own copy, and found the same.
        weights=parse_weights(files[WEIGHTS_FILE]) if WEIGHTS_FILE in files else {},
        earlier_tries=parse_tries(files.get(EARLIER_FILE)),
        how_to_unblind=(
            f"{charter.name} is still blind. `cellconsole fleet status` shows what may be seen; "
            "`cellconsole fleet unblind --by NAME --reason TEXT` opens it, and is logged."
        ),
        cells=lambda: _cells(snapshot, records),
        block_order=[block.number for block in shared.study.blocks],
        deviations=[*_reruns(snapshot), *_late_reports(snapshot, records)],
        cells_left_out=sorted(took_part - snapshot.summaries.keys()),
        cells_unheard={cell: snapshot.summaries[cell].name for cell in snapshot.vanished & could_move},
        cells_finishing=in_a_trial or any(lease.cell in running for lease in unfinished),
    )


def _act(done: FleetAct) -> Act:
    return Act(
        kind=done.act,
        by=done.by,
        reason=done.reason,
        at=done.done_at,
        trials=done.trials,
        blocks=done.blocks,
        early=done.act == "unblind" and done.decision == "continue",
        kinds=done.kinds,
        fingerprints=done.fingerprints,
    )


def _cells(snapshot: Snapshot, records: dict[str, CellRecord]) -> list[CellPart]:
    summaries = snapshot.summaries
    return [
        CellPart(
            name=summaries[cell].name,
            head=summaries[cell].head,
            blind=summaries[cell].blind,
            blocks=frozenset(number for number, lease in snapshot.counting.items() if lease.cell == cell),
            record=records[cell],
        )
        for cell in sorted(records, key=lambda cell: (summaries[cell].name, cell))
    ]


def _reruns(snapshot: Snapshot) -> Iterator[Deviation]:
    for _, lease in sorted(snapshot.leases.items()):
        if lease.run and (later := snapshot.counting[lease.block]) is not lease:
            first, second = (snapshot.summaries[held.cell].name for held in (lease, later))
            yield Deviation(
                "rerun", f"Block {lease.block} was begun by {first}, and the later run by {second} counts."
            )


def _late_reports(snapshot: Snapshot, records: dict[str, CellRecord]) -> Iterator[Deviation]:
    """Scores that reached the database after the unblinding, from a cell that has not yet heard of it."""
    reported = next((act.reported for act in snapshot.charter.done("unblind")), None)
    for cell, record in sorted(records.items()) if reported is not None else ():
        knows = any(deviation.kind in _AFTER_UNBLINDING for deviation in record.deviations)
        last = snapshot.summaries[cell].last_score_event or 0
        if last > (reported or {}).get(cell, 0) and not knows:
            text = f"{snapshot.summaries[cell].name}: scores reached the study after unblinding."
            yield Deviation("scored_after_unblinding", text, last)
