"""`cellconsole gate`: the answer for a release pipeline."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines, write_over
from cellconsole.errors import InputError


def gate(
    session: SessionDir = None,
    *,
    candidate: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the only policy, or the second of two.")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until there is an answer.")] = False,
    unblind: Annotated[
        bool, typer.Option("--unblind", help="Open a finished session that owes no grades. It is logged.")
    ] = False,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who unblinds.")] = None,
    allow_simulated: Annotated[
        bool, typer.Option("--allow-simulated", help="Let a simulated session pass.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a candidate may ship. Exit 0 if so, 1 if not, and 3 if there is no answer yet."""
    from cellconsole import api
    from cellconsole.evidence import gate as formats
    from cellconsole.plain_text import wrapped

    if unblind != bool(by and by.strip()):
        raise InputError("--unblind and --by NAME go together. Give both, or neither.")
    opened, told = api.open_session(session), None
    while (
        found := opened.gate(candidate, allow_simulated=allow_simulated, unblind_by=by)
    ).result == "no_answer" and wait:
        if found.reasons != told:
            print("Waiting.", *(told := found.reasons), file=sys.stderr, flush=True)
        while opened.head() == found.head:
            time.sleep(0.5)
    for path, written in ((junit, formats.junit), (markdown, formats.markdown)):
        if path:
            write_over(path, written(found), opened.path)
    if as_json:
        print_json(found.to_dict())
    else:
        headline, *rest = formats.gate_lines(found)
        print_lines([headline, *(line for each in rest for line in wrapped(each.strip(), 100))])
    raise typer.Exit(found.exit_status)
