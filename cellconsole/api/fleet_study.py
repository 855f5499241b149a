"""`FleetStudy`: the API's handle on a study that several cells run."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from cellconsole.api import fleet
from cellconsole.api.arguments import AnyPath
from cellconsole.api.study import ActRequest, OpenStudy, WrittenArchive
from cellconsole.archive.fleet_export import write_fleet_archive
from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.fleet import verify_fleet
from cellconsole.fleet.database import DatabaseError
from cellconsole.fleet.record import fleet_record
from cellconsole.fleet.reporting import adopt, membership, replayed
from cellconsole.fleet.shared import Charter, Snapshot, encoded
from cellconsole.fleet.store import StudyStore, open_store
from cellconsole.fleet.study import SharedStudy
from cellconsole.pages.report.content import Report, study_report
from cellconsole.results.gate import GateResult
from cellconsole.results.record import StudyRecord
from cellconsole.results.trials import trial_rows
from cellconsole.session.events import FleetAct
from cellconsole.session.folder import Folder, find_session, given_path
from cellconsole.session.log import utc_now
from cellconsole.session.status import WHOLE_FLEET, Status
from cellconsole.session.store import Session
from cellconsole.session.versions import versioned
from cellconsole.session.weights import Progress
from cellconsole.spec.plan import PROTOCOL_FILE, Plan, load_plan, without_passwords
from cellconsole.util.errors import CheckError, InputError


class FleetStudy(OpenStudy):
    """A study in a fleet's database.

    Given its cells' folders, it verifies them before it gives any result.
    """

    def __init__(self, db: str, study: str | None = None, cells: Sequence[AnyPath] = ()) -> None:
        self._url, self._name = db, study
        self._folders = [find_session(given_path(cell)) for cell in cells]
        self._store: StudyStore | None = None

    def status(self) -> Status:
        """The masked status, and each cell's state. It reads only the tables that a watcher may read."""
        with self._connected() as store:
            standing = store.standing()
        running = any(cell["state"] not in ("closed", "silent") for cell in standing.get("cells", ()))
        return Status(
            **standing,
            console="running" if running else "closed",
            heartbeat=time.time(),
            blind=standing["results"]["display"] != "open",
            phase=WHOLE_FLEET,
            ticket=None,
            alert=None,
            devices=[],
        )

    def gate(
        self, candidate: str | None = None, *, allow_simulated: bool = False, unblind_by: str | None = None
    ) -> GateResult:
        """Whether the candidate may ship. `unblind_by` opens a finished study that owes no grades."""
        try:
            return super().gate(candidate, allow_simulated=allow_simulated, unblind_by=unblind_by)
        except DatabaseError as error:  # That is no verdict on the candidate.
            name, candidate = self._name or "the study", candidate or "the candidate"
            return GateResult(name=name, candidate=candidate, result="no_answer", reasons=[str(error)])

    def verify(self) -> Findings:
        """Check every cell's folder, and the database against them."""
        with self._connected() as store:
            return verify_fleet(store.read()[0], store.heads(), self._cells())

    def trials(self) -> list[dict[str, Any]]:
        """One dict for each attempt of each cell that was given. While blind, it has no `policy`."""
        sessions = self._synced()
        with self._connected() as store:
            snapshot = store.read()[0]
        taken = {snapshot.counting[block.number].key for block in SharedStudy(snapshot).study.counted}

        def rows_of(session: Session) -> Iterator[dict[str, Any]]:
            rows = trial_rows(session, lambda run: (run.opened.lease, session.started.session) in taken)
            return (row | {"cell": membership(session).cell} for row in rows)

        rows = [row for session in sessions for row in rows_of(session)]
        blank = dict.fromkeys(column for row in rows for column in row)
        return [blank | row for row in rows]

    def archive(self, out: AnyPath, *, progress: Progress = lambda done, total: None) -> WrittenArchive:
        """Pack every cell's session with the study's report: a new folder, or a zip if `out` ends in .zip."""
        sessions = self._synced()
        if problems := (found := self.verify()).problems:
            raise CheckError(
                "\n".join(["The study does not verify, so no archive was written.", *problems[:10]])
            )
        write_fleet_archive(sessions, given_path(out), progress)
        return WrittenArchive(out=str(out), simulated=found.simulated, head=found.head)

    @contextmanager
    def _connected(self) -> Iterator[StudyStore]:
        self._store = self._store or open_store(self._url, self._name)
        with closing(self._store.database):
            yield self._store

    def _cells(self) -> list[Folder]:
        if not self._folders:
            raise InputError("That needs the cells' folders. Name each cell's.")
        return self._folders

    def _synced(self) -> list[Session]:
        sessions = list(map(Session, self._cells()))
        with self._connected() as store:
            study = store.read()[0].charter
        for session in sessions:
            adopt(session, study)
        fleet.sync(sessions, self._url).database.close()
        return sessions

    def _read(self) -> StudyRecord:
        with self._connected() as store:
            return fleet_record(*store.read())

    def _verified(self, record: StudyRecord) -> StudyRecord:
        """The record rebuilt from the cells' folders, if they were given and verify.

        The database then supplies only the acts that the cells have not yet logged.
        """
        if not self._folders:
            return record
        if problems := self.verify().problems:
            return replace(record, problems=problems)
        with self._connected() as store:
            charter = store.read()[0].charter
        snapshot, records = replayed(list(map(Session, self._folders)))
        return replace(fleet_record(replace(snapshot, charter=charter), records), problems=())

    def _report(self) -> Report:
        (record := self._read()).require_unblinded()
        return study_report(self._verified(record))

    def _log(self, request: ActRequest) -> None:
        """Store the act in the database. Each console copies it into its log at its next exchange."""
        with self._connected() as store:
            store.revise(lambda snapshot: _with_act(snapshot, request))
            fleet.publish(store)

    def _weights_after(self, edited: Plan, progress: Progress) -> dict[str, bytes]:
        paths = {policy.name: policy.weights for policy in self._read().versions[-1].plan.protocol.policies}
        if any(policy.weights != paths[policy.name] for policy in edited.protocol.policies):
            raise InputError("In a fleet the paths of the weights stay as they are. Put them back.")
        return {}

    def _new_study(self) -> str:
        return "That needs a new study: cellconsole fleet create."


