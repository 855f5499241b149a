"""A session on disk: creating one from a plan, and opening it again."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

from cellconsole import RULE_VERSION, __version__
from cellconsole.session import events as ev
from cellconsole.session.allocation import Allocation
from cellconsole.session.folder import Folder
from cellconsole.session.frozen import (
    close_to_others,
    freeze,
    frozen_plan,
    keep_passwords,
    keep_protocol_folder,
    protocol_folder,
    with_passwords,
)
from cellconsole.session.log import BrokenLog, Clock, EventLog, StorageError, utc_now
from cellconsole.session.schedule import Schedule
from cellconsole.session.signs import Inventory, ahead_of_log
from cellconsole.session.state import State
from cellconsole.session.versions import Version, first_version, latest, next_version, versioned
from cellconsole.session.weights import WEIGHTS_FILE, Weights, parse_weights
from cellconsole.spec.plan import PROTOCOL_FILE, VERSIONED_FILES, Plan, without_passwords
from cellconsole.spec.protocol import Policy, Protocol
from cellconsole.spec.redacted import shared_policy
from cellconsole.spec.wiring import CELL_FILE, policy_reach
from cellconsole.spec.yamlfile import Source
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import replacing, write_durably
from cellconsole.util.outputs import refuse_inside_record
from cellconsole.util.system import sync_folder


class Session:
    """An open session: its log, the state computed from that, and its frozen plan."""

    def __init__(self, folder: Folder, clock: Clock = utc_now, *, as_found: bool = False) -> None:
        """Read the session. Raises if its log has lost its last events, so that nothing uses such a log.

        `as_found` opens it anyway, to check or recover it.
        """
        inventory = Inventory(folder)
        self.folder = folder
        self.clock = clock
        self.state = State()
        self.log = EventLog(folder.events, folder.append_lock, self.state.apply, clock)
        self.log.catch_up()
        if self.state.started is None:
            raise BrokenLog(f"{folder.events} has no events. Restore it from a copy.")
        self.started = self.state.started
        if self.started.rule_version > RULE_VERSION:
            raise CheckError(f"{folder.path} uses a stop rule from a later cellconsole. Upgrade it.")
        plan = frozen_plan(folder, self.state).as_read_by(self.started.software)
        seed = self.state.fleet.study_id if self.state.fleet else self.started.commitment
        self._versions = [first_version(plan, self.started.rule_version, seed)]
        self._require_planned_blocks()
        self.signs = inventory.signs(self.log, self.state)
        if self.signs.found and not as_found:
            raise self.signs.refusal(folder)

    @property
    def versions(self) -> list[Version]:
        """Each version of the plan: the original, and then one for each amendment."""
        for amendment in self.state.amendments[len(self._versions) - 1 :]:
            earlier = [each for old in reversed(self._versions) for each in old.written.protocol.policies]
            written = frozen_plan(self.folder, self.state, len(self._versions), earlier)
            written = written.as_read_by(self.started.software)
            self._versions.append(next_version(self._versions[-1], written, amendment.blocks))
        return self._versions

    @property
    def plan(self) -> Plan:
        """The plan in force. A block that is already open uses the version that its `Run.version` names."""
        return self.versions[-1].plan

    @property
    def protocol(self) -> Protocol:
        return self.plan.protocol

    @property
    def schedule(self) -> Schedule:
        return self.versions[-1].schedule

    @property
    def weights(self) -> dict[str, Weights]:
        path = self.attachment(WEIGHTS_FILE)
        return parse_weights(path.read_bytes()) if path else {}

    @property
    def weights_in_use(self) -> dict[str, Weights]:
        """The weights to check before each trial.

        Those of a policy that was withdrawn, or has left a race, are left out, so they may be deleted.
        """
        names = {each.name for each in self.versions[-1].written.protocol.policies}
        if self.protocol.race:
            names &= {self.protocol.policies[at].name for at in self.allocation.present(self.state.absent)}
        return {name: each for name, each in self.weights.items() if name in names}

    @property
    def identified_policies(self) -> list[Policy]:
        """The policies without their secrets, and with the `sha256` of any weights that were hashed."""
        hashed = self.weights
        return [
            each.model_copy(update={"sha256": hashed[each.name].sha256}) if each.name in hashed else each
            for each in map(shared_policy, self.protocol.policies)
        ]

    def attachment(self, name: str) -> Path | None:
        """The newest version of a file that was frozen with the protocol."""
        found = latest(list(self.state.frozen), name)
        return self.folder.frozen / found if found else None

    def amend(self, plan: Plan, attachments: dict[str, bytes], by: str, reason: str, *, reach: bool) -> None:
        """Freeze a new version of the plan, and log it.

        The event comes last, so a crash leaves no half of it.
        """
        with self.log.locked(), _writing(self.folder):
            version = len(self.versions)
            shared = _shared_files(plan, in_fleet=self.state.fleet is not None)
            files = {name: shared[name] for name in VERSIONED_FILES if name in shared} | attachments
            with ahead_of_log(self.folder, f"amendment-{version}"):
                (self.folder.sealed / versioned(PROTOCOL_FILE, version)).unlink(missing_ok=True)
                keep_passwords(self.folder, plan, version)
                frozen = freeze(self.folder, {versioned(name, version): files[name] for name in files})
                self.record(ev.Amended(by=by, reason=reason, frozen=frozen, reach=reach))

    def _require_planned_blocks(self) -> None:
        """Raise if the log has a block that the protocol cannot have. `State` does not know the protocol."""
        scenarios, policies = range(self.protocol.scenario_count), len(self.protocol.policies)
        for run in (each for last in self.state.runs.values() for each in last.with_earlier):
            if run.opened.scenario not in scenarios or run.opened.size > policies:
                raise BrokenLog(
                    f"{self.folder.events}:{run.opened.n}: the frozen protocol has no such block. "
                    "Restore the log from a copy."
                )

    @cached_property
    def allocation(self) -> Allocation:
        """The secret order. Raises CheckError for any account but the session's owner."""
        try:
            secret = bytes.fromhex(self.folder.secret.read_text("ascii"))
        except OSError as error:
            raise CheckError(
                f"{self.folder.secret} cannot be read ({error.strerror}). Use the session owner's account."
            ) from error
        except ValueError:
            secret = b""
        canary = self.protocol.canary
        share = canary.fraction if canary else None
        allocation = Allocation(secret, len(self.protocol.policies), share, self.state.recoveries)
        if allocation.commitment != self.started.commitment:
            raise CheckError(f"{self.folder.secret} is not the secret that the log commits to. Restore it.")
        return allocation

    def require_whole_study(self) -> None:
        """Raise if this session is only one cell's part of a fleet's study."""
        if joined := self.state.fleet:
            raise InputError(
                f"{self.folder.path} is only one cell's part of the study {joined.study}. "
                "`cellconsole fleet --help` lists the commands for the whole study."
            )

    def record(self, *events: ev.Event) -> None:
        self.log.append(events)

    def require_plan(self, plan: Plan) -> None:
        """Raise unless this is the plan in force. Its passwords may differ, and are then stored."""
        public, version = without_passwords(plan), self.versions[-1]
        frozen = Source(Path(PROTOCOL_FILE), version.written.files[PROTOCOL_FILE])
        same = public.protocol == version.written.with_protocol_file(frozen).protocol
        if not same or (public.rubric, public.task_rubrics) != (
            version.written.rubric,
            version.written.task_rubrics,
        ):
            only_sheet = public.files[PROTOCOL_FILE] == frozen.content
            differing = "rubric" if same else "sheet of start states" if only_sheet else "protocol"
            raise InputError(
                f"The {differing} differs from the one frozen in "
                f"{self.folder.frozen}. "
                f"Resume with `cellconsole run --session {self.folder.quoted}`, or change the study with "
                f"`cellconsole amend {self.folder.quoted} PROTOCOL --by NAME --reason TEXT`."
            )
        self.take_passwords(plan)

    def take_passwords(self, plan: Plan) -> None:
        """Store this plan's passwords and commands' arguments, and its folder if the stored one is gone."""
        if not protocol_folder(self.folder).is_dir():
            with _writing(self.folder):
                keep_protocol_folder(self.folder, plan)
        version = self.versions[-1]
        known = [*plan.protocol.policies, *version.written.protocol.policies]
        given = with_passwords(without_passwords(plan), known).as_read_by(self.started.software)
        if given.protocol != version.written.protocol:
            with _writing(self.folder):
                keep_passwords(self.folder, plan, len(self.versions) - 1)
            self._versions[-1] = replace(version, written=given, plan=next_version(version, given, 0).plan)

    def adopt_cell(self, files: dict[str, bytes]) -> None:
        """Freeze and log the cell file and profiles if they have changed, as ports and addresses may."""
        close_to_others(self.folder, self.state.frozen)
        digests = sorted(hashlib.sha256(content).hexdigest() for content in files.values())
        if digests != sorted(self.state.cell_files.values()):
            names = (*self.state.frozen, *self.state.recovered_files)
            taken = {name.removeprefix("frozen/").partition("/")[0] for name in names}
            version = next(each for each in count(1) if f"cell-{each}" not in taken)
            with _writing(self.folder), ahead_of_log(self.folder, f"cell-{version}"):
                reach = bool(self.state.scorings) and self._reach_in_force() != policy_reach(
                    files.get(CELL_FILE)
                )
                self.record(
                    ev.CellChanged(frozen=_freeze(self.folder, _as_cell(files, version)), reach=reach)
                )

    def _reach_in_force(self) -> object:
        paths = (
            self.folder.frozen / name for name in self.state.cell_files if name.endswith(f"/{CELL_FILE}")
        )
        return policy_reach(next((path.read_bytes() for path in paths if path.is_file()), None))


