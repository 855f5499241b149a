"""A cell's log must show the study's unblinding before any score that was changed after it."""

from cellconsole.fleet.database import Database
from cellconsole.fleet.reporting import adopt, membership
from cellconsole.fleet.store import StudyStore
from cellconsole.session.store import Session


def learn_of_unblinding(session: Session, database: Database) -> None:
    """Ask the database, and log an unblinding that the cell has not heard of. It waits for the answer."""
    if session.state.unblindings:
        return
    charter = StudyStore(database, membership(session).study).read()[0].charter
    # Another study of the same name says nothing of this one, and `adopt` refuses it.
    if charter.done("unblind") or charter.id != membership(session).study_id:
        adopt(session, charter)
