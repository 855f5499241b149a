"""`cellconsole run` and `loader`: the operator's console, and the view of whoever loads the policies."""

import time
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import FleetUrl, SessionDir, StudyName, at_terminal, print_lines
from cellconsole.session.folder import Folder, find_session, new_folder, refuse_if_moved
from cellconsole.util.errors import InputError


def run(
    protocol: Annotated[
        Path | None, typer.Argument(metavar="PROTOCOL", help="A protocol file. Not needed to resume.")
    ] = None,
    cell: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The cell file. On a resume, default: the last one used."),
    ] = None,
    session: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The session's folder. It resumes if it holds one.")
    ] = None,
    operator: Annotated[str | None, typer.Option(metavar="NAME", help="Sign in under this name.")] = None,
    fleet: FleetUrl = None,
    study: StudyName = None,
    unattended: Annotated[
        bool,
        typer.Option("--unattended", help="In a guarded cell: ask once, at the console, and then run alone."),
    ] = False,
) -> None:
    """Open the operator's console. It begins a new session, or resumes one."""
    from cellconsole.api.console_run import require_unattended
    from cellconsole.cli.console import open_console
    from cellconsole.session.store import Session
    from cellconsole.spec.plan import load_plan
    from cellconsole.spec.wiring import load_wiring

    for named in filter(None, (protocol, session)):
        refuse_if_moved(Folder(named))
    if protocol and protocol.is_dir() and session is None:
        protocol, session = None, protocol
    plan = load_plan(protocol) if protocol else None
    wiring = load_wiring(cell) if cell else None
    if plan and wiring:
        wiring.check_protocol(plan.protocol)
        if unattended:
            require_unattended(plan.protocol, wiring.cell)
    joining = None
    if study and not fleet:
        raise InputError("--study names a study in a database. Give --fleet URL too.")
    if fleet:
        from cellconsole.api.fleet import Joining
        from cellconsole.fleet.database import DatabaseError

        try:
            joining = Joining.of(fleet, study, plan)
        except DatabaseError:  # A cell that has joined goes on with its block, and waits.
            if not (session and Folder(session).holds_session and Session(Folder(session)).state.fleet):
                raise
    name = joining.charter.name if joining else plan.protocol.name if plan else None
    folder = (Folder(session) if session else new_folder(name)) if name else find_session(session)
    if joining and wiring and not folder.holds_session:
        wiring.check_protocol(joining.protocol)
    if wiring is None and not folder.holds_session:
        raise InputError("A new session needs --cell FILE. `cellconsole new` writes one.")
    if not at_terminal():
        if folder.holds_session:
            Session(folder)  # What is wrong with the session matters more.
        raise InputError("The console needs a terminal. Use `ssh -t` or tmux; `simulate` needs none.")
    open_console(folder, plan, wiring, operator, joining, fleet, unattended=unattended)


def loader(session: SessionDir = None) -> None:
    """Tell a second person which policy to load. Keep it out of the operator's sight."""
    from cellconsole.cell.drivers.manual import LoadRequests
    from cellconsole.session.store import Session

    opened = Session(find_session(session))
    _ = opened.allocation  # Refuses an account that may not know.
    requests = LoadRequests(opened.folder.sealed)
    print("Waiting for the console. Ctrl+C ends this.")
    print("It may first ask for every policy twice, to time the loads. Work at your usual pace.", flush=True)
    while True:
        if (request := requests.pending()) is None:
            time.sleep(0.05)
            continue
        print_lines([f"{request['ticket']}: load {request['policy']}, even if it is loaded already."])
        typer.prompt("Then press Enter", default="", show_default=False)
        requests.answer(request["token"])
