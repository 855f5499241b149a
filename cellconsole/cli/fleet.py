"""`cellconsole fleet`: a study that several cells run."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli import amend as amending
from cellconsole.cli import gate as gating
from cellconsole.cli.common import (
    AsJson,
    By,
    Full,
    Reason,
    StudyName,
    at_terminal,
    hashing,
    print_json,
    print_lines,
)
from cellconsole.cli.report import print_report
from cellconsole.cli.results import print_results, unblind_if_confirmed
from cellconsole.cli.tables import TrialsFile, print_trials
from cellconsole.cli.verify import print_findings
from cellconsole.results.status_text import status_lines
from cellconsole.util.errors import InputError

if TYPE_CHECKING:
    from cellconsole.api.amending import Proposal
    from cellconsole.api.fleet_study import FleetStudy

app = typer.Typer(help="Run one study on several cells.", no_args_is_help=True, rich_markup_mode=None)
_DB_HELP = "postgresql://USER@HOST/NAME, or the path of an SQLite file."
Db = Annotated[str, typer.Option("--db", metavar="URL", help=_DB_HELP)]
Cells = Annotated[list[Path], typer.Argument(metavar="DIR...", help="The session folder of each cell.")]
CellsToVerify = Annotated[
    list[Path] | None, typer.Argument(metavar="[DIR...]", help="The cells' folders, to verify them first.")
]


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
    from cellconsole import api

    name = api.create_fleet(protocol, db, lease_seconds=lease_seconds, progress=hashing)
    print_json({"study": name}) if as_json else print(name)


@app.command()
def status(db: Db, study: StudyName = None, as_json: AsJson = False) -> None:
    """Print the study's masked results, and each cell's state."""
    seen = _open(db, study).status()
    print_json(dict(seen)) if as_json else print_lines(
        status_lines(seen, min(shutil.get_terminal_size().columns, 120))
    )


@app.command()
def watch(db: Db, study: StudyName = None) -> None:
    """Follow the study live, read-only."""
    (opened := _open(db, study)).status()
    if not at_terminal():
        raise InputError("`watch` needs a terminal. Use `ssh -t`, or `cellconsole fleet status`.")
    from cellconsole.tui.watch import WatchApp

    WatchApp(opened.status).run_to_end()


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

    def carry_out(confirm: Callable[["Proposal"], bool]) -> "Proposal":
        return _open(db, study).amend(protocol, by=by, reason=reason, confirm=confirm)

    amending.amend_if_confirmed(
        carry_out, by, reason, yes=yes, dry_run=dry_run, as_json=as_json, in_fleet=True
    )


@app.command()
def close(db: Db, by: By, reason: Reason, study: StudyName = None) -> None:
    """End the study as halted, in every cell."""
    _open(db, study).close(by=by, reason=reason)
    print("Closed, and logged. Each cell stops when it hears of it.")


@app.command()
def unblind(db: Db, by: By, reason: Reason, study: StudyName = None, as_json: AsJson = False) -> None:
    """Open the study's results. It is logged, and before the decision it is a deviation."""
    early = unblind_if_confirmed(_open(db, study), by, reason)
    print_json({"unblinded": True, "early": early}) if as_json else print("Unblinded, and logged.")


@app.command()
def results(
    db: Db, cells: CellsToVerify = None, study: StudyName = None, full: Full = False, as_json: AsJson = False
) -> None:
    """Print the gate's answer, the verdict, and how the cells compare."""
    print_results(_open(db, study, cells).results(), full=full, as_json=as_json)


@app.command()
def trials(
    cells: Cells, db: Db, study: StudyName = None, out: TrialsFile = None, as_json: AsJson = False
) -> None:
    """Write one tidy row for each attempt of these cells."""
    print_trials(_open(db, study, cells), out, as_json)


@app.command()
def report(
    db: Db,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ending in .html or .json.")],
    cells: CellsToVerify = None,
    study: StudyName = None,
) -> None:
    """Write the report of an unblinded study."""
    print_report(_open(db, study, cells).report(out), out)


@app.command()
def gate(
    db: Db,
    cells: CellsToVerify = None,
    *,
    study: StudyName = None,
    candidate: gating.CandidateOption = None,
    wait: gating.Wait = False,
    unblind: gating.UnblindOption = False,
    accept: gating.Accept = None,
    by: gating.Signer = None,
    reason: gating.Why = None,
    allow_simulated: gating.AllowSimulated = False,
    junit: gating.Junit = None,
    markdown: gating.Markdown = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a candidate may ship. Exit 0 if so, 1 if not, and 3 if there is no answer yet."""
    asked = gating.Asked(candidate, wait, unblind, accept or [], by or "", reason or "", allow_simulated)
    gating.announce(gating.answer(_open(db, study, cells), asked, None), junit, markdown, as_json)


@app.command()
def sync(
    cells: Cells,
    db: Annotated[
        str | None, typer.Option("--db", metavar="URL", help="Default: the one that they used.")
    ] = None,
) -> None:
    """Report cells whose consoles are closed. It rebuilds a lost database from all their folders."""
    from cellconsole import api

    print_lines(status_lines(api.sync_fleet(cells, db).status()))


@app.command()
def verify(cells: Cells, db: Db, study: StudyName = None, as_json: AsJson = False) -> None:
    """Check every cell's folder, and the database against them."""
    print_findings(_open(db, study, cells).verify(), as_json)


@app.command()
def archive(
    cells: Cells,
    db: Db,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a file ending in .zip.")],
    study: StudyName = None,
) -> None:
    """Pack every cell's session with the study's report. `cellconsole verify` checks it with no database."""
    _open(db, study, cells).archive(out)
    print_lines([f"Wrote {out}."])


def _open(db: str, study: str | None, cells: list[Path] | None = None) -> "FleetStudy":
    from cellconsole import api

    return api.open_fleet(db, study, cells=cells or ())
