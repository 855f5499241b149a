"""`cellconsole analyze`: results that came from elsewhere, and sessions from several cells."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import print_json, print_lines
from cellconsole.cli.result_flags import ResultFlags, text_width, with_result_flags
from cellconsole.errors import InputError

if TYPE_CHECKING:
    from cellconsole.external.recorded.results import PooledResults, RecordedResults


@with_result_flags
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON or JSON Lines; or session folders."),
    ],
    *,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare each policy with this one only.")
    ] = None,
    sequential: Annotated[bool, typer.Option("--sequential", help="Replay the stop rule.")] = False,
    max_pairs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="The replay's budget. Default: the file's pairs, up to 20,000."
        ),
    ] = None,
    no_futility: Annotated[
        bool, typer.Option("--no-futility", help="Replay without giving up early.")
    ] = False,
    flags: ResultFlags,
) -> None:
    """Compare policies from result files that you have. Or pool sessions from several cells."""
    from cellconsole.external.recorded.results import as_json
    from cellconsole.external.recorded.summary import Choices, analyse
    from cellconsole.external.recorded.text import analysis_lines
    from cellconsole.importers.trials import Columns, read_trials

    flags.check(files)
    if (max_pairs or no_futility) and not sequential:
        raise InputError("--max-pairs and --no-futility adjust the replay. Add --sequential.")
    if flags.unpaired and (sequential or flags.pair):
        raise InputError("--unpaired cannot go with --pair or --sequential, which need pairs. Choose one.")
    columns = flags.columns()
    choices = flags.choices(
        baseline=baseline, sequential=sequential, max_pairs=max_pairs, futility=not no_futility
    )
    results: RecordedResults | PooledResults
    if any(path.is_dir() for path in files):
        results = _pooled(files, flagged=(columns, choices) != (Columns(), Choices()))
    else:
        results = analyse(read_trials(files, columns), choices)
    if flags.report:
        _write_report(results, flags.report)
    if flags.as_json:
        print_json(as_json(results))
    else:
        lines = analysis_lines(results, text_width())
        print_lines([*lines, *(["", f"Wrote {flags.report}."] if flags.report else [])])


def _pooled(folders: list[Path], *, flagged: bool) -> "PooledResults":
    from cellconsole.external.pooling import pool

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
    from cellconsole.evidence.report.page import write_results_report
    from cellconsole.external.recorded.text import report_notes

    write_results_report(results, out, report_notes(results))
