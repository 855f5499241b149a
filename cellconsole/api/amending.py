"""Changing a study that has begun, and closing one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from cellconsole.api.attachments import photos
from cellconsole.results.amendments import false_winner_bound
from cellconsole.results.status_refresh import refresh_status
from cellconsole.session.events import StudyClosed
from cellconsole.session.frozen import with_passwords
from cellconsole.session.signing import signed
from cellconsole.session.store import Session
from cellconsole.session.versions import Version, next_version
from cellconsole.session.weights import WEIGHTS_FILE, Progress, hash_weights, weights_file
from cellconsole.spec.plan import Plan, without_passwords
from cellconsole.spec.wiring import CELL_FILE, load_wiring
from cellconsole.study.changes import EFFECTS, changed_prompts, changes
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import Jsonable


@dataclass(frozen=True)
class ProposedChange:
    kind: str
    text: str
    effect: str


@dataclass(frozen=True)
class Proposal(Jsonable):
    """What an amendment changes. It says nothing of the results, so that none can be tried out."""

    changes: list[ProposedChange]
    false_winner_bound: float
    version: int
    logged: bool = False


def proposed(
    versions: list[Version], edited: Plan, remedy: str, cell_files: Iterable[bytes] = ()
) -> Proposal:
    version = versions[-1]
    found = changes(replace(version, written=without_passwords(version.written)), without_passwords(edited))
    refused = [each.text + each.why for each in found if each.kind == "refused"]
    if refused := refused or changed_prompts(version, edited, cell_files):
        raise InputError(
            "\n".join([*refused, f"Trials under the two could not be counted together. {remedy}"])
        )
    if not found:
        raise InputError("The protocol is the same as the one in force. Edit it first.")
    bound = false_winner_bound(next_version(version, edited, 0)) or edited.protocol.alpha
    return Proposal(
        [ProposedChange(each.kind, each.text, EFFECTS[each.kind]) for each in found], bound, len(versions)
    )


class Amender:
    """One edited protocol, checked against its session."""

    def __init__(self, session: Session, edited: Plan, progress: Progress) -> None:
        self._session, self._edited = session, edited
        if session.state.closed or LiveStudy(session).halted_by:
            raise InputError(f"{session.folder.path} is closed or halted. {self._new_study}")
        session.require_whole_study()
        frozen = (session.folder.frozen / name for name in session.state.cell_files)
        cell_files = [path.read_bytes() for path in frozen if path.is_file()]
        self.proposal = proposed(session.versions, edited, self._new_study, cell_files)
        self._require_reachable()
        self._reach = any(each.kind == "reach" for each in self.proposal.changes)
        self._files = photos(edited) | self._weights(progress)

    def commit(self, by: str, reason: str) -> Proposal:
        by, reason = signed(by, reason, "An amendment")
        with self._session.log.locked():
            if len(self._session.versions) != self.proposal.version:
                raise InputError("Someone else has amended the study meanwhile. Run the command again.")
            self._session.amend(self._edited, self._files, by, reason, reach=self._reach)
            LiveStudy(self._session).log_changes()
        refresh_status(self._session)
        return replace(self.proposal, logged=True)

    @property
    def _new_study(self) -> str:
        return f"That needs a new study: cellconsole new NEW_FOLDER --from {self._session.folder.quoted}"

    def _require_reachable(self) -> None:
        """An open console could not select a policy that has lost its slot, command or address."""
        session = self._session
        known = [*self._edited.protocol.policies, *session.protocol.policies]
        policies = with_passwords(without_passwords(self._edited), known).protocol.policies
        for name in (name for name in session.state.cell_files if name.endswith(CELL_FILE)):
            if not session.state.simulated and (session.folder.frozen / name).is_file():
                load_wiring(session.folder.frozen / name, frozen=True).check_policies(policies)

    def _weights(self, progress: Progress) -> dict[str, bytes]:
        """Weights may move, but must stay the same. Only those whose path differs are hashed again."""
        before, protocol = self._session.weights, self._edited.protocol
        paths = {each.name: each.weights for each in self._session.protocol.policies}
        moved = tuple(each for each in protocol.policies if each.weights != paths[each.name])
        now = hash_weights(
            replace(self._edited, protocol=protocol.model_copy(update={"policies": moved})), progress, before
        )
        for name in (each.name for each in moved):
            if name not in before or name not in now or now[name].sha256 != before[name].sha256:
                raise InputError(
                    f"The weights of {name} are not those that were hashed at first. {self._new_study}"
                )
        return {WEIGHTS_FILE: weights_file(before | now)} if now else {}


def close_study(session: Session, by: str, reason: str) -> None:
    by, reason = signed(by, reason, "Closing a study")
    session.require_whole_study()
    with session.log.locked():
        if (live := LiveStudy(session)).decision != "continue":
            raise InputError(f"{session.folder.path} has ended already, so there is nothing to close.")
        session.record(StudyClosed(by=by, reason=reason))
        live.log_changes()
    refresh_status(session)