def prepare_folder(folder: Folder) -> None:
    """Make the folder and `sealed/`, which holds the locks. Refuses a folder with other things in it."""
    refuse_inside_record(folder.path)
    try:
        # What an interrupted `create_session` leaves is ours to write over.
        ours = {folder.sealed, folder.frozen, folder.clips, folder.events.with_suffix(".new")}
        if not folder.holds_session and folder.path.exists():
            found = set(folder.path.iterdir())
            if found - ours or any(folder.clips.glob("*")) or (found and folder.sealed not in found):
                raise InputError(f"{folder.path} is not empty and holds no session. Name a new folder.")
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.sealed.mkdir(mode=0o700, exist_ok=True)
        folder.sealed.chmod(0o700)  # A copy or an unpacked zip may have opened it up.
    except OSError as error:
        raise InputError(f"{folder.path} cannot hold a session ({error.strerror}). Name another.") from error


def create_session(
    folder: Folder,
    plan: Plan,
    cell_files: dict[str, bytes],
    *,
    simulated: bool,
    secret: bytes | None = None,
    attachments: dict[str, bytes] | None = None,
    joins: ev.JoinedFleet | None = None,
    rule_version: int = RULE_VERSION,
    clock: Clock = utc_now,
) -> Session:
    """Make a new session in the folder. The log is written last, so a crash leaves a whole session or none.

    A cell of a fleet runs under the rule version of the study that it `joins`.
    """
    prepare_folder(folder)
    secret = secret or secrets.token_bytes(32)
    with _writing(folder):
        write_durably(folder.secret, secret.hex().encode() + b"\n", mode=0o600)
        keep_passwords(folder, plan)
        keep_protocol_folder(folder, plan)
        folder.clips.mkdir(exist_ok=True)
    shared = _shared_files(plan, in_fleet=joins is not None)
    first = ev.SessionStarted(
        format=ev.FORMAT,
        software=__version__,
        rule_version=joins.rule_version if joins else rule_version,
        session=secrets.token_hex(8),
        commitment=Allocation(secret, len(plan.protocol.policies)).commitment,
        frozen=_freeze(folder, shared | (attachments or {}) | _as_cell(cell_files, 1)),
        simulated=simulated,
    )
    draft = folder.events.with_suffix(".new")
    with _writing(folder):
        write_durably(draft, b"")
        EventLog(draft, folder.append_lock, State().apply, clock).append([first, joins] if joins else [first])
        draft.replace(folder.events)
        sync_folder(folder.path)
        sync_folder(folder.path.resolve().parent)
    return Session(folder, clock)


def keep_sealed(folder: Folder, path: Path, content: bytes) -> None:
    """Store a file under `sealed/`, whole or not at all. A full disk leaves the one before it as it was."""
    with _writing(folder):
        if path.is_file() and path.read_bytes() == content:
            return
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with replacing(path) as draft:
            write_durably(draft, content, mode=0o600)
        sync_folder(folder.sealed)


@contextmanager
def _writing(folder: Folder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"{folder.path} cannot be written ({error.strerror}). Free some space, and run the command again."
        ) from error


def _shared_files(plan: Plan, *, in_fleet: bool) -> dict[str, bytes]:
    """The plan's files to freeze, without secrets. A fleet's cells freeze the database's exact bytes."""
    return plan.files if in_fleet else without_passwords(plan).files


def _as_cell(files: dict[str, bytes], version: int) -> dict[str, bytes]:
    return {f"cell-{version}/{name}": content for name, content in files.items()}


def _freeze(folder: Folder, files: dict[str, bytes]) -> dict[str, str]:
    with _writing(folder):
        return freeze(folder, files)
