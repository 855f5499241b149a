"""`cellconsole amend` and `close`: changing a study that has begun, and ending one."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, By, Reason, at_terminal, hashing, print_json, print_lines
from cellconsole.util.errors import CheckError, InputError

if TYPE_CHECKING:
    from cellconsole.api.amending import Proposal

NamedSession = Annotated[Path, typer.Argument(metavar="DIR", help="The session's folder.")]
Edited = Annotated[Path, typer.Argument(metavar="PROTOCOL", help="The edited protocol file.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]
_CELLS_STOP = (
    "If a command changes, every cell stops until someone resumes it with the amended protocol, "
    "since the database holds no arguments."
)


def amend(
    session: NamedSession,
    protocol: Edited,
    *,
    by: By = "",
    reason: Reason = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Put an edited protocol in force. It shows what differs and what that does to the verdict."""
    from cellconsole import api

    def carry_out(confirm: Callable[["Proposal"], bool]) -> "Proposal":
        return api.open_session(session).amend(
            protocol, by=by, reason=reason, confirm=confirm, progress=hashing
        )

    amend_if_confirmed(carry_out, by, reason, yes=yes, dry_run=dry_run, as_json=as_json)


def amend_if_confirmed(
    carry_out: Callable[[Callable[["Proposal"], bool]], "Proposal"],
    by: str,
    reason: str,
    *,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    in_fleet: bool = False,
) -> None:
    if not (dry_run or (by.strip() and reason.strip())):
        raise InputError("An amendment is logged with a name and a reason. Give --by NAME and --reason TEXT.")

    def confirm(proposal: "Proposal") -> bool:
        if not as_json:
            print_lines(_lines(proposal, in_fleet=in_fleet))
        if not (yes or dry_run or at_terminal()):
            raise InputError("Nothing was changed. There is no terminal to ask at, so give --yes.")
        return not dry_run and (
            yes or typer.confirm("Amend the study? That is logged, and cannot be undone", err=True)
        )

    done = carry_out(confirm)
    if as_json:
        print_json(done.to_dict())
    elif done.logged:
        print(f"Amendment {done.version} is logged. An open console takes it up between blocks.")
    if not (done.logged or dry_run):
        raise CheckError("Nothing was changed.")


def _lines(proposal: "Proposal", *, in_fleet: bool) -> list[str]:
    from cellconsole.util.plain_text import paragraph

    may_stop_cells = in_fleet and any(change.kind == "reach" for change in proposal.changes)
    return [
        *(line for each in proposal.changes for line in (each.text, *paragraph(each.effect))),
        *(paragraph(_CELLS_STOP) if may_stop_cells else ()),
        f"The chance of a false winner or pass is then at most {proposal.false_winner_bound:.3g}.",
    ]


def close(session: NamedSession, *, by: By, reason: Reason, as_json: AsJson = False) -> None:
    """End a study as halted. It keeps the answers that its rules have given, and gets no others."""
    from cellconsole import api

    opened = api.open_session(session)
    opened.close(by=by, reason=reason)
    if as_json:
        print_json({"decision": "halted", "head": opened.head()})
    else:
        print("Closed, and logged. No further trial starts.")
