"""The logged step that opens a session's results, and the check that it has been taken."""

from cellconsole.session.events import Unblinded
from cellconsole.session.signing import signed
from cellconsole.session.store import Session
from cellconsole.util.errors import StillBlindError


def unblind(session: Session, by: str, reason: str) -> None:
    session.require_whole_study()
    by, reason = signed(by, reason, "Unblinding")
    _ = session.allocation  # Log nothing for an account that cannot open it.
    session.record(Unblinded(by=by, reason=reason))


def is_unblinded(session: Session) -> bool:
    return bool(session.state.unblindings) or session.protocol.display == "open"


def require_unblinded(session: Session) -> None:
    if not is_unblinded(session):
        raise StillBlindError(still_blind(session))


def still_blind(session: Session) -> str:
    return (
        f"{session.folder.path} is still blind. `cellconsole status` shows what may be seen; "
        f"`cellconsole unblind {session.folder.quoted} --by NAME --reason TEXT` opens it, and is logged."
    )
