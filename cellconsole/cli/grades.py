"""`cellconsole grades`: importing them, and what is still owed."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines, progress_bar, text_width
from cellconsole.cli.result_flags import Encoding
from cellconsole.session.folder import find_session, named_session
from cellconsole.util.errors import InputError
from cellconsole.util.text import count

if TYPE_CHECKING:
    from cellconsole.session.store import Session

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
    as_json: AsJson = False,
) -> None:
    """Store a grades file or a filled-in sheet. Every row is checked first."""
    from cellconsole.grading.grades.importing import import_grades
    from cellconsole.session.store import Session

    if len(paths) > 2:
        raise InputError("Grades are imported one file at a time. Give the session's folder and one file.")
    *folder, file = sorted(paths, key=Path.is_file)
    session = Session(named_session(folder[0] if folder else None))
    done = import_grades(session, file, grader, amend, encoding)
    if as_json:
        print_json({"imported": asdict(done), **_standing(session)})
        return
    lines = [
        f"Stored {count(done.stored, 'grade')} by {done.grader} for bundle {done.bundle} ({done.stage})."
        if done.stored
        else "Nothing changed: these grades are stored already."
    ]
    if done.ungraded:
        lines.append(f"Not yet graded in that bundle: {count(done.ungraded, 'trial')}.")
    if done.overruled:
        lines.append(f"Graded a success, but a failure under the protocol: {count(done.overruled, 'trial')}.")
    if session.state.fleet:
        lines.append(_reported(session))
    print_lines([*_lines(session), "", *lines, *_next_steps(session)])


@app.command()
def status(session: SessionDir = None, as_json: AsJson = False) -> None:
    """Show what is owed, and how far the graders agree. It names no policy."""
    from cellconsole.session.store import Session

    opened = Session(find_session(session))
    if as_json:
        print_json(_standing(opened))
    else:
        print_lines([*_lines(opened), *_disputes(opened), "", *_next_steps(opened)])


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
    as_json: AsJson = False,
) -> None:
    """Find scoring mistakes with a model on this PC."""
    from cellconsole.grading.prescore import stored, suggesting
    from cellconsole.grading.prescore.images import DEFAULT_MODEL, ImageModel
    from cellconsole.session.store import Session

    if command is not None and (model or download or learn_from or not command.strip()):
        raise InputError("--command names a program, and goes without --model, --download and --learn-from.")
    opened, earlier = (
        Session(find_session(session)),
        [Session(find_session(each)) for each in learn_from or ()],
    )
    if command:
        found = suggesting.by_command(opened, _words(command))
    else:
        with progress_bar("Looking at the clips") as progress:
            found = suggesting.by_fitting(
                opened, earlier, ImageModel(model or DEFAULT_MODEL, download=download), progress
            )
    stored.store_prescores(opened, found)
    if as_json:
        print_json(found.model_dump() | {"disputed": len(stored.disputed(opened))})
    else:
        print_lines([*suggesting.prescore_lines(found), *_disputes(opened)])


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot use --command: {error}. Close its quotation marks.") from None


def _disputes(session: "Session") -> list[str]:
    from cellconsole.grading.prescore.stored import disputed, read_prescores

    if read_prescores(session) is None:
        return []
    number = len(disputed(session))
    sending = f"  cellconsole export {session.folder.quoted} --disputed --out {_unused_zip('disputed')}"
    return [f"A confident model disputes the score of {count(number, 'trial')}.", *[sending] * bool(number)]


def _standing(session: "Session") -> dict[str, object]:
    from cellconsole.grading.prescore.stored import disputed, read_prescores
    from cellconsole.study.grading import grading

    found, state = grading(session), session.state
    return {
        "format": 1,
        "simulated": state.simulated,
        "decision": state.decision,
        "grading": asdict(found) if found else None,
        "disputed": len(disputed(session)) if read_prescores(session) else None,
        "head": session.log.head,
    }


def _lines(session: "Session") -> list[str]:
    from cellconsole.results.grading_text import brief_paragraphs
    from cellconsole.study.grading import grading
    from cellconsole.study.wording import verdicts
    from cellconsole.study.wording.grading import caveats, standing
    from cellconsole.util.plain_text import wrapped

    found, state = grading(session), session.state
    heading = f"Grades of {session.protocol.name}{'  SIMULATED' if state.simulated else ''}"
    if found is None:
        return [heading, "  The protocol asks for no grades: the operator's scores count."]
    paragraphs = [standing(found), *caveats(found), f"Decision: {verdicts.HEADLINES[state.decision]}"]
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


def _next_steps(session: "Session") -> list[str]:
    from cellconsole.results.unblinded import is_unblinded
    from cellconsole.study.grading import grading

    found, home = grading(session), session.folder.quoted
    owed = [stage for stage, number in found.overall.owed.items() if number] if found else []
    steps = [f"export {home} --stage {stage} --out {_unused_zip(stage)}" for stage in owed]
    if session.state.decision == "continue":
        steps.append(f"run --session {home}")
    if not steps:
        steps.append(f"report {home}" if is_unblinded(session) else f"unblind {home} --by NAME --reason TEXT")
    heading = "Next, unless a grader has the bundle already:" if owed else "Next:"
    return [heading, *(f"  cellconsole {step}" for step in steps)]


def _reported(session: "Session") -> str:
    from cellconsole.api.fleet import sync
    from cellconsole.util.errors import ConsoleError

    try:
        sync([session], None)
    except ConsoleError as error:
        return f"The grades are stored. {error} Later, run `cellconsole fleet sync {session.folder.quoted}`."
    return "The study's database has the grades."
