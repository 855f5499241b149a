"""Telling a user who named a folder, or a protocol for a cell file or the reverse, which file to name."""

from pathlib import Path
from typing import Literal

from cellconsole.spec.model import plain_key
from cellconsole.spec.yamlfile import Document
from cellconsole.util.errors import InputError

FileKind = Literal["protocol", "cell file"]

_USUAL_NAME = {"protocol": "protocol.yaml", "cell file": "cell.yaml"}
_TELLING_KEYS = {
    "protocol": {"policies", "tasks", "acceptance", "trials_per_task_per_condition"},
    "cell file": {"controller", "fixtures", "cameras", "drivers", "commands", "openpi"},
}


def refuse_folder(path: Path, wanted: FileKind) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. {_remedy(path, wanted)}")


def refuse_other_kind(document: Document, wanted: FileKind) -> None:
    keys = set(map(plain_key, document.data)) if isinstance(document.data, dict) else set()
    if keys & _TELLING_KEYS[wanted]:
        return
    for kind in (kind for kind, telling in _TELLING_KEYS.items() if keys & telling):
        path = document.path
        raise InputError(f"{path} looks like a {kind}, not a {wanted}. {_remedy(path.parent, wanted, path)}")


def _remedy(folder: Path, wanted: FileKind, named: Path | None = None) -> str:
    usual = folder / _USUAL_NAME[wanted]
    if usual != named and usual.is_file():
        return f"Name the {wanted}: {usual}"
    return f"Name the {wanted} itself. `cellconsole new` writes one."
