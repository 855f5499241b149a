"""Keeping the decision and `status.json` true when a command writes to a session."""

from contextlib import suppress
from typing import cast

from cellconsole.results.masking import Mask
from cellconsole.session.locks import Held, hold_session
from cellconsole.session.status import Status, read_status, write_status
from cellconsole.session.store import Session
from cellconsole.study.live import LiveStudy
from cellconsole.util.errors import InputError


def refresh_status(session: Session) -> None:
    """Log any new decision, and rewrite `status.json` unless a running console will do that itself."""
    if session.state.fleet:
        return  # Its decision and its status are the whole study's.
    live = LiveStudy(session)
    live.log_changes()
    with suppress(Held, InputError, OSError), hold_session(session.folder):
        before = read_status(session.folder)
        write_status(session.folder, cast(Status, {**before, **Mask(live).standing()}))
