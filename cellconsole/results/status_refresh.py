"""Keeping the decision and `status.json` true when a command writes to a session."""

from contextlib import suppress
from typing import cast

from cellconsole.results.masking import Mask
from cellconsole.session.locks import Held, hold_session
from cellconsole.session.log import StorageError
from cellconsole.session.status import Status, read_status, write_status
from cellconsole.session.store import Session
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import InputError


def log_what_follows(live: LiveStudy) -> None:
    """Log any decision that follows from what a command has just logged.

    The command has taken effect by then, so a full disk is no failure of it. Every reader works the decision
    out from the log, and the next writer logs it.
    """
    with suppress(StorageError):
        live.log_changes()


def refresh_status(session: Session) -> None:
    """Log any new decision, and rewrite `status.json` unless a running console will do that itself."""
    if session.state.fleet:
        return  # Its decision and its status are the whole study's.
    log_what_follows(live := LiveStudy(session))
    with suppress(Held, InputError, OSError), hold_session(session.folder):
        before = read_status(session.folder)
        write_status(session.folder, cast(Status, {**before, **Mask(live).standing()}))
