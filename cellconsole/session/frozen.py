"""The files under `frozen/`, and where their passwords are kept.

The protocol and the rubric are frozen without passwords, so anyone may read them and check their hashes.
A protocol that had one also lies in `sealed/` as written. A cell file is frozen whole, for its owner alone.
"""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from cellconsole.session.folder import Folder
from cellconsole.session.state import State
from cellconsole.session.versions import versioned
from cellconsole.spec.plan import PROTOCOL_FILE, RUBRIC_FILE, Plan, plan_from, without_passwords
from cellconsole.spec.wiring import CELL_FILE
from cellconsole.spec.yamlfile import Source
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash, replacing, write_durably
from cellconsole.util.passwords import redact, was_redacted
from cellconsole.util.system import sync_folder

PLAN_FILES = (PROTOCOL_FILE, RUBRIC_FILE)
_FROZE_PASSWORDS = "0.1.0"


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
    """A cell file holds the site's addresses, and perhaps passwords. A profile seldom does."""
    text = content.decode(errors="replace")
    return "/" in name and (PurePosixPath(name).name == CELL_FILE or redact(text) != text)


def close_to_others(folder: Folder, names: Collection[str]) -> None:
    """Release 0.1.0 left the cell file open to every account, and so may a copy."""
    for name in names:
        with suppress(OSError):
            if is_private(name, (folder.frozen / name).read_bytes()):
                (folder.frozen / name).chmod(0o600)


def keep_passwords(folder: Folder, plan: Plan, version: int = 0) -> None:
    if without_passwords(plan).files[PROTOCOL_FILE] != plan.files[PROTOCOL_FILE]:
        with replacing(folder.sealed / versioned(PROTOCOL_FILE, version)) as draft:
            write_durably(draft, plan.files[PROTOCOL_FILE], mode=0o600)


def redacted_name(name: str) -> str:
    """What an archive calls its copy of a file that release 0.1.0 froze with a password in it."""
    return f"redacted-{name}"


def redacted_copies(folder: Folder, state: State) -> list[str]:
    """The plan's files of which there is only such a copy. No logged hash vouches for it."""
    if not (state.started and state.started.software == _FROZE_PASSWORDS and state.unblindings):
        return []
    return [
        name
        for name in PLAN_FILES
        if not (folder.frozen / name).exists()
        and (copy := folder.frozen / redacted_name(name)).is_file()
        and was_redacted(Source.read(copy).text)
    ]


def frozen_plan(folder: Folder, state: State, version: int = 0) -> Plan:
    """Only the policies' `url` and `command` have their passwords, and only for the session's owner."""
    copies = redacted_copies(folder, state)

    def read(name: str, _: Path | None = None) -> Source:
        if name in copies:
            return Source.read(folder.frozen / redacted_name(name))
        if not ((path := folder.frozen / name).is_file() and file_hash(path) == state.frozen.get(name)):
            raise CheckError(f"{path} is not the file that was frozen. Restore it from a copy.")
        return Source.read(path)

    name = versioned(PROTOCOL_FILE, version)
    stored = plan_from(read(name), read)
    public = without_passwords(stored)
    with suppress(InputError):  # There is none, or it is not for this account.
        sealed = plan_from(Source.read(folder.sealed / name), read)
        if without_passwords(sealed).protocol == public.protocol:
            stored = sealed
    return with_passwords(public, stored)


def with_passwords(public: Plan, written: Plan) -> Plan:
    policies = tuple(
        ours.model_copy(update={"url": theirs.url, "command": theirs.command})
        for ours, theirs in zip(public.protocol.policies, written.protocol.policies, strict=True)
    )
    return replace(public, protocol=public.protocol.model_copy(update={"policies": policies}))
