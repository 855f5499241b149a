"""`cellconsole fleet`: a study that several cells run."""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli import amend as amending
from cellconsole.cli import gate as gating
from cellconsole.cli.common import (
    AsJson,
    By,
    Reason,
    StudyName,
    at_terminal,
    hashing,
    print_json,
    print_lines,
    text_width,
)
from cellconsole.results.status_text import status_lines, unblinding_warning
from cellconsole.session.folder import find_session
from cellconsole.session.status import WHOLE_FLEET, Status
from cellconsole.util.errors import CheckError, InputError

if TYPE_CHECKING:
    from cellconsole.api.amending import Proposal
    from cellconsole.archive.verify.findings import Findings
    from cellconsole.fleet.store import StudyStore

app = typer.Typer(help="Run one study on several cells.", no_args_is_help=True, rich_markup_mode=None)
_UNVERIFIED = "The cells' logs were not verified. Name their folders to have that done."
_DB_HELP = "postgresql://USER@HOST/NAME, or the path of an SQLite file."
Db = Annotated[str, typer.Option("--db", metavar="URL", help=_DB_HELP)]
Cells = Annotated[list[Path], typer.Argument(metavar="DIR...", help="The session folder of each cell.")]


@app.command()
def create(
    protocol: Annotated[Path, typer.Argument(metavar="PROTOCOL", help="A protocol file.")],
    db: Db,
    lease_seconds: Annotated[
        float,
        typer.Option(min=1, max=86_400, metavar="N", help="A cell that is silent this long loses its block."),
    ] = 60,
    as_json: AsJson = False,
) -> None:
    """Freeze a protocol as a study that cells can join. It prints the study's name."""
    from cellconsole.api.fleet import create_study
    from cellconsole.spec.plan import load_plan

    name = create_study(load_plan(protocol), db, lease_seconds, hashing)
    print_json({"study": name}) if as_json else print(name)


@app.command()
def status(db: Db, study: StudyName = None, as_json: AsJson = False) -> None:
    """Print the study's masked results, and each cell's state."""
    seen = _status(_store(db, study))
    print_json(dict(seen)) if as_json else print_lines(
        status_lines(seen, min(shutil.get_terminal_size().columns, 120))
    )


@app.command()
def watch(db: Db, study: StudyName = None) -> None:
    """Follow the study live, read-only."""
    store = _store(db, study)
    if not at_terminal():
        raise InputError("`watch` needs a terminal. Use `ssh -t`, or `cellconsole fleet status`.")
    from cellconsole.tui.watch import WatchApp

    WatchApp(lambda: _status(store)).run_to_end()


