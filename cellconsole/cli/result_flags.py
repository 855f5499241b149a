"""The flags that `analyze` and `screen` share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cellconsole.cli.common import AsJson
from cellconsole.util.errors import InputError

if TYPE_CHECKING:
    from cellconsole.external.readers.layout import Columns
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
        list[str] | None, _option("COLUMN", "Equal in the trials of one pair. May be repeated.")
    ] = None
    task: Annotated[str | None, _option("COLUMN", "Names each row's task.")] = None
    condition: Annotated[
        list[str] | None, _option("COLUMN", "Names each row's condition. May be repeated.")
    ] = None
    success: Annotated[
        list[str] | None, _option("VALUE", "Means success; all other values are failures.")
    ] = None
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook, or the list in a JSON file.")] = (
        None
    )
    encoding: Encoding = None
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
        from cellconsole.external.readers.layout import Columns

        return Columns(
            **{each.name: given for each in fields(Columns) if (given := getattr(self, each.name))}
        )

    def choices(self, **own: Any) -> "Choices":
        from cellconsole.external.recorded.summary import Choices

        return Choices(only=self.only or (), unpaired=self.unpaired, alpha=self.alpha, **own)


def with_result_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of ResultFlags in place of the command's parameter `flags`."""
    shared = signature(ResultFlags).parameters
    own = [each for each in signature(command).parameters.values() if each.name != "flags"]

    @wraps(command)
    def run(**given: Any) -> None:
        flags = ResultFlags(**{name: given.pop(name) for name in shared})
        command(**given, flags=flags)

    vars(run)["__signature__"] = signature(command).replace(parameters=[*own, *shared.values()])
    return run
