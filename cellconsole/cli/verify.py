"""`cellconsole verify`: check a record against itself."""

import re
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.session.folder import find_session
from cellconsole.util.errors import InputError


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
    from cellconsole.archive.verify.path import verify_path

    if head is not None and not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise InputError("--head takes all 64 hexadecimal digits of a head hash. Copy it from the report.")
    found = verify_path(path or find_session(None).path, head)
    if as_json:
        print_json(found.to_dict())
    else:
        print_lines(found.lines())
    if not found.ok:
        raise typer.Exit(1)
