"""The flags that `analyze` and `screen` share."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cellconsole.cli.common import AsJson, at_terminal, print_lines, text_width
from cellconsole.external.readers.question import Question, Reading, choosing, with_flags
from cellconsole.util.errors import InputError

if TYPE_CHECKING:
    from cellconsole.external.readers.flags import Columns
    from cellconsole.external.recorded.summary import Choices


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Encoding = Annotated[str | None, _option("NAME", "Of a file that is not UTF-8, such as cp1252 or cp1250.")]


@dataclass(frozen=True, kw_only=True)
class ResultFlags:
    """How to read result files, what to compare in them, and where the answer goes."""

    policy: Annotated[str | None, _option("COLUMN", "Names each row's policy.")] = None
    outcome: Annotated[
        list[str] | None, _option("COLUMN", "The outcome. Repeat it for one column per policy.")
    ] = None
    pair: Annotated[
        list[str] | None,
        _option("COLUMN", "A column whose value is the same in the trials of one pair. May be repeated."),
    ] = None
    task: Annotated[str | None, _option("COLUMN", "Names each row's task.")] = None
    condition: Annotated[
        list[str] | None, _option("COLUMN", "Names each row's condition. May be repeated.")
    ] = None
    success: Annotated[
        list[str] | None, _option("VALUE", "Means success; all other values are failures.")
    ] = None
    sheet: Annotated[
        list[str] | None, _option("NAME", "A sheet, a Markdown heading or a JSON key. May be repeated.")
    ] = None
    where: Annotated[
        list[str] | None, _option("COLUMN=VALUE", "Count only the rows with this value. May be repeated.")
    ] = None
    ignore: Annotated[list[str] | None, _option("COLUMN", "Read the file without it. May be repeated.")] = (
        None
    )
    encoding: Encoding = None
    blank: Annotated[
        str | None, _option("MEANING", "A blank outcome is a success, a failure, or to skip.")
    ] = None
    repeats: Annotated[
        str | None,
        _option("WHICH", "Of rows for the same trial or count: pool them, or keep the first or last."),
    ] = None
    scenarios: Annotated[
        str | None, _option("WHICH", "Count all tasks and conditions, or those shared by every policy.")
    ] = None
    spellings: Annotated[
        str | None, _option("HOW", "merge or keep names that differ only in punctuation.")
    ] = None
    path_part: Annotated[
        int | None,
        _option("N", "Names a file's policy: 1 its name, 2 its folder, and so on. 0 is the whole path."),
    ] = None
    drop_sums: Annotated[
        bool, typer.Option("--drop-sums", help="Leave out rows that look like subtotals.")
    ] = False
    keep_sums: Annotated[bool, typer.Option("--keep-sums", help="Count rows that look like subtotals.")] = (
        False
    )
    only: Annotated[list[str] | None, _option("NAME", "Keep this policy. Repeat it for each.")] = None
    unpaired: Annotated[
        bool, typer.Option("--unpaired", help="Compare policies without pairing their trials.")
    ] = False
    alpha: Annotated[float, typer.Option(help="Two-sided, over all comparisons together.")] = 0.05
    report: Annotated[Path | None, _option("FILE", "Also write an HTML report.")] = None
    as_json: AsJson = False

    def check(self, others: Iterable[Path | None]) -> None:
        """`others` are the command's other files."""
        if self.report and self.report.resolve() in {path.resolve() for path in others if path}:
            raise InputError(f"--report would overwrite {self.report}. Name another file.")

    def columns(self) -> "Columns":
        from cellconsole.external.readers.flags import Columns

        return Columns(
            **{
                field.name: given
                for field in fields(Columns)
                if (given := getattr(self, field.name, None)) is not None
            }
        )

    def choices(self, **own: Any) -> "Choices":
        from cellconsole.external.recorded.summary import Choices

        return Choices(only=self.only or (), unpaired=self.unpaired, alpha=self.alpha, **own)


def with_result_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of ResultFlags in place of the command's parameter `flags`.

    If the files can be read in several ways, a person at a terminal chooses, and the command runs again.
    """
    shared = signature(ResultFlags).parameters
    own = [own for own in signature(command).parameters.values() if own.name != "flags"]

    @wraps(command)
    def run(**given: Any) -> None:
        chosen, typed = {name: given.pop(name) for name in shared}, ["cellconsole", *sys.argv[1:]]
        while True:
            try:
                return command(**given, flags=ResultFlags(**chosen))
            except Question as question:
                reading = _ask(question, typed, may_ask=at_terminal() and not chosen["as_json"])
            typed = with_flags(typed, reading)
            chosen |= reading.added_to(chosen)

    vars(run)["__signature__"] = signature(command).replace(parameters=[*own, *shared.values()])
    return run


def _ask(question: Question, typed: list[str], *, may_ask: bool) -> Reading:
    """There is no default: any answer but a reading's number ends the command."""
    numbered = {str(at): reading for at, reading in enumerate(question.readings, 1) if reading.fits}
    if not (may_ask and numbered):
        raise InputError("\n".join(question.lines(typed)))
    print_lines([*question.lines(typed, text_width()), ""])
    try:
        answer = input("Which is right? Give its number, or Enter to stop: ").strip()
    except EOFError:
        answer = ""
    if answer not in numbered:
        raise InputError("No reading was chosen, so nothing was analysed.")
    print_lines(["", "Next time, run:", f"  {choosing(typed, numbered[answer])}", ""])
    return numbered[answer]
