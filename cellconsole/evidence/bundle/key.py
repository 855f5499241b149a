"""Which trial each name in a bundle stands for. The key lies in `sealed/`, and the log has its hash."""

import hashlib
from pathlib import Path
from typing import Literal

from cellconsole.errors import CheckError
from cellconsole.evidence.stored import StoredModel
from cellconsole.files import write_durably
from cellconsole.session.events import BundleExported
from cellconsole.session.store import Session
from cellconsole.spec.plan import RUBRIC_FILE
from cellconsole.system import sync_folder


class Key(StoredModel):
    format: Literal[1] = 1
    bundle: str  # The bundle's name for itself. The log has only a number, so it cannot date a bundle.
    tickets: dict[str, str]  # By the trial's name in the bundle.


def rubric_stamp(session: Session) -> str:
    digest = session.state.frozen.get(RUBRIC_FILE)
    return f"rubric-{digest[:6]}" if digest else "no-rubric"


def store_key(session: Session, key: Key) -> str:
    content = key.model_dump_json().encode()
    digest = hashlib.sha256(content).hexdigest()
    path = key_path(session, digest)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_durably(path, content, mode=0o600)
    sync_folder(session.folder.sealed)
    return digest


def read_key(session: Session, bundle: BundleExported) -> Key | None:
    """None if it is gone. The other bundles are no worse for that, and its trials can be exported again."""
    path = key_path(session, bundle.key)
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CheckError(
            f"{path} cannot be read ({error.strerror}). Use the session owner's account."
        ) from error
    if hashlib.sha256(content).hexdigest() != bundle.key:
        raise CheckError(f"{path} is not the key that was logged. Restore it from a copy.")
    return Key.model_validate_json(content)


def key_path(session: Session, digest: str) -> Path:
    return session.folder.sealed / "bundles" / f"{digest}.json"
