"""`cellconsole export`: a grading bundle, or the archive."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cellconsole.cli.common import AsJson, SessionDir, interruptible, print_json, print_lines, progress_bar
from cellconsole.session.folder import Folder, named_session
from cellconsole.util.errors import InputError
from cellconsole.util.text import count

if TYPE_CHECKING:
    from cellconsole.api.grading import GradingBundle

_FILE_KINDS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".html", ".pdf", ".txt", ".tar", ".gz", ".tgz")


def export(
    session: SessionDir = None,
    *,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a name that ends in .zip.")],
    stage: Annotated[
        Literal["first", "second", "rescore", "adjudication"],
        typer.Option(help="Which grades the bundle is for. `grades status` says which are owed."),
    ] = "first",
    new: Annotated[bool, typer.Option("--new", help="Only trials that are in no earlier bundle.")] = False,
    disputed: Annotated[
        bool, typer.Option("--disputed", help="The trials whose scores a model disputes, mixed with others.")
    ] = False,
    skip_damaged: Annotated[
        bool, typer.Option("--skip-damaged", help="Leave out clips that are lost or changed. It is logged.")
    ] = False,
    archive: Annotated[
        bool, typer.Option("--archive", help="Write the whole unblinded session, for an auditor.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a blind grading bundle, or the session's archive."""
    if disputed and archive:
        raise InputError("--disputed chooses its own trials. Leave out --archive.")
    if archive and (new or skip_damaged or stage != "first"):
        raise InputError("An archive holds the whole session. Leave out --stage, --new and --skip-damaged.")
    if out.suffix.lower() in _FILE_KINDS:
        raise InputError(
            f"{out} would be a folder with a file's name. Name a folder or a .zip. "
            "For a table, use `cellconsole trials`; for a page, `cellconsole report`."
        )
    with interruptible(), progress_bar("Exporting") as progress:
        if archive:
            result, lines = _archive(session, out, progress)
        else:
            from cellconsole.api.grading import export_bundle

            folder = named_session(session)
            done = export_bundle(
                folder.path,
                out,
                stage=stage,
                new=new,
                disputed=disputed,
                skip_damaged=skip_damaged,
                progress=progress,
            )
            result, lines = done.to_dict(), _bundle_lines(done, folder)
    if as_json:
        print_json(result)
    else:
        print_lines(lines)


def _archive(
    session: Path | None, out: Path, progress: Callable[[int, int], None]
) -> tuple[dict[str, object], list[str]]:
    from cellconsole import api

    done = api.open_session(session).archive(out, progress=progress)
    mark = "SIMULATED. " if done.simulated else ""
    return done.to_dict(), [f"{mark}Wrote the archive {out}.", f"Keep this head elsewhere: {done.head}"]


def _bundle_lines(done: "GradingBundle", session: Folder) -> list[str]:
    mark = "SIMULATED. " if done.simulated else ""
    unpack = "unpacks it, " if done.out.is_file() else ""
    return [
        f"{mark}Wrote bundle {done.bundle} ({done.stage}), with {count(done.trials, 'trial')}, "
        f"to {done.out}.",
        *done.warnings,
        f"The grader {unpack}opens index.html in a browser, and sends back the file that it saves.",
        f"Then: cellconsole grades import {session.quoted} FILE",
    ]
