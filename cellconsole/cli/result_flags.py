"""The flags that `analyze` and `screen` share."""

import shutil
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.errors import InputError

if TYPE_CHECKING:
    from cellconsole.importers.layout import Columns


def _column(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=text)
    return option


Policy = Annotated[str | None, _column("Names each row's policy.")]
Outcome = Annotated[list[str] | None, _column("The outcome. Repeat it for one column per policy.")]
Pair = Annotated[list[str] | None, _column("Equal in the trials of one pair. May be repeated.")]
Task = Annotated[str | None, _column("Names each row's task.")]
Condition = Annotated[list[str] | None, _column("Names each row's condition. May be repeated.")]
Success = Annotated[
    list[str] | None, typer.Option(metavar="VALUE", help="Means success; all other values are failures.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Only = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Keep this policy. Repeat it for each.")]
Unpaired = Annotated[bool, typer.Option("--unpaired", help="Compare policies without pairing their trials.")]
Alpha = Annotated[float, typer.Option(help="Two-sided, over all comparisons together.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")]


def columns(context: typer.Context) -> "Columns":
    """From those of the command's flags that are named as its fields."""
    from cellconsole.importers.layout import Columns

    given = {each.name: context.params[each.name] for each in fields(Columns)}
    return Columns(**{name: value for name, value in given.items() if value})


def check_flags(alpha: float, report: Path | None, others: Iterable[Path | None]) -> None:
    if not 1e-6 <= alpha <= 0.5:
        raise InputError(f"Cannot use --alpha {alpha:g}. Give a chance from 0.000001 to 0.5, such as 0.05.")
    if report and report.resolve() in {path.resolve() for path in others if path}:
        raise InputError(f"--report would overwrite {report}. Name another file.")


def text_width() -> int:
    return max(min(shutil.get_terminal_size().columns, 110), 40)
