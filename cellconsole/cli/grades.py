"""`cellconsole grades`: importing them, and what is still owed."""

import shlex
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_json, print_lines
from cellconsole.cli.result_flags import Encoding
from cellconsole.errors import InputError
from cellconsole.session.folder import find_session
from cellconsole.text import count

if TYPE_CHECKING:
    from cellconsole.session.store import Session

app = typer.Typer(help="Import graders' files, and see what is still owed.", no_args_is_help=True)


@app.command("import")
def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH", help="The session's folder (default: the newest), then a grades file."
        ),
    ],
    grader: Annotated[str | None, typer.Option(metavar="NAME", help="If the file names no grader.")] = None,
    amend: Annotated[
        str | None, typer.Option(metavar="REASON", help="Replace stored grades. It is a deviation.")
    ] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Store a grades file or a filled-in sheet. Every row is checked first."""
    from cellconsole.evidence.grades.importing import import_grades
    from cellconsole.session.store import Session

    if len(paths) > 2:
        raise InputError("Grades are imported one file at a time. Give the session's folder and one file.")
    *folder, file = sorted(paths, key=Path.is_file)
    session = Session(find_session(folder[0] if folder else None))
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
    print_lines([*_lines(session), "", *lines, *_next_steps(session)])


@app.command()
def status(session: SessionDir = None, as_json: AsJson = False) -> None:
    """Show what is owed, and how far the graders agree. It names no policy."""
    from cellconsole.session.store import Session

    opened = Session(find_session(session))
    if as_json:
        print_json(_standing(opened))
    else:
        print_lines([*_lines(opened), "", *_next_steps(opened)])


def _standing(session: "Session") -> dict[str, object]:
    from cellconsole.study.grading import grading

    found, state = grading(session), session.state
    return {
        "format": 1,
        "simulated": state.simulated,
        "decision": state.decision,
        "grading": asdict(found) if found else None,
        "head": session.log.head,
    }


def _lines(session: "Session") -> list[str]:
    from cellconsole.plain_text import wrapped
    from cellconsole.results.grading_text import brief_paragraphs
    from cellconsole.results.wording import verdicts
    from cellconsole.results.wording.grading import caveats, standing
    from cellconsole.study.grading import grading

    found, state = grading(session), session.state
    heading = f"Grades of {session.protocol.name}{'  SIMULATED' if state.simulated else ''}"
    if found is None:
        return [heading, "  The protocol asks for no grades: the operator's scores count."]
    paragraphs = [standing(found), *caveats(found), f"Decision: {verdicts.HEADLINES[state.decision]}"]
    paragraphs += brief_paragraphs(found)
    width = min(shutil.get_terminal_size().columns, 110)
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

    found, home = grading(session), shlex.quote(str(session.folder.path))
    owed = [stage for stage, number in found.overall.owed.items() if number] if found else []
    steps = [f"export {home} --stage {stage} --out {_unused_zip(stage)}" for stage in owed]
    if session.state.decision == "continue":
        steps.append(f"run --session {home}")
    if not steps:
        steps.append(f"report {home}" if is_unblinded(session) else f"unblind {home} --by NAME --reason TEXT")
    heading = "Next, unless a grader has the bundle already:" if owed else "Next:"
    return [heading, *(f"  cellconsole {step}" for step in steps)]
