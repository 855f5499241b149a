"""`cellconsole analyze`: results that came from elsewhere, and sessions from several cells."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.errors import InputError

if TYPE_CHECKING:
    from cellconsole.analysis.recorded_results import PooledResults, RecordedResults

app = typer.Typer()


def _column(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=text)
    return option


@app.command()
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON or JSON Lines; or session folders."),
    ],
    *,
    policy: Annotated[str | None, _column("Names each row's policy.")] = None,
    outcome: Annotated[list[str] | None, _column("The outcome. Repeat it for one column per policy.")] = None,
    pair: Annotated[list[str] | None, _column("Equal in the trials of one pair. May be repeated.")] = None,
    task: Annotated[str | None, _column("Names each row's task.")] = None,
    condition: Annotated[list[str] | None, _column("Names each row's condition. May be repeated.")] = None,
    success: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="Means success; all other values are failures.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep this policy. Repeat it for each.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare each policy with this one only.")
    ] = None,
    unpaired: Annotated[bool, typer.Option("--unpaired", help="Pair nothing.")] = False,
    sequential: Annotated[bool, typer.Option("--sequential", help="Replay the stop rule.")] = False,
    max_pairs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The replay's budget. Default: the file's pairs.")
    ] = None,
    no_futility: Annotated[
        bool, typer.Option("--no-futility", help="Replay without giving up early.")
    ] = False,
    alpha: Annotated[float, typer.Option(help="Two-sided, over all comparisons together.")] = 0.05,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare policies from result files that you already have, or pool sessions from several cells."""
    from cellconsole.analysis import recorded_results
    from cellconsole.analysis.recorded import Choices, analyse
    from cellconsole.analysis.recorded_text import analysis_lines
    from cellconsole.records.trials import Columns, read_trials

    if not 1e-6 <= alpha <= 0.5:
        raise InputError(f"Cannot use --alpha {alpha:g}. Give a chance from 0.000001 to 0.5, such as 0.05.")
    if (max_pairs or no_futility) and not sequential:
        raise InputError("--max-pairs and --no-futility adjust the replay. Add --sequential.")
    if unpaired and (sequential or pair):
        raise InputError("--unpaired cannot go with --pair or --sequential, which need pairs. Choose one.")
    if report and report.resolve() in {path.resolve() for path in files}:
        raise InputError(f"--report would overwrite {report}. Name another file.")
    columns = Columns(
        policy=policy,
        outcome=outcome or (),
        pair=pair or (),
        task=task,
        condition=condition or (),
        success=success or (),
        sheet=sheet,
    )
    choices = Choices(
        only=only or (),
        baseline=baseline,
        unpaired=unpaired,
        sequential=sequential,
        max_pairs=max_pairs,
        futility=not no_futility,
        alpha=alpha,
    )
    results: RecordedResults | PooledResults
    if any(path.is_dir() for path in files):
        results = _pooled(files, flagged=(columns, choices) != (Columns(), Choices()))
    else:
        results = analyse(read_trials(files, columns), choices)
    if report:
        _write_report(results, report)
    if as_json:
        print_json(recorded_results.as_json(results))
    else:
        lines = analysis_lines(results, max(min(shutil.get_terminal_size().columns, 110), 40))
        print_lines([*lines, *(["", f"Wrote {report}."] if report else [])])


def _pooled(folders: list[Path], *, flagged: bool) -> "PooledResults":
    from cellconsole.analysis.pooling import pool

    if others := [path for path in folders if not path.is_dir()]:
        raise InputError(f"{others[0]} is no folder. Give either result files or session folders.")
    if len(folders) == 1:
        raise InputError(
            f"{folders[0]} is a folder. Name the result files in it, or two or more sessions to pool. "
            "`cellconsole results DIR` shows one session."
        )
    if flagged:
        raise InputError("Sessions are analysed as their protocol declared. Give only --report or --json.")
    return pool(folders)


def _write_report(results: "RecordedResults | PooledResults", out: Path) -> None:
    from cellconsole.analysis.recorded_text import report_notes
    from cellconsole.evidence.report import write_results_report

    write_results_report(results, out, report_notes(results))
