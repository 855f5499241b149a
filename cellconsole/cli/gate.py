"""`cellconsole gate`: the answer for a release pipeline."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines
from cellconsole.session.folder import named_session
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import write_output

if TYPE_CHECKING:
    from cellconsole.results.gate import GateResult

CandidateOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: the only policy, or the second of two.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Wait until there is an answer.")]
UnblindOption = Annotated[
    bool, typer.Option("--unblind", help="Open a finished study that owes no grades. It is logged.")
]
Unblinder = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who unblinds.")]
AllowSimulated = Annotated[bool, typer.Option("--allow-simulated", help="Let a simulated study pass.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")]


def gate(
    session: SessionDir = None,
    *,
    candidate: CandidateOption = None,
    wait: Wait = False,
    unblind: UnblindOption = False,
    by: Unblinder = None,
    allow_simulated: AllowSimulated = False,
    junit: Junit = None,
    markdown: Markdown = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a candidate may ship. Exit 0 if so, 1 if not, and 3 if there is no answer yet."""
    from cellconsole import api

    require_unblinder(unblind, by)
    opened = api.open_session(named_session(session).path if unblind else session)
    found = awaited(
        lambda: opened.gate(candidate, allow_simulated=allow_simulated, unblind_by=by), opened.head, wait
    )
    announce(found, junit, markdown, as_json)


def require_unblinder(unblind: bool, by: str | None) -> None:
    if unblind != bool(by and by.strip()):
        raise InputError("--unblind and --by NAME go together. Give both, or neither.")


def awaited(ask: Callable[[], "GateResult"], head: Callable[[], str] | None, wait: bool) -> "GateResult":
    """It asks again whenever `head`, if there is one, is not the last answer's."""
    told = None
    while (found := ask()).result == "no_answer" and wait:
        if found.reasons != told:
            print("Waiting.", *(told := found.reasons), file=sys.stderr, flush=True)
        time.sleep(0.5)
        while head and head() == found.head:
            time.sleep(0.5)
    return found


def announce(found: "GateResult", junit: Path | None, markdown: Path | None, as_json: bool) -> None:
    """It ends the command."""
    from cellconsole.results import gate as formats
    from cellconsole.util.plain_text import wrapped

    for path, written in ((junit, formats.junit), (markdown, formats.markdown)):
        if path:
            write_output(path, written(found))
    if as_json:
        print_json(found.to_dict())
    else:
        headline, *rest = formats.gate_lines(found)
        print_lines([headline, *(line for each in rest for line in wrapped(each.strip(), 100))])
    raise typer.Exit(found.exit_status)
