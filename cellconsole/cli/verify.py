"""`cellconsole verify`: check a record against itself."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.session.folder import find_session


def verify(
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A session. Default: the newest session.")
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head hash that was kept elsewhere.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the log's chain, the frozen files, the clips and the allocation."""
    from cellconsole.evidence.verify import verify_session

    found = verify_session(find_session(path), head)
    if as_json:
        print_json({"ok": found.ok, **asdict(found)})
    else:
        print_lines(found.lines())
    if not found.ok:
        raise typer.Exit(1)
