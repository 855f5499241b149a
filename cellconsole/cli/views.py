"""`cellconsole status`, `watch` and `sessions`. They only read `status.json`, and take no lock."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, at_terminal, print_json, print_lines
from cellconsole.cli.status import show_status
from cellconsole.results.status_text import progress
from cellconsole.session.folder import find_session, named_session, sessions_home
from cellconsole.session.status import Status, age, read_status
from cellconsole.util.errors import InputError
from cellconsole.util.text import duration, fit


def status(
    session: SessionDir = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Return when a decision falls. Exit 1 if the console dies first.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print a session's progress, decision and masked results."""
    show_status(session, wait=wait, as_json=as_json)


def watch(
    session: SessionDir = None,
    unblinded: Annotated[
        bool, typer.Option("--unblinded", help="Show results by name. This is a logged unblinding.")
    ] = False,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who unblinds. Default: this account.")
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")] = "watch --unblinded",
) -> None:
    """Follow a session live, read-only."""
    folder = named_session(session) if unblinded else find_session(session)
    read_status(folder)
    if not at_terminal():
        raise InputError("`watch` needs a terminal. Use `ssh -t`, or `cellconsole status`.")
    named = None
    if unblinded:
        import getpass

        from cellconsole.cli.results import follow_unblinded

        named = follow_unblinded(session, by or getpass.getuser(), reason)
    from cellconsole.tui.watch import WatchApp

    WatchApp(lambda: read_status(folder), named).run_to_end()


def sessions(
    home: Annotated[
        Path | None, typer.Argument(metavar="FOLDER", help="A folder of sessions. Default: your own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List sessions, most recently used first."""
    from cellconsole.api import folders

    found = folders.sessions(home)
    if as_json:
        print_json(found.to_dict())
        return
    lines = []
    for listed in found.sessions:
        lines += [str(listed.session), f"  {_about(listed.status) if listed.status else listed.error}"]
    print_lines(lines or [f"No sessions in {home or sessions_home()}. `cellconsole demo` makes one."])


def _about(seen: Status) -> str:
    console = "running" if seen["console"] == "running" else f"{seen['console']} {duration(age(seen))} ago"
    parts = [fit(seen["name"], 40).rstrip(), progress(seen), seen["headline"], console]
    return " · ".join([*parts, "SIMULATED"] if seen["simulated"] else parts)
