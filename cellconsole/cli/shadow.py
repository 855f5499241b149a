"""`cellconsole shadow`: what a candidate would have done, beside what was done."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_document, print_json
from cellconsole.cli.result_flags import Encoding


def shadow(
    log: Annotated[
        Path | None,
        typer.Argument(metavar="[LOG]", help="A log of actions, or a session. Default: the newest session."),
    ] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH", help="A dimension's limits; `all` sets the rest. Repeatable."),
    ] = None,
    limits: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML with a line such as `wrist: [-1, 1]` for each.")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use only the first N actions of each chunk.")
    ] = None,
    worst: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Moments to list.")] = 5,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Compare a shadow policy's actions with those executed."""
    from cellconsole import api
    from cellconsole.external.shadow.document import shadow_document

    found = api.shadow(log, limit=limit or (), limits=limits, horizon=horizon, worst=worst, encoding=encoding)
    if as_json:
        print_json(found.to_dict())
    else:
        print_document(shadow_document(found), 80)
