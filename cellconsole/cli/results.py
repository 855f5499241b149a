"""`cellconsole unblind` and `results`: the policies by name."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import (
    AsJson,
    NamedSessionDir,
    SessionDir,
    at_terminal,
    print_json,
    print_lines,
    text_width,
)
from cellconsole.results.status_text import unblinding_warning
from cellconsole.session.folder import named_session
from cellconsole.util.errors import CheckError

if TYPE_CHECKING:
    from cellconsole.session.store import Session


def unblind(
    session: NamedSessionDir = None,
    *,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who opens it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    as_json: AsJson = False,
) -> None:
    """Open the allocation. It is logged, and before the decision it is a deviation."""
    opened = _unblinded(session, by, reason)
    early = opened.state.unblindings[-1].early
    if as_json:
        print_json({"unblinded": True, "early": early, "head": opened.log.head})
    else:
        print_lines(["Unblinded, and logged.", f"Next: cellconsole results {opened.folder.quoted}"])


def results(session: SessionDir = None, as_json: AsJson = False) -> None:
    """Print the verdict and the results by name. The session must be unblinded."""
    from cellconsole import api
    from cellconsole.results.text import results_lines

    found = api.open_session(session).results()
    if as_json:
        print_json(found.to_dict())
    else:
        print_lines(results_lines(found, text_width()))


def follow_unblinded(path: Path | None, by: str, reason: str) -> Callable[[int], list[str]]:
    """Unblind, and give a function from a width to the latest results."""
    from cellconsole.results.text import results_lines
    from cellconsole.results.unblinded import unblinded_results
    from cellconsole.study.live import LiveStudy

    live = LiveStudy(_unblinded(path, by, reason))

    def lines(width: int) -> list[str]:
        live.session.log.catch_up()
        return results_lines(unblinded_results(live), width)

    return lines


def _unblinded(path: Path | None, by: str, reason: str) -> "Session":
    from cellconsole.results import unblinded
    from cellconsole.results.status_refresh import refresh_status
    from cellconsole.session.store import Session
    from cellconsole.study.grading import grades_owed
    from cellconsole.study.live import LiveStudy

    (session := Session(named_session(path))).require_whole_study()
    warning = unblinding_warning(LiveStudy(session).decision, grades_owed(session))
    if warning and not unblinded.is_unblinded(session):
        print(warning, file=sys.stderr)
        if at_terminal() and not typer.confirm("Unblind it now? That cannot be undone", err=True):
            raise CheckError("It is still blind.")
    unblinded.unblind(session, by, reason)
    refresh_status(session)
    return session
