"""Checking an edited protocol against a study that has begun."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cellconsole.results.acts import false_winner_bound
from cellconsole.session.frozen import with_passwords
from cellconsole.session.store import Session
from cellconsole.session.versions import Version, next_version
from cellconsole.session.weights import WEIGHTS_FILE, Progress, hash_weights, weights_file
from cellconsole.spec.plan import Plan, without_passwords
from cellconsole.spec.wiring import CELL_FILE, load_wiring
from cellconsole.study.changes import EFFECTS, changed_prompts, changes
from cellconsole.util.errors import InputError
from cellconsole.util.jsonable import Jsonable


@dataclass(frozen=True)
class ProposedChange:
    kind: str
    text: str
    effect: str


@dataclass(frozen=True)
class Proposal(Jsonable):
    """What an amendment changes. It shows no results, so nobody can try amendments to see which one wins."""

    changes: list[ProposedChange]
    false_winner_bound: float
    version: int
    logged: bool = False


def proposed(versions: Sequence[Version], edited: Plan, remedy: str, *, cell_sends_it: bool) -> Proposal:
    """Describe what the edited protocol changes. Raises InputError for a change that needs a new study.

    `cell_sends_it` says whether the cell gives a task's instruction to the policies as their prompt.
    """
    version = versions[-1]
    found = changes(replace(version, written=without_passwords(version.written)), without_passwords(edited))
    refused = [each.text + each.why for each in found if each.kind == "refused"]
    if refused := refused or changed_prompts(version, edited, cell_sends_it=cell_sends_it):
        raise InputError(
            "\n".join([*refused, f"Trials before and after that could not be counted together. {remedy}"])
        )
    if not found:
        raise InputError("The protocol is the same as the one in force. Edit it first.")
    bound = false_winner_bound(next_version(version, edited, 0)) or edited.protocol.alpha
    return Proposal(
        [ProposedChange(each.kind, each.text, EFFECTS[each.kind]) for each in found], bound, len(versions)
    )


def require_reachable(session: Session, edited: Plan) -> None:
    """Raise if the edit leaves a policy without the slot, command or address that this cell needs."""
    known = [*edited.protocol.policies, *session.protocol.policies]
    policies = with_passwords(without_passwords(edited), known).protocol.policies
    for name in (name for name in session.state.cell_files if name.endswith(CELL_FILE)):
        if not session.state.simulated and (session.folder.frozen / name).is_file():
            load_wiring(session.folder.frozen / name, frozen=True).check_policies(policies)


def moved_weights(session: Session, edited: Plan, progress: Progress, remedy: str) -> dict[str, bytes]:
    """The new file of hashes, if any weights have a new path. Raises if their contents differ."""
    before, protocol = session.weights, edited.protocol
    paths = {each.name: each.weights for each in session.protocol.policies}
    moved = tuple(each for each in protocol.policies if each.weights != paths[each.name])
    now = hash_weights(
        replace(edited, protocol=protocol.model_copy(update={"policies": moved})), progress, before
    )
    for name in (each.name for each in moved):
        if name not in before or name not in now or now[name].sha256 != before[name].sha256:
            raise InputError(f"The weights of {name} are not those that were hashed at first. {remedy}")
    return {WEIGHTS_FILE: weights_file(before | now)} if now else {}
