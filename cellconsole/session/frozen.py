"""The files under `frozen/`, and where their passwords are kept.

The protocol and the rubric are frozen without passwords or commands' arguments, so anyone may read them
and check their hashes. A protocol that had any also lies in `sealed/` as written. A cell file is frozen
whole, for its owner alone.
"""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cellconsole.session.folder import Folder
from cellconsole.session.state import State
from cellconsole.session.versions import versioned
from cellconsole.spec.plan import (
    PROTOCOL_FILE,
    RUBRIC_FILE,
    VERSIONED_FILES,
    Plan,
    plan_from,
    without_passwords,
)
from cellconsole.spec.protocol import Policy
from cellconsole.spec.redacted import has_fingerprint, lacks_arguments, shared_policy
from cellconsole.spec.wiring import CELL_FILE
from cellconsole.spec.yamlfile import Source
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash, replacing, write_durably
from cellconsole.util.passwords import redact, was_redacted
from cellconsole.util.system import sync_folder

_PROTOCOL_FOLDER = "protocol-folder"
_FROZE_PASSWORDS, _FROZE_ARGUMENTS = "0.1.0", "0.2.0"  # The last releases that did.


def freeze(folder: Folder, files: dict[str, bytes]) -> dict[str, str]:
    """Write the files, and give their hashes."""
    for name, content in files.items():
        path = folder.frozen / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # What a crash left would keep its mode.
        write_durably(path, content, mode=0o600 if is_private(name, content) else 0o644)
    sync_folder(folder.frozen)
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def is_private(name: str, content: bytes) -> bool:
    """Whether only the session's owner may read this frozen file.

    That is so for a cell file, which holds the site's addresses, and for a device profile with a password.
    """
    text = content.decode(errors="replace")
    return "/" in name and (PurePosixPath(name).name == CELL_FILE or redact(text) != text)


def close_to_others(folder: Folder, names: Collection[str]) -> None:
    """Make the private frozen files readable by the owner alone.

    Release 0.1.0, or a copy, leaves them open.
    """
    for name in names:
        with suppress(OSError):
            if is_private(name, (folder.frozen / name).read_bytes()):
                (folder.frozen / name).chmod(0o600)


def keep_passwords(folder: Folder, plan: Plan, version: int = 0) -> None:
    """Store the protocol as written in `sealed/`, if its frozen form leaves out passwords or arguments."""
    if without_passwords(plan).files[PROTOCOL_FILE] != plan.files[PROTOCOL_FILE]:
        with replacing(folder.sealed / versioned(PROTOCOL_FILE, version)) as draft:
            write_durably(draft, plan.files[PROTOCOL_FILE], mode=0o600)


def keep_protocol_folder(folder: Folder, plan: Plan) -> None:
    with replacing(folder.sealed / _PROTOCOL_FOLDER) as draft:
        write_durably(draft, os.fsencode(plan.folder.absolute()), mode=0o600)


def protocol_folder(folder: Folder) -> Path:
    """The folder that the protocol came from, which its commands and weights are relative to.

    For a session that did not store it, this is the current folder.
    """
    try:
        return Path(os.fsdecode((folder.sealed / _PROTOCOL_FOLDER).read_bytes()))
    except OSError:
        return Path()


def redacted_name(name: str) -> str:
    """What an archive calls its copy of a file that an earlier release froze with secrets in it."""
    return f"redacted-{name}"


def may_be_redacted(state: State, name: str) -> bool:
    """Whether the release that began the session could have frozen secrets in that file."""
    software = state.started.software if state.started else None
    if name.endswith(PROTOCOL_FILE):
        return software in (_FROZE_PASSWORDS, _FROZE_ARGUMENTS)
    return name == RUBRIC_FILE and software == _FROZE_PASSWORDS


def redacted_copies(folder: Folder, state: State) -> list[str]:
    """The frozen files that an archive holds only as redacted copies. No hash in the log covers those."""
    if not (state.started and state.unblindings):
        return []
    froze_passwords = state.started.software == _FROZE_PASSWORDS

    def withholds(text: str) -> bool:
        return has_fingerprint(text) or (froze_passwords and was_redacted(text))

    return [
        name
        for name in state.frozen
        if may_be_redacted(state, name)
        and not (folder.frozen / name).exists()
        and (copy := folder.frozen / redacted_name(name)).is_file()
        and withholds(Source.read(copy).text)
    ]


def frozen_path(folder: Folder, state: State, name: str) -> Path:
    """Where a frozen file lies, or the copy that an archive has in its place."""
    return folder.frozen / (redacted_name(name) if name in redacted_copies(folder, state) else name)


def frozen_plan(folder: Folder, state: State, version: int = 0, earlier: Sequence[Policy] = ()) -> Plan:
    """Load one version of the plan from `frozen/`, checking each file against its hash in the log.

    The plan's files lack passwords and commands' arguments. Its policies get them back from `sealed/`, if
    this account can read that. `earlier` are the policies of earlier versions, whose commands an amendment
    need not repeat.
    """
    copies = redacted_copies(folder, state)

    def read(name: str, _: Path | None = None) -> Source:
        name = versioned(name, version) if name in VERSIONED_FILES else name
        if name in copies:
            return Source.read(folder.frozen / redacted_name(name))
        if not ((path := folder.frozen / name).is_file() and file_hash(path) == state.frozen.get(name)):
            raise CheckError(f"{path} is not the file that was frozen. Restore it from a copy.")
        return Source.read(path)

    stored = plan_from(read(PROTOCOL_FILE), read)
    as_written = folder.sealed / versioned(PROTOCOL_FILE, version)
    sealed: Sequence[Policy] = ()
    with suppress(InputError):  # There is none, or it is not for this account.
        sealed = plan_from(Source.read(as_written), read).protocol.policies
    return with_passwords(without_passwords(stored), [*sealed, *stored.protocol.policies, *earlier])


def with_passwords(public: Plan, written: Sequence[Policy]) -> Plan:
    """The plan with its passwords and arguments restored, from the first matching `written` policy."""

    def restored(ours: Policy) -> Policy:
        namesakes = [theirs for theirs in written if theirs.name == ours.name]
        whole: dict[str, object] = {}
        for theirs in reversed(namesakes):
            shared = shared_policy(theirs)
            if shared.command == ours.command and not lacks_arguments(theirs.command):
                whole |= {"command": theirs.command, "env": theirs.env}
            if shared.url == ours.url and not was_redacted(theirs.url or ""):
                whole["url"] = theirs.url
        return ours.model_copy(update=whole)

    policies = tuple(map(restored, public.protocol.policies))
    return replace(public, protocol=public.protocol.model_copy(update={"policies": policies}))
