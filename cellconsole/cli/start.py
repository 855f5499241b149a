"""`cellconsole` with no command."""

import re
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from cellconsole.results.status_text import progress
from cellconsole.session.folder import all_sessions
from cellconsole.session.status import read_status
from cellconsole.tui.start import StartApp
from cellconsole.util.errors import ConsoleError

_MOST_LISTED = 20


def start() -> None:
    from cellconsole.cli.demo import demo
    from cellconsole.cli.run import run

    choice = start_app(Path()).run_to_end()
    if choice is None:
        return
    if choice.action == "demo":
        demo()
    elif choice.action == "resume":
        run(session=choice.paths[0])
    else:
        run(choice.paths[0], choice.paths[1])


def start_app(here: Path) -> StartApp:
    sessions: dict[Path, tuple[str, str]] = {}
    ended: dict[Path, tuple[str, str]] = {}
    for folder in all_sessions()[:_MOST_LISTED]:
        sessions[folder.path] = (f"Resume {folder.path.name}", "")
        with suppress(ConsoleError):
            seen = read_status(folder)
            about = [folder.path.name, progress(seen), seen["headline"], *["SIMULATED"] * seen["simulated"]]
            about[1:1] = ["CRASHED"] * (seen["console"] == "dead")
            del sessions[folder.path]
            listed, verb = (sessions, "Resume") if seen["decision"] == "continue" else (ended, "Look at")
            listed[folder.path] = (f"{verb} {seen['name']}", " · ".join(about))
    protocols, cells = _with_key(here, "policies"), _with_key(here, "controller|cameras|fixtures|drivers")
    return StartApp(sessions | ended, protocols, cells, review)


def review(protocol: Path, cell: Path) -> tuple[list[str], bool]:
    from cellconsole import api
    from cellconsole.pages.text import as_text

    try:
        found = api.doctor(cell, protocol)
        found.ports.clear()
        return [*found.lines(), "", *as_text(api.plan(protocol).document, 78)], found.ok
    except ConsoleError as error:
        return ["This cannot be locked", *(f"  {line}" for line in str(error).splitlines())], False


def _with_key(here: Path, keys: str) -> list[Path]:
    """The YAML files here, or one folder down, that have one of these keys."""
    found = []
    for path in islice(chain(here.glob("*.y*ml"), here.glob("[!.]*/*.y*ml")), 500):
        with suppress(OSError), path.open("rb") as file:
            if re.search(rf"(?im)^(\xef\xbb\xbf)?({keys}) *:".encode("latin-1"), file.read(100_000)):
                found.append(path)
    return sorted(found)[:_MOST_LISTED]
