"""Which trial each name in a bundle stands for. The key lies in `sealed/`, and the log has its hash."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from cellconsole.grading.stored_model import StoredModel
from cellconsole.session.events import BundleExported
from cellconsole.session.signs import ahead_of_log
from cellconsole.session.store import Session
from cellconsole.util.errors import CheckError
from cellconsole.util.files import write_durably
from cellconsole.util.system import sync_folder


class Key(StoredModel):
    format: Literal[1] = 1
    bundle: str  # The bundle's name for itself. The log has only a number, so it cannot date a bundle.
    tickets: dict[str, str]  # By the trial's name in the bundle.


def rubric_stamp(session: Session) -> str:
    digests = [digest for name, digest in session.state.frozen.items() if name.startswith("rubric")]
    digest = (
        hashlib.sha256("".join(digests).encode()).hexdigest()
        if session.plan.task_rubrics
        else "".join(digests)
    )
    return f"rubric-{digest[:6]}" if digest else "no-rubric"


@contextmanager
def storing_key(session: Session, key: Key) -> Iterator[str]:
    """Around logging its bundle. It gives the key's hash."""
    content = key.model_dump_json().encode()
    path = key_path(session, digest := hashlib.sha256(content).hexdigest())
    with ahead_of_log(session.folder, path.name):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_durably(path, content, mode=0o600)
        sync_folder(session.folder.sealed)
        yield digest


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
