"""`cellconsole unblind` and `results`: the policies by name."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines
from cellconsole.session.folder import Folder, find_session


def unblind(
    session: SessionDir = None,
    *,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who opens it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    as_json: AsJson = False,
) -> None:
    """Open the allocation. It is logged, and before the decision it is a deviation."""
    from cellconsole.analysis import named
    from cellconsole.analysis.idle_status import refresh_status
    from cellconsole.session.store import Session

    opened = Session(find_session(session))
    named.unblind(opened, by, reason)
    refresh_status(opened)
    early = opened.state.unblindings[-1].early
    if as_json:
        print_json({"unblinded": True, "early": early, "head": opened.log.head})
    else:
        deviation = " It came before the decision, so the report lists it as a deviation." if early else ""
        print_lines(
            [f"Unblinded, and logged.{deviation}", f"See `cellconsole results {opened.folder.path}`."]
        )


def results(session: SessionDir = None, as_json: AsJson = False) -> None:
    """Print the verdict and the results by name, once the session is unblinded."""
    from cellconsole.analysis.named import named_results
    from cellconsole.analysis.replay import Replay
    from cellconsole.analysis.results_text import results_lines
    from cellconsole.session.store import Session

    found = named_results(Replay(Session(find_session(session))))
    if as_json:
        print_json(asdict(found))
    else:
        print_lines(results_lines(found, min(shutil.get_terminal_size().columns, 110)))


def follow_named(folder: Folder, by: str, reason: str) -> Callable[[int], list[str]]:
    """Unblind, and give a function from a width to the latest results."""
    from cellconsole.analysis import named
    from cellconsole.analysis.idle_status import refresh_status
    from cellconsole.analysis.replay import Replay
    from cellconsole.analysis.results_text import results_lines
    from cellconsole.session.store import Session

    session = Session(folder)
    named.unblind(session, by, reason)
    refresh_status(session)
    replay = Replay(session)

    def lines(width: int) -> list[str]:
        session.log.catch_up()
        return results_lines(named.named_results(replay), width)

    return lines