@app.command()
def amend(
    protocol: amending.Edited,
    db: Db,
    *,
    study: StudyName = None,
    by: By = "",
    reason: Reason = "",
    yes: amending.Yes = False,
    dry_run: amending.DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Put an edited protocol in force in every cell."""
    from cellconsole.api import fleet
    from cellconsole.spec.plan import load_plan

    def carry_out(confirm: Callable[["Proposal"], bool]) -> "Proposal":
        store, edited = _store(db, study), load_plan(protocol)
        if not confirm(proposal := fleet.amendment(store.read()[0].charter, edited)):
            return proposal
        fleet.act(store, "amend", by, reason, edited)
        return replace(proposal, logged=True)

    amending.amend_if_confirmed(carry_out, by, reason, yes=yes, dry_run=dry_run, as_json=as_json)


@app.command()
def close(db: Db, by: By, reason: Reason, study: StudyName = None) -> None:
    """End the study as halted, in every cell."""
    from cellconsole.api.fleet import act

    act(_store(db, study), "close", by, reason)
    print("Closed, and logged. Each cell stops when it hears of it.")


@app.command()
def unblind(db: Db, by: By, reason: Reason, study: StudyName = None, as_json: AsJson = False) -> None:
    """Open the study's results. It is logged, and before the decision it is a deviation."""
    from cellconsole.api.fleet import act

    seen = (store := _store(db, study)).standing()
    if not seen["unblinded"] and (warning := unblinding_warning(seen["decision"], seen["grades_owed"])):
        print(warning, file=sys.stderr)
        if at_terminal() and not typer.confirm("Unblind it now? That cannot be undone", err=True):
            raise CheckError("It is still blind.")
    early = act(store, "unblind", by, reason).decision == "continue"
    print_json({"unblinded": True, "early": early}) if as_json else print("Unblinded, and logged.")


@app.command()
def results(db: Db, study: StudyName = None, as_json: AsJson = False) -> None:
    """Print the verdict, and how the cells compare."""
    from cellconsole.fleet.results import fleet_results
    from cellconsole.fleet.study import SharedStudy
    from cellconsole.results.text import results_lines

    snapshot, records = _store(db, study).read()
    found = fleet_results(SharedStudy(snapshot), records)
    print_json(found.to_dict()) if as_json else print_lines(results_lines(found, text_width()))


@app.command()
def report(
    db: Db,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ending in .html or .json.")],
    study: StudyName = None,
) -> None:
    """Write the report of an unblinded study."""
    from cellconsole.archive.whole_study import fleet_report
    from cellconsole.pages.report.page import write_report

    write_report(fleet_report(*_store(db, study).read()), out)
    print_lines([f"Wrote {out}."])


@app.command()
def gate(
    db: Db,
    cells: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR...]", help="The cells' folders, to verify them first."),
    ] = None,
    *,
    study: StudyName = None,
    candidate: gating.CandidateOption = None,
    wait: gating.Wait = False,
    unblind: gating.UnblindOption = False,
    by: gating.Unblinder = None,
    allow_simulated: gating.AllowSimulated = False,
    junit: gating.Junit = None,
    markdown: gating.Markdown = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a candidate may ship. Exit 0 if so, 1 if not, and 3 if there is no answer yet."""
    from cellconsole.api.fleet import act
    from cellconsole.archive.whole_study import fleet_gate
    from cellconsole.fleet.database import DatabaseError
    from cellconsole.results.gate import STILL_BLIND, GateResult, failing

    gating.require_unblinder(unblind, by)

    def judge(store: "StudyStore") -> GateResult:
        found = fleet_gate(*store.read(), candidate, allow_simulated=allow_simulated)
        ended = found.result != "no_answer" or found.reasons == [STILL_BLIND]
        if ended and cells and (problems := _verified(store, cells).problems):
            return failing(found, problems)
        if by and found.reasons == [STILL_BLIND]:
            act(store, "unblind", by, "The gate opened the finished study")
            return judge(store)
        if cells or found.result == "no_answer":
            return found
        return replace(found, cautions=[*found.cautions, _UNVERIFIED], verdict=[*found.verdict, _UNVERIFIED])

    def ask() -> GateResult:
        try:
            with closing((store := _store(db, study)).database):
                return judge(store)
        except DatabaseError as error:  # That is no verdict on the candidate.
            name = study or "the study"
            return GateResult(
                name=name, candidate=candidate or "the candidate", result="no_answer", reasons=[str(error)]
            )

    gating.announce(gating.awaited(ask, None, wait), junit, markdown, as_json)


@app.command()
def sync(
    cells: Cells,
    db: Annotated[
        str | None, typer.Option("--db", metavar="URL", help="Default: the one that they used.")
    ] = None,
) -> None:
    """Report cells whose consoles are closed. It rebuilds a lost database from all their folders."""
    from cellconsole.api import fleet
    from cellconsole.session.store import Session

    print_lines(status_lines(_status(fleet.sync([Session(find_session(each)) for each in cells], db))))


@app.command()
def verify(cells: Cells, db: Db, study: StudyName = None, as_json: AsJson = False) -> None:
    """Check every cell's folder, and the database against them."""
    found = _verified(_store(db, study), cells)
    print_json(found.to_dict()) if as_json else print_lines(found.lines())
    if not found.ok:
        raise typer.Exit(1)


@app.command()
def archive(
    cells: Cells,
    db: Db,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a file ending in .zip.")],
    study: StudyName = None,
) -> None:
    """Pack every cell's session with the study's report. `cellconsole verify` checks it with no database."""
    from cellconsole.api import fleet
    from cellconsole.archive.whole_study import write_fleet_archive
    from cellconsole.session.store import Session

    store, sessions = _store(db, study), [Session(find_session(each)) for each in cells]
    fleet.sync(sessions, db)
    if problems := _verified(store, cells).problems:
        raise CheckError("\n".join(["The study does not verify, so no archive was written.", *problems[:10]]))
    write_fleet_archive(sessions, out, lambda done, total: None)
    print_lines([f"Wrote {out}."])


def _store(url: str, name: str | None) -> "StudyStore":
    from cellconsole.fleet.store import open_store

    return open_store(url, name)


def _status(store: "StudyStore") -> Status:
    standing = store.standing()
    running = any(each["state"] not in ("closed", "silent") for each in standing.get("cells", ()))
    return Status(
        **standing,
        console="running" if running else "closed",
        heartbeat=time.time(),
        blind=standing["results"]["display"] != "open",
        phase=WHOLE_FLEET,
        ticket=None,
        alert=None,
        devices=[],
    )


def _verified(store: "StudyStore", cells: list[Path]) -> "Findings":
    from cellconsole.archive.verify.fleet import verify_fleet

    return verify_fleet(store.read()[0], store.heads(), list(map(find_session, cells)))
