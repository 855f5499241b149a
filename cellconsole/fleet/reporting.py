"""Building a cell's report from its session, and copying the study's acts back into its log."""

from collections.abc import Sequence
from dataclasses import replace

from cellconsole.fleet.copies import CellLog
from cellconsole.fleet.shared import CellReport, CellSummary, Charter, Lease, Snapshot, encoded
from cellconsole.results.acts import events_of
from cellconsole.results.cell_record import CellRecord, cell_record
from cellconsole.results.deviations import last_score_event, was_blind
from cellconsole.session import events as ev
from cellconsole.session.frozen import frozen_path
from cellconsole.session.records import Run
from cellconsole.session.store import Session
from cellconsole.study.changes import changes
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import CheckError, InputError


def membership(session: Session) -> ev.JoinedFleet:
    if session.state.fleet is None:
        raise InputError(f"{session.folder.path} is a study of its own, and no cell of a fleet.")
    return session.state.fleet


def cell_report(session: Session) -> CellReport:
    state, live, record = session.state, LiveStudy(session), cell_record(session)
    cell, seen, log = session.started.session, live.overview(), CellLog.of(session)
    summary = CellSummary(
        name=membership(session).cell,
        events=session.log.length,
        recoveries=len(state.recoveries),
        head=session.log.work_head,
        simulated=state.simulated,
        blind=was_blind(session.protocol, state),
        sampled=seen.sampled,
        voids=state.totals.voids,
        interventions=+state.totals.interventions,
        between_episodes=+state.totals.between_episodes,
        grades_owed=sum(record.grading.overall.owed.values()) if record.grading else 0,
        seconds_per_trial=seen.seconds_per_trial,
        last_score_event=last_score_event(state),
        opened=log.openings[-1] if log.openings else None,
        place=log.place,
    )
    runs = {run.opened.lease or 0: run for last in state.runs.values() for run in last.with_earlier}
    leases = [
        Lease(
            cell=cell,
            number=number,
            block=run.opened.block,
            run=live.block_of(_alone(run)) if has_begun(run) else None,
            complete=run.complete,
            given_up=run.abandoned,
        )
        for number, run in runs.items()
    ]
    return CellReport(
        study=membership(session).study_id, cell=cell, summary=summary, record=record, leases=leases, log=log
    )


def has_begun(run: Run) -> bool:
    """Whether the robot has moved for this block under its present lease."""
    same_lease = (each for each in run.with_earlier if each.opened.lease == run.opened.lease)
    return any(attempt.moved for each in same_lease for attempt in each.attempts)


def _alone(run: Run) -> Run:
    """The run without those of earlier leases, which are reported separately."""
    earlier = run.earlier if run.earlier and run.earlier.opened.lease == run.opened.lease else None
    return replace(run, earlier=earlier and _alone(earlier))


def adopt(session: Session, charter: Charter) -> None:
    """Copy the study's amendments and other acts into this cell's log, if it lacks any. Safe to repeat."""
    state = session.state
    if membership(session).study_id != charter.id:
        raise InputError(f"{session.folder.path} belongs to another study than this {charter.name}.")
    if len(state.fleet_acts) >= len(charter.acts):
        return
    with session.log.locked():
        for act in charter.acts[len(state.fleet_acts) :]:
            version = sum(each.act == "amend" for each in state.fleet_acts) + 1
            if act.act == "amend" and len(session.versions) <= version:
                plan = charter.plan(version)
                reach = any(each.kind == "reach" for each in changes(charter.versions[version - 1], plan))
                session.amend(plan, charter.attachments(version), act.by, act.reason, reach=reach)
            session.record(act, *events_of(act.act, act.by, act.reason, act.kinds, act.fingerprints))


def charter_of(sessions: Sequence[Session]) -> Charter:
    """Rebuild the study's charter from the cell whose log has the most acts."""
    if len({membership(each).study_id for each in sessions}) > 1:
        raise InputError("These folders are cells of different studies. Name those of one.")
    if len({each.started.session for each in sessions}) < len(sessions):
        raise InputError("Two of these folders are copies of one cell. Name each cell once.")
    best = max(sessions, key=lambda each: len(each.state.fleet_acts))
    acts = [replace(act, n=0, at=act.done_at) for act in best.state.fleet_acts]
    for each in sessions:
        if [act.done_at for act in each.state.fleet_acts] != [a.done_at for a in acts][
            : len(each.state.fleet_acts)
        ]:
            raise CheckError(f"{each.folder.path} and {best.folder.path} have taken up different amendments.")
    names = (name for name in best.state.frozen if "/" not in name)
    frozen = {name: frozen_path(best.folder, best.state, name).read_bytes() for name in names}
    joined = membership(best)
    return Charter(
        name=joined.study,
        id=joined.study_id,
        lease_seconds=joined.lease_seconds,
        rule_version=best.started.rule_version,
        software=best.started.software,
        files=encoded(frozen),
        acts=tuple(acts),
    )


def replayed(sessions: Sequence[Session]) -> tuple[Snapshot, dict[str, CellRecord]]:
    """The study from its cells' folders alone."""
    reports = list(map(cell_report, sessions))
    snapshot = Snapshot(
        charter=charter_of(sessions),
        leases={lease.key: lease for each in reports for lease in each.leases},
        summaries={each.cell: each.summary for each in reports},
    )
    return snapshot, {each.cell: each.record for each in reports}
