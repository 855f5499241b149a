"""`cellconsole report` and `review`: pages about a session."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_document, print_json, print_lines, progress_bar
from cellconsole.util.text import count

if TYPE_CHECKING:
    from cellconsole.pages.report.content import Report


def report(
    session: SessionDir = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An HTML file, or JSON if it ends in .json. Default: report.html."),
    ] = None,
    review: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Link to this review.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write the validation report. Until unblinding, it is masked like the console."""
    from cellconsole import api

    out = out or (None if as_json else Path("report.html"))
    print_report(api.open_session(session).report(out, review=review), out, as_json=as_json)


def print_report(made: "Report", out: Path | None, *, as_json: bool = False) -> None:
    from cellconsole.pages.report.document import report_head, report_summary

    if as_json:
        print_json(made.to_dict())
        return
    print_document(report_summary(made))
    masked = " It is masked: `cellconsole unblind` names the policies." if made.masked else ""
    print_lines(["", f"Wrote {out}.{masked}", f"Keep this head hash elsewhere: {report_head(made)}"])


def review(
    session: SessionDir = None,
    *,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder.")],
    as_json: AsJson = False,
) -> None:
    """Write an offline page for looking through the footage. The session must be unblinded."""
    from cellconsole import api
    from cellconsole.pages.review import PAGE

    with progress_bar("Copying the clips") as progress:
        trials = api.open_session(session).review(out, progress=progress)
    if as_json:
        print_json({"out": str(out), "trials": trials})
    else:
        print_lines([f"Wrote {count(trials, 'trial')}. Open {out / PAGE} in a browser."])
