"""`cellconsole report`: the validation report."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines
from cellconsole.session.folder import find_session


def report(
    session: SessionDir = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An HTML file, or JSON if it ends in .json. Default: report.html."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the validation report. Until unblinding, it is masked like the console."""
    from cellconsole.evidence.report.content import session_report
    from cellconsole.evidence.report.page import write_report
    from cellconsole.session.store import Session

    opened = Session(find_session(session))
    made = session_report(opened)
    if out or not as_json:
        out = out or Path("report.html")
        write_report(made, out)
    if as_json:
        print_json(made.as_json())
        return
    masked = " It is masked: `cellconsole unblind` names the policies." if made.masked else ""
    print_lines(
        [*made.verdict, "", f"Wrote {out}.{masked}", f"Keep this head hash elsewhere: {opened.log.head}"]
    )
