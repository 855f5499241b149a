"""Going on with a log that has lost its end. Nothing in the folder is removed or written over."""

import hashlib
import secrets
from collections.abc import Iterator

from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.locks import hold_session
from cellconsole.session.signing import signed
from cellconsole.session.store import Session, keep_sealed
from cellconsole.util.errors import InputError
from cellconsole.util.files import file_hash


def recover(folder: Folder, by: str, reason: str) -> Session:
    """Log a recovery, and return the reopened session. The last of its `recoveries` says what was found."""
    by, reason = signed(by, reason, "A recovery")
    _ = Session(folder, as_found=True).allocation  # Log nothing for an account that could not go on.
    with hold_session(folder):
        session = Session(folder, as_found=True)
        signs = session.signs
        if not signs.found:
            raise InputError(f"{folder.path} needs no recovery: its log accounts for everything in it.")
        with session.log.locked():
            kept = [*signs.files, *_keep(folder, session.log.unread())]
            recovered = ev.Recovered(
                by=by,
                reason=reason,
                signs=tuple(signs.found),
                behind=signs.behind,
                tickets=tuple(signs.tickets),
                files={name: file_hash(folder.path / name) for name in kept},
                salt=secrets.token_hex(8),
                lost_head=signs.lost_head,
            )
            session.record(recovered, *_consequences(session))
    return Session(folder)


def _keep(folder: Folder, damaged: bytes) -> list[str]:
    """Save a damaged last line, and list its path.

    It goes in `sealed/`, since it may hold any old disk data.
    """
    if not damaged:
        return []
    path = folder.damaged / f"{hashlib.sha256(damaged).hexdigest()[:16]}.bin"
    keep_sealed(folder, path, damaged)
    return [path.relative_to(folder.path).as_posix()]


def _consequences(session: Session) -> Iterator[ev.Event]:
    """The events that a recovery adds: closing the open attempt, and any halt or unblinding that was lost.

    The open attempt may have run during the lost events, so its ticket must not run again.
    """
    attempt, signs = session.state.current, session.signs
    if attempt and attempt.started_at is None:
        score = ev.Score(outcome="void", void_reason=ev.NOT_STARTED, note="The log lost what became of it.")
        yield ev.Scored(ticket=attempt.ticket, score=score, by="console")
    elif attempt and attempt.episode is None and signs.behind:
        # The controller is not asked, as it is after a crash: its answer may be about a later episode.
        yield ev.EpisodeEnded(ticket=attempt.ticket, ending="interrupted")
    if signs.halted:
        yield ev.StudyClosed(by="the recovery", reason="status.json showed a halt that the log had lost")
    if signs.unblinded:
        yield ev.Unblinded(by="someone", reason="the log lost the event, and status.json showed it")
