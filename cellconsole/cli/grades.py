"""`cellconsole grades`: importing them, and what is still owed."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import (
    AsJson,
    SessionDir,
    interruptible,
    print_json,
    print_lines,
    progress_bar,
    text_width,
)
from cellconsole.cli.result_flags import Encoding
from cellconsole.session.folder import named_session
from cellconsole.util.errors import InputError
from cellconsole.util.system import shell_word
from cellconsole.util.text import count

if TYPE_CHECKING:
    from cellconsole.api.grading import GradeStatus

app = typer.Typer(help="Import graders' files, and see what is still owed.", no_args_is_help=True)


@app.command("import")
def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="The session's folder, then a grades file."),
    ],
    grader: Annotated[str | None, typer.Option(metavar="NAME", help="If the file names no grader.")] = None,
    amend: Annotated[
        str | None, typer.Option(metavar="REASON", help="Replace stored grades. It is a deviation.")
    ] = None,
    encoding: Encoding = None,
    db: Annotated[
        str | None, typer.Option("--db", metavar="URL", help="A fleet's database. Default: the cell's own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Store a grades file or a filled-in sheet. Every row is checked first."""
    from cellconsole.api import grading

    if len(paths) > 2:
        raise InputError("Grades are imported one file at a time. Give the session's folder and one file.")
    *folder, file = sorted(paths, key=Path.is_file)
    session = named_session(folder[0] if folder else None)
    found = grading.import_grades(session.path, file, grader=grader, amend=amend, encoding=encoding, db=db)
    if as_json:
        print_json(found.to_dict())
        return
    done = found.imported
    lines = [
        f"Stored {count(done.stored, 'grade')} by {done.grader} for bundle {done.bundle} ({done.stage})."
        if done.stored
        else "Nothing changed: these grades are stored already."
    ]
    if done.ungraded:
        lines.append(f"Not yet graded in that bundle: {count(done.ungraded, 'trial')}.")
    if done.overruled:
        lines.append(f"Graded a success, but a failure under the protocol: {count(done.overruled, 'trial')}.")
    if found.unreported:
        later = f"Later, run `cellconsole fleet sync {session.quoted}`."
        lines.append(f"The grades are stored. {found.unreported} {later}")
    elif found.in_fleet:
        lines.append("The study's database has the grades.")
    print_lines([*_lines(found.status), "", *lines, *_next_steps(found.status, db)])


@app.command()
def status(session: SessionDir = None, as_json: AsJson = False) -> None:
    """Show what is owed, and how far the graders agree. It names no policy."""
    from cellconsole.api import grading

    found = grading.grade_status(session)
    if as_json:
        print_json(found.to_dict())
    else:
        print_lines([*_lines(found), *_disputes(found.session, found.disputed), "", *_next_steps(found)])


@app.command()
def prescore(
    session: SessionDir = None,
    *,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A local folder, or a hub's name. Default: facebook/dinov2-small."),
    ] = None,
    download: Annotated[
        bool, typer.Option("--download", help="Fetch the model. No footage is sent.")
    ] = False,
    learn_from: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Also learn from this session. May be repeated.")
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Use the site's own model: a command, run with no shell."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The command's limit. Default: 300, and 30 for each trial."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find scoring mistakes with a model on this PC."""
    from cellconsole.api import grading
    from cellconsole.grading.prescore.suggesting import prescore_lines

    with interruptible(), progress_bar("Looking at the clips") as progress:
        found = grading.prescore(
            session,
            model=model,
            download=download,
            learn_from=learn_from or (),
            command=None if command is None else _words(command),
            timeout=timeout,
            progress=progress,
        )
    if as_json:
        print_json(found.to_dict())
    else:
        print_lines([*prescore_lines(found.prescores), *_disputes(found.session, found.disputed)])


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot use --command: {error}. Close its quotation marks.") from None


def _disputes(session: Path, number: int | None) -> list[str]:
    if number is None:
        return []
    lines = [f"A confident model disputes the score of {count(number, 'trial')}."]
    if number:
        lines.append(f"  cellconsole export {shell_word(session)} --disputed --out {_unused_zip('disputed')}")
    return lines


def _lines(status: "GradeStatus") -> list[str]:
    from cellconsole.results.grading_text import brief_paragraphs
    from cellconsole.study.wording import verdicts
    from cellconsole.study.wording.grading import caveats, standing
    from cellconsole.util.plain_text import wrapped

    found = status.grading
    heading = f"Grades of {status.name}{'  SIMULATED' if status.simulated else ''}"
    if found is None:
        return [heading, "  The protocol asks for no grades: the operator's scores count."]
    paragraphs = [standing(found), *caveats(found), f"Decision: {verdicts.HEADLINES[status.decision]}"]
    paragraphs += brief_paragraphs(found)
    width = text_width()
    return [heading, *(line for each in paragraphs for line in wrapped(each, width))]


def _unused_zip(stem: str) -> str:
    """`export` refuses a name that is taken, as by an earlier bundle of the same stage."""
    name, number = f"{stem}.zip", 1
    while Path(name).exists():
        number += 1
        name = f"{stem}-{number}.zip"
    return name


def _next_steps(status: "GradeStatus", db: str | None = None) -> list[str]:
    from cellconsole.cli.next_command import fleet_flags
    from cellconsole.session.folder import Folder

    found, home = status.grading, shell_word(status.session)
    owed = [stage for stage, number in found.overall.owed.items() if number] if found else []
    steps = [f"export {home} --stage {stage} --out {_unused_zip(stage)}" for stage in owed]
    if status.decision == "continue":
        steps.append(f"run --session {home}")
    if not steps and status.in_fleet:
        steps.append(f"fleet gate {fleet_flags(Folder(status.session), db)}")
    if not steps:
        steps.append(f"report {home}" if status.unblinded else f"unblind {home} --by NAME --reason TEXT")
    heading = "Next, unless a grader has the bundle already:" if owed else "Next:"
    return [heading, *(f"  cellconsole {step}" for step in steps)]
