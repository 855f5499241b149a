"""`cellconsole new`: a commented protocol, rubric and cell file to start from."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.api import starting
from cellconsole.api.starter import Kind
from cellconsole.api.starting import CHOICES, Question
from cellconsole.cli.common import at_terminal, print_lines
from cellconsole.util.system import shell_word
from cellconsole.util.text import count


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the files.")] = Path(),
    *,
    goal: Annotated[
        str | None,
        typer.Option(
            metavar="QUESTION",
            help=f"One of: {', '.join(CHOICES['goal'])}.",
            autocompletion=lambda: list(CHOICES["goal"]),
        ),
    ] = None,
    margin: Annotated[
        str | None,
        typer.Option(
            metavar="RATE",
            help=(
                "How much less often the candidate may succeed. "
                "For --goal no-worse or faster (default 0.10), or best."
            ),
        ),
    ] = None,
    threshold: Annotated[str | None, typer.Option(metavar="RATE", help="For accept. Default: 0.80.")] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="SESSION", help="Copy that session's study instead.")
    ] = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="With --from: its candidate becomes the baseline.")
    ] = False,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The baseline, with --from or --checkpoints. With the latter, a path will do.",
        ),
    ] = None,
    checkpoints: Annotated[
        str | None,
        typer.Option(
            metavar="'PATTERN'", help="With --goal best or --promote: race every file or folder that matches."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The study's name.")] = None,
    policies: Annotated[str | None, typer.Option(metavar="A,B", help="The baseline first.")] = None,
    tasks: Annotated[str | None, typer.Option(metavar="A,B", help="What the robot is to do.")] = None,
    conditions: Annotated[
        str | None, typer.Option(metavar="A,B", help="Such as bright,dim or lighting=bright,lighting=dim.")
    ] = None,
    trials: Annotated[
        str | None, typer.Option(metavar="N", help="The most trials per policy, task and condition.")
    ] = None,
    grader: Annotated[
        str | None,
        typer.Option(
            metavar="WHO",
            help=f"Whose scores count: {' or '.join(CHOICES['grader'])}.",
            autocompletion=lambda: list(CHOICES["grader"]),
        ),
    ] = None,
    cell: Annotated[
        str | None,
        typer.Option(metavar="KIND", help=f"One of: {', '.join(Kind)}.", autocompletion=lambda: list(Kind)),
    ] = None,
) -> None:
    """Write a commented protocol, rubric and cell file. At a terminal, it asks for what is left out."""
    written = starting.new(
        folder,
        goal=goal,
        margin=margin,
        threshold=threshold,
        name=name,
        policies=policies,
        tasks=tasks,
        conditions=conditions,
        trials=trials,
        grader=grader,
        cell=cell,
        source=source,
        promote=promote,
        baseline=baseline,
        checkpoints=checkpoints,
        ask=_ask if at_terminal() else None,
    )
    protocol, cell_file = (shell_word(folder / each) for each in ("protocol.yaml", "cell.yaml"))
    named = [str(path) for path in written if path.suffix != ".jpg"]
    if photos := len(written) - len(named):
        named.append(count(photos, "photo"))
    print_lines(
        [
            f"Wrote {', '.join(named)}. Edit them, then:",
            f"  cellconsole plan {protocol}",
            f"  cellconsole doctor {protocol} --cell {cell_file}",
            f"  cellconsole run {protocol} --cell {cell_file}",
        ]
    )


def _ask(question: Question) -> str:
    if question.refusal:
        print_lines([f"  Cannot use that: {question.refusal}"])
    else:
        print_lines([f"  {choice:<18}{what}" for choice, what in question.choices.items()])
    return str(typer.prompt(question.text, default=question.default))
