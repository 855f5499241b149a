"""`cellconsole gate`: the answer for a release pipeline."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_document, print_json
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import write_output

if TYPE_CHECKING:
    from cellconsole.api.study import OpenStudy
    from cellconsole.results.gate import GateResult

CandidateOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: the only policy, or the second of two.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Wait until there is an answer.")]
UnblindOption = Annotated[
    bool, typer.Option("--unblind", help="Open a finished study that owes no grades. It is logged.")
]
Accept = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KIND",
        help="Accept the doubts of this kind, unless their facts change. It is logged. May be repeated.",
    ),
]
Signer = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who unblinds or accepts.")]
Why = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why the doubts are accepted.")]
AllowSimulated = Annotated[bool, typer.Option("--allow-simulated", help="Let a simulated study pass.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write Markdown.")]


def gate(
    session: SessionDir = None,
    *,
    candidate: CandidateOption = None,
    wait: Wait = False,
    unblind: UnblindOption = False,
    accept: Accept = None,
    by: Signer = None,
    reason: Why = None,
    allow_simulated: AllowSimulated = False,
    junit: Junit = None,
    markdown: Markdown = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a candidate may ship. Exit 0 if so, 1 if not, and 3 if there is no answer yet."""
    from cellconsole import api

    asked = Asked(candidate, wait, unblind, accept or [], by or "", reason or "", allow_simulated)
    opened = api.open_session(session)
    announce(answer(opened, asked, opened.head), junit, markdown, as_json)


@dataclass(frozen=True)
class Asked:
    """The flags that `gate` and `fleet gate` share."""

    candidate: str | None
    wait: bool
    unblind: bool
    accept: list[str]
    by: str
    reason: str
    allow_simulated: bool

    def __post_init__(self) -> None:
        if self.accept and not (self.by.strip() and self.reason.strip()):
            raise InputError(
                "Accepting a doubt is logged with a name and a reason. Give --by NAME and --reason TEXT."
            )
        if not self.accept and self.unblind != bool(self.by.strip()):
            raise InputError("--unblind and --by NAME go together. Give both, or neither.")
        if self.reason and not self.accept:
            raise InputError(
                "--reason says why a doubt is accepted. Give --accept KIND too, or leave it out."
            )


def answer(study: "OpenStudy", asked: Asked, head: Callable[[], str] | None) -> "GateResult":
    """While it waits, it asks again whenever `head`, if there is one, is not the last answer's."""
    told, unblind_by = None, asked.by if asked.unblind else None
    while True:
        found = study.gate(asked.candidate, allow_simulated=asked.allow_simulated, unblind_by=unblind_by)
        if found.result != "no_answer" or not asked.wait:
            break
        if found.reasons != told:
            print("Waiting.", *(told := found.reasons), file=sys.stderr, flush=True)
        time.sleep(0.5)
        while head and head() == found.head:
            time.sleep(0.5)
    if kinds := [kind.strip() for listed in asked.accept for kind in listed.split(",")]:
        return study.accept(
            kinds,
            by=asked.by,
            reason=asked.reason,
            candidate=asked.candidate,
            allow_simulated=asked.allow_simulated,
        )
    return found


def announce(found: "GateResult", junit: Path | None, markdown: Path | None, as_json: bool) -> None:
    """Write and print the answer, and end the command with its exit status."""
    from cellconsole.pages.junit import as_junit
    from cellconsole.pages.markdown import as_markdown
    from cellconsole.results.gate_document import gate_document

    if junit:
        write_output(junit, as_junit(found))
    if markdown:
        write_output(markdown, as_markdown(gate_document(found)))
    if as_json:
        print_json(found.to_dict())
    else:
        print_document(gate_document(found).short(), 100)
    raise typer.Exit(found.exit_status)
