"""`cellconsole unblind` and `results`: the policies by name."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import (
    AsJson,
    Full,
    NamedSessionDir,
    SessionDir,
    at_terminal,
    print_json,
    print_lines,
    text_width,
)
from cellconsole.session.folder import named_session
from cellconsole.util.errors import CheckError

if TYPE_CHECKING:
    from cellconsole.api.study import OpenStudy
    from cellconsole.results.answer import StudyResults


def unblind(
    session: NamedSessionDir = None,
    *,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who opens it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    as_json: AsJson = False,
) -> None:
    """Open the allocation. It is logged, and before the decision it is a deviation."""
    from cellconsole import api

    opened = api.open_session((folder := named_session(session)).path)
    early = unblind_if_confirmed(opened, by, reason)
    if as_json:
        print_json({"unblinded": True, "early": early, "head": opened.head()})
    else:
        print_lines(["Unblinded, and logged.", f"Next: cellconsole results {folder.quoted}"])


def unblind_if_confirmed(study: "OpenStudy", by: str, reason: str) -> bool:
    """At a terminal it asks first, if it is too soon. Gives whether the decision had yet to fall."""
    if warning := study.unblinding_warning():
        print(warning, file=sys.stderr)
        if at_terminal() and not typer.confirm("Unblind it now? That cannot be undone", err=True):
            raise CheckError("It is still blind.")
    study.unblind(by=by, reason=reason)
    return study.decision() == "continue"


def results(session: SessionDir = None, full: Full = False, as_json: AsJson = False) -> None:
    """Print the gate's answer, the verdict and the results by name, once unblinded."""
    from cellconsole import api

    print_results(api.open_session(session).results(), full=full, as_json=as_json)


def print_results(found: "StudyResults", *, full: bool = False, as_json: bool = False) -> None:
    from cellconsole.pages.text import results_lines

    if as_json:
        print_json(found.to_dict())
    else:
        print_lines(results_lines(found, text_width(), full=full))


def follow_unblinded(path: Path | None, by: str, reason: str) -> Callable[[int], list[str]]:
    """Unblind, and give a function from a width to the latest results."""
    from cellconsole import api
    from cellconsole.pages.text import results_lines

    unblind_if_confirmed(opened := api.open_session(named_session(path).path), by, reason)
    return lambda width: results_lines(opened.results(verify=False), width)
