"""Sessions' folders: listing them, and recovering one whose log has lost its end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cellconsole.api.arguments import AnyPath
from cellconsole.results.status_refresh import refresh_status
from cellconsole.session import recovery
from cellconsole.session.folder import all_sessions, given_path, named_session
from cellconsole.session.status import Status, read_status
from cellconsole.util.errors import ConsoleError, InputError
from cellconsole.util.jsonable import Jsonable

_LISTED_KEYS = ("name", "decision", "trials_done", "console", "simulated", "unblinded")


@dataclass(frozen=True)
class ListedSession:
    """A session's folder with its masked status, or with the reason why that cannot be read."""

    session: Path
    status: Status | None
    error: str | None = None


@dataclass(frozen=True)
class SessionList(Jsonable):
    """Sessions, most recently used first. Each has its `session`, and a masked `status` or an `error`."""

    sessions: list[ListedSession]

    def _shape(self) -> dict[str, Any]:
        rows = []
        for listed in self.sessions:
            status = dict(listed.status or {})
            about = {key: status[key] for key in _LISTED_KEYS} if status else {"error": listed.error}
            rows.append({"session": str(listed.session), **about})
        return {"sessions": rows}


@dataclass(frozen=True, kw_only=True)
class Recovery(Jsonable):
    """What a recovery found and logged. `behind` says that events were lost, and not only damaged."""

    signs: tuple[str, ...]
    behind: bool
    tickets: tuple[str, ...]
    files: dict[str, str]
    trials_done: int
    head: str


def sessions(folder: AnyPath | None = None) -> SessionList:
    """The sessions in a folder, or else this account's. It needs only read access."""
    home = None if folder is None else given_path(folder)
    if home and not home.is_dir():
        raise InputError(f"{home} is no folder. Check the path.")
    listed = []
    for found in all_sessions(home):
        try:
            listed.append(ListedSession(found.path, read_status(found)))
        except ConsoleError as error:
            listed.append(ListedSession(found.path, None, str(error)))
    return SessionList(listed)


def recover(session: AnyPath, *, by: str, reason: str) -> Recovery:
    """Go on with a log that has lost its end. It is logged, cannot be undone, and is a deviation."""
    opened = recovery.recover(named_session(None if session is None else given_path(session)), by, reason)
    refresh_status(opened)
    event = opened.state.recoveries[-1].event
    return Recovery(
        signs=event.signs,
        behind=event.behind,
        tickets=event.tickets,
        files=event.files,
        trials_done=opened.state.totals.trials,
        head=opened.log.head,
    )
