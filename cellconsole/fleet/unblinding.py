"""A cell's log must show the study's unblinding before any grades that were imported after it."""

from cellconsole.fleet.copies import CellLog
from cellconsole.fleet.database import Database
from cellconsole.fleet.reporting import adopt, membership
from cellconsole.fleet.store import StudyStore
from cellconsole.session.store import Session


def learn_of_unblinding(session: Session, database: Database) -> None:
    """Ask the database, and log an unblinding that the cell has not heard of. It waits for the answer.

    It refuses a copy of the cell's folder, whose changes could never be reported. It asks even after the
    unblinding, since the gate would go on passing on the old grades if the new ones missed the database.
    """
    store = StudyStore(database, membership(session).study)
    charter = store.require_own_folder(session.started.session, CellLog.of(session))
    # Another study of the same name says nothing of this one, and `adopt` refuses it.
    if charter.done("unblind") or charter.id != membership(session).study_id:
        adopt(session, charter)
