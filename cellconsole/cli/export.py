"""`cellconsole export`: a grading bundle, or the archive."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines, progress_bar
from cellconsole.session.folder import find_session, named_session
from cellconsole.util.errors import InputError
from cellconsole.util.text import count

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
    from cellconsole.session.store import Session

    if disputed and (archive or new or stage != "first"):
        raise InputError("--disputed chooses its own trials. Leave out --archive, --stage and --new.")
    if archive and (new or skip_damaged or stage != "first"):
        raise InputError("An archive holds the whole session. Leave out --stage, --new and --skip-damaged.")
    if out.suffix.lower() in _FILE_KINDS:
        raise InputError(
            f"{out} would be a folder with a file's name. Name a folder or a .zip. "
            "For a table, use `cellconsole trials`; for a page, `cellconsole report`."
        )
    opened = Session(find_session(session) if archive else named_session(session))
    mark = "SIMULATED. " if opened.state.simulated else ""
    with _progress_bar() as progress:
        if archive:
            from cellconsole.archive.export import write_archive

            write_archive(opened, out, progress)
            result: dict[str, object] = {"archive": True, "simulated": opened.state.simulated}
            lines = [f"{mark}Wrote the archive {out}.", f"Keep this head elsewhere: {opened.log.head}"]
        else:
            from cellconsole.grading.bundle.export import write_bundle

            done = write_bundle(
                opened,
                out,
                progress,
                stage="check" if disputed else stage,
                only_new=new,
                skip_damaged=skip_damaged,
            )
            result = asdict(done)
            unpack = "unpacks it, " if out.is_file() else ""
            lines = [
                f"{mark}Wrote bundle {done.bundle} ({done.stage}), with {count(done.trials, 'trial')}, "
                f"to {out}.",
                *done.warnings,
                f"The grader {unpack}opens index.html in a browser, and sends back the file that it saves.",
                f"Then: cellconsole grades import {opened.folder.quoted} FILE",
            ]
    if as_json:
        print_json({"out": str(out), **result, "head": opened.log.head})
    else:
        print_lines(lines)


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A closing signal ends the export as Ctrl+C does, so that its draft is removed."""
    import signal

    from cellconsole.util.system import CLOSING_SIGNALS

    with ExitStack() as restore, progress_bar("Exporting") as progress:
        for each in CLOSING_SIGNALS:
            restore.callback(signal.signal, each, signal.signal(each, signal.default_int_handler))
        yield progress
