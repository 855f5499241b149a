"""`cellconsole recover`: the logged way to go on with a log that has lost its end."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.session.folder import find_session
from cellconsole.util.text import count


def recover(
    session: Annotated[Path, typer.Argument(metavar="DIR", help="The session's folder.")],
    *,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decides to go on.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What happened to the log.")],
    as_json: AsJson = False,
) -> None:
    """Go on with a log that has lost its end. It is logged, and is a deviation.

    If a copy has the whole log, put that back instead: what is lost no longer counts after this.
    """
    from cellconsole.results.status_refresh import refresh_status
    from cellconsole.session import recovery

    opened = recovery.recover(find_session(session), by, reason)
    refresh_status(opened)
    event, trials = opened.state.recoveries[-1].event, opened.state.totals.trials
    if as_json:
        found = {"signs": event.signs, "behind": event.behind, "tickets": event.tickets, "files": event.files}
        print_json({**found, "trials_done": trials, "head": opened.log.head})
        return
    print_lines(
        [
            "Recovered, and logged as a deviation:",
            *(f"  {each}" for each in event.signs),
            f"The session goes on from {count(trials, 'trial')}. Every file is kept.",
            f"Next: cellconsole run --session {opened.folder.quoted}",
        ]
    )
