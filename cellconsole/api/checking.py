"""Checking a stored record, and listing what past studies measured."""

import re
from pathlib import Path

from cellconsole.api.arguments import AnyPath
from cellconsole.archive.verify.findings import Findings
from cellconsole.archive.verify.path import verify_path
from cellconsole.pages import history as histories
from cellconsole.session.folder import all_sessions, given_path
from cellconsole.util.errors import InputError


def verify(path: AnyPath, *, head: str | None = None) -> Findings:
    """Check a session, a bundle or an archive. `head` is a hash that was kept elsewhere."""
    if head is not None and not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise InputError("--head takes all 64 hexadecimal digits of a head hash. Copy it from the report.")
    return verify_path(given_path(path), head)


def history(folder: AnyPath | None = None) -> histories.History:
    """The unblinded sessions in a folder, or else this account's."""
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"{folder} is no folder. Check the path.")
    return histories.history(all_sessions(None if folder is None else Path(folder)))