def _with_act(snapshot: Snapshot, request: ActRequest) -> Charter:
    request.check(record := fleet_record(snapshot, {}))
    charter, running, files = snapshot.charter, record.running, {}
    if request.edited:
        given = {PROTOCOL_FILE: without_passwords(request.edited).files[PROTOCOL_FILE]} | request.files
        files = encoded({versioned(name, len(charter.versions)): content for name, content in given.items()})
    reported = {
        cell: summary.events if summary.last_score_event is None else summary.last_score_event
        for cell, summary in snapshot.summaries.items()
    }
    done = FleetAct(
        at=(now := utc_now()),
        done_at=now,
        act=request.kind,
        by=request.by,
        reason=request.reason,
        decision=running.decision,
        trials=running.overview().totals.trials,
        blocks=len(running.study.blocks),
        reported=reported if request.kind == "unblind" else None,
        kinds=request.kinds,
        fingerprints=request.fingerprints,
    )
    return replace(charter, files=charter.files | files, acts=(*charter.acts, done))


def open_fleet(db: str, study: str | None = None, *, cells: Sequence[AnyPath] = ()) -> FleetStudy:
    """The study of that name in a fleet's database, or else its only one. `cells` are its cells' folders."""
    return FleetStudy(db, study, cells)


def create_fleet(
    protocol: AnyPath, db: str, *, lease_seconds: float = 60, progress: Progress = lambda done, total: None
) -> str:
    """Freeze a protocol as a study that cells can join. Gives the study's name."""
    return fleet.create_study(load_plan(given_path(protocol)), db, lease_seconds, progress)


def sync_fleet(cells: Sequence[AnyPath], db: str | None = None) -> FleetStudy:
    """Report cells whose consoles are closed. Given all the folders, it rebuilds a lost database."""
    sessions = [Session(find_session(given_path(cell))) for cell in cells]
    with closing((store := fleet.sync(sessions, db)).database):
        return FleetStudy(db or fleet.remembered_address(sessions[0]), store.name)
