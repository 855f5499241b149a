"""Beginning a study that several cells run, joining it, and keeping its database whole."""

import json
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cellconsole import RULE_VERSION, __version__
from cellconsole.api.attachments import attachments
from cellconsole.fleet.database import Database
from cellconsole.fleet.reporting import adopt, cell_report, charter_of, membership
from cellconsole.fleet.shared import Charter, Snapshot, encoded
from cellconsole.fleet.store import StudyStore, open_store, study_names
from cellconsole.fleet.study import SharedStudy
from cellconsole.results.masking import Mask
from cellconsole.runner.member import LeaseScheduler, Member
from cellconsole.session.events import Decided, JoinedFleet, Verdict
from cellconsole.session.frozen import with_passwords
from cellconsole.session.store import Session, keep_sealed
from cellconsole.session.weights import WEIGHTS_FILE, Progress, hash_weights, parse_weights, weights_file
from cellconsole.spec.cellfile import FleetCell
from cellconsole.spec.plan import Plan, without_passwords
from cellconsole.spec.protocol import Policy, Protocol
from cellconsole.study.changes import changes
from cellconsole.util.errors import InputError

_ADDRESS_FILE = "database.json"


def create_study(plan: Plan, url: str, lease_seconds: float, progress: Progress) -> str:
    """Freeze the plan in the database.

    Returns the study's name: the protocol's, numbered if that is taken.
    """
    if plan.protocol.canary:
        raise InputError("A canary shares out the jobs of one cell, so it cannot be run as a fleet.")
    files = without_passwords(plan).files | attachments(plan, progress)
    database, stem = (
        Database(url, create=True),
        re.sub(r"[^\w.]+", "-", plan.protocol.name).strip("-") or "study",
    )
    taken = study_names(database)
    name = next(
        each for each in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))) if each not in taken
    )
    charter = Charter(
        name=name,
        id=secrets.token_hex(8),
        lease_seconds=lease_seconds,
        rule_version=RULE_VERSION,
        software=__version__,
        files=encoded(files),
    )
    _create(database, charter)
    return name


def _create(database: Database, charter: Charter) -> None:
    StudyStore(database, charter.name).create(
        charter, Mask(SharedStudy(Snapshot(charter=charter))).standing()
    )


@dataclass(frozen=True)
class Joining:
    """A study that a cell is about to join, or to go on with.

    `folder` is where its weights are looked for. `written` is the study's protocol as the user gave it,
    with the commands' arguments and the passwords that the database lacks.
    """

    address: str
    charter: Charter
    folder: Path
    written: Plan | None = None

    @classmethod
    def of(cls, url: str, name: str | None, plan: Plan | None, *, any_reach: bool = False) -> "Joining":
        """Look the study up in the database. Raises if `plan` is given and is not the study's protocol."""
        store = open_store(url, name)
        charter = store.read()[0].charter
        store.database.close()
        if charter.rule_version > RULE_VERSION:
            raise InputError(f"{charter.name} was created by a later release of cellconsole. Upgrade it.")
        found = changes(charter.versions[-1], without_passwords(plan)) if plan else []
        if differing := [each for each in found if not (any_reach and each.kind == "reach")]:
            remedy = "Leave the protocol out. A cell's own slots go under `fleet.policies` in its cell file."
            raise InputError(
                "\n".join(
                    [f"This is not the protocol of {charter.name}:", *(e.text for e in differing), remedy]
                )
            )
        return cls(store.database.address, charter, plan.folder if plan else Path(), None if found else plan)

    @property
    def protocol(self) -> Protocol:
        """The protocol in force, with any passwords and arguments that the user's own copy supplies."""
        shared = self.charter.versions[-1].written
        known = [*(self.written.protocol.policies if self.written else ()), *shared.protocol.policies]
        return with_passwords(without_passwords(shared), known).protocol

    def attachments(self, progress: Progress) -> dict[str, bytes]:
        files = self.charter.attachments(0)
        if WEIGHTS_FILE in files:
            frozen = parse_weights(files[WEIGHTS_FILE])
            here = hash_weights(
                replace(self.charter.versions[-1].written, folder=self.folder), progress, frozen
            )
            for name in (name for name in here if here[name].sha256 != frozen[name].sha256):
                raise InputError(f"This cell's weights of {name} are not the study's. Copy them again.")
            files[WEIGHTS_FILE] = weights_file(frozen | here)
        return files

    def event(self, cell: str) -> JoinedFleet:
        charter = self.charter
        return JoinedFleet(
            study=charter.name,
            study_id=charter.id,
            cell=cell,
            lease_seconds=charter.lease_seconds,
            rule_version=charter.rule_version,
        )

    def enter(self, session: Session) -> None:
        adopt(session, self.charter)
        if self.written:
            session.take_passwords(self.written)
        keep_sealed(session.folder, session.folder.sealed / _ADDRESS_FILE, json.dumps(self.address).encode())


def remembered_address(session: Session) -> str:
    try:
        return str(json.loads((session.folder.sealed / _ADDRESS_FILE).read_bytes()))
    except (OSError, ValueError):
        raise InputError(f"{session.folder.path} does not know its study's database. Give its URL.") from None


def lease_scheduler(
    session: Session,
    own: FleetCell,
    url: str | None,
    check_policies: Callable[[Sequence[Policy]], None] = lambda policies: None,
) -> LeaseScheduler:
    protocol = session.protocol
    for key, named, known in (
        ("tasks", own.tasks, protocol.tasks),
        ("policies", own.policies, protocol.policies),
    ):
        for name in set(named) - {each.name for each in known}:
            raise InputError(f"The study has no {name}, which the cell file lists under `fleet.{key}`.")
    runnable = [
        at
        for at, each in enumerate(session.schedule.scenarios)
        if each.task.name in own.tasks or not own.tasks
    ]
    store = StudyStore(Database(url or remembered_address(session)), membership(session).study)
    return LeaseScheduler(Member(session, store, runnable), check_policies)


def sync(sessions: Sequence[Session], url: str | None) -> StudyStore:
    """Report cells that have no console open. A study that the database lacks is rebuilt from them."""
    charter, database = (
        charter_of(sessions),
        Database(url or remembered_address(sessions[0]), create=url is not None),
    )
    if charter.name not in study_names(database):
        _create(database, charter)
    store = StudyStore(database, charter.name)
    stored = store.read()[0].charter
    if stored.id == charter.id and len(stored.acts) < len(charter.acts):
        store.revise(lambda snapshot: max(snapshot.charter, charter, key=lambda each: len(each.acts)))
    for session in sessions:
        adopt(session, stored)
        store.exchange(cell_report(session), None)
    _log_withdrawn_stop(sessions, SharedStudy(store.read()[0]).decision, store)
    publish(store)
    return store


def _log_withdrawn_stop(sessions: Sequence[Session], decision: Verdict, store: StudyStore) -> None:
    """If grades undid a stop while the consoles were closed, log that in each cell that had stopped."""
    for session in sessions:
        with session.log.locked():
            if undone := session.state.decision not in ("continue", "halted", decision):
                session.record(Decided(decision=decision))
        if undone:
            store.exchange(cell_report(session), None)


def publish(store: StudyStore) -> None:
    snapshot = store.read()[0]
    store.publish(snapshot.revision, Mask(SharedStudy(snapshot)).standing())
