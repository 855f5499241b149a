"""The command to suggest when a console or a simulation ends."""

import shlex

from cellconsole.session.folder import Folder
from cellconsole.session.status import Standing
from cellconsole.util.errors import ConsoleError


def next_command(status: Standing, folder: Folder) -> str:
    if status["decision"] == "continue":
        return f"cellconsole run --session {folder.quoted}"
    if status["grades_owed"]:
        return f"cellconsole grades status {folder.quoted}"
    if "cells" in status:
        return f"cellconsole fleet status {fleet_flags(folder)}"
    if status["unblinded"] or status["results"]["display"] == "open":
        return f"cellconsole report {folder.quoted} --out report.html"
    return f"cellconsole unblind {folder.quoted} --by NAME --reason TEXT"


def fleet_flags(folder: Folder, moved_to: str | None = None) -> str:
    """The flags that name this cell's study, with no password. `moved_to` is its database's new address."""
    from cellconsole.api.fleet import remembered_address
    from cellconsole.fleet.database import Database
    from cellconsole.fleet.reporting import membership
    from cellconsole.session.store import Session

    try:
        session = Session(folder)
        address = Database(moved_to or remembered_address(session)).address
        return shlex.join(["--db", address, "--study", membership(session).study])
    except ConsoleError:  # As for an account that cannot read sealed/.
        return "--db YOUR_DATABASE"
