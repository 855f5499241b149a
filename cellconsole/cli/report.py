"""`cellconsole report` and `review`: pages about a session."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines, progress_bar
from cellconsole.session.folder import find_session
from cellconsole.util.text import count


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
    from cellconsole.pages.report.content import session_report
    from cellconsole.pages.report.page import write_report
    from cellconsole.pages.review import link_to
    from cellconsole.session.store import Session

    opened = Session(find_session(session))
    made = session_report(opened)
    if out or not as_json:
        out = out or Path("report.html")
        write_report(made, out, link_to(review, out) if review else None)
    if as_json:
        print_json(made.as_json())
        return
    masked = " It is masked: `cellconsole unblind` names the policies." if made.masked else ""
    print_lines(
        [*made.verdict, "", f"Wrote {out}.{masked}", f"Keep this head hash elsewhere: {opened.log.head}"]
    )


def review(
    session: SessionDir = None,
    *,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder.")],
    as_json: AsJson = False,
) -> None:
    """Write an offline page for looking through the footage. The session must be unblinded."""
    from cellconsole.pages.review import PAGE, write_review
    from cellconsole.session.store import Session

    with progress_bar("Copying the clips") as progress:
        trials = write_review(Session(find_session(session)), out, progress)
    if as_json:
        print_json({"out": str(out), "trials": trials})
    else:
        print_lines([f"Wrote {count(trials, 'trial')}. Open {out / PAGE} in a browser."])
