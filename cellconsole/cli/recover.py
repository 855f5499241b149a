"""`cellconsole recover`: the logged way to go on with a log that has lost its end."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.util.system import shell_word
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
    from cellconsole.api import folders

    done = folders.recover(session, by=by, reason=reason)
    if as_json:
        print_json(done.to_dict())
        return
    print_lines(
        [
            "Recovered, and logged as a deviation:",
            *(f"  {sign}" for sign in done.signs),
            f"The session goes on from {count(done.trials_done, 'trial')}. Every file is kept.",
            f"Next: cellconsole run --session {shell_word(session)}",
        ]
    )
