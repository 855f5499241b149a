"""`cellconsole verify`: check a record against itself."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.session.folder import find_session

if TYPE_CHECKING:
    from cellconsole.archive.verify.findings import Findings


def verify(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH",
            help="A session, bundle or archive: a folder or a zip. Default: the newest session.",
        ),
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head hash that was kept elsewhere.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a session, a bundle or an archive.

    It checks every hash, derives the order again, recomputes the figures, and names what differs.
    """
    from cellconsole import api

    print_findings(api.verify(path or find_session(None).path, head=head), as_json)


def print_findings(found: "Findings", as_json: bool) -> None:
    if as_json:
        print_json(found.to_dict())
    else:
        print_lines(found.lines())
    if not found.ok:
        raise typer.Exit(1)
