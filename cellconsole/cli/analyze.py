"""`cellconsole analyze`: results that came from elsewhere, and sessions from several cells."""

from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import print_document, print_json, print_lines
from cellconsole.cli.result_flags import ResultFlags, with_result_flags


@with_result_flags
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Result files, a folder of them for each policy, or sessions."
        ),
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
    no_worse: Annotated[
        float | None,
        typer.Option(
            metavar="MARGIN", help="Test whether each policy is within this of --baseline, such as 0.10."
        ),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The trials behind each rate, if the file lacks them."),
    ] = None,
    flags: ResultFlags,
) -> None:
    """Compare policies from result files that you have. Or pool sessions from several cells."""
    from cellconsole import api
    from cellconsole.external.recorded.document import analysis_document

    flags.check(files)
    results = api.analyze(
        files,
        baseline=baseline,
        no_worse=no_worse,
        sequential=sequential,
        max_pairs=max_pairs,
        futility=not no_futility,
        only=flags.only or (),
        unpaired=flags.unpaired,
        alpha=flags.alpha,
        trials=trials,
        **{name: value for name, value in vars(flags.columns()).items() if name != "trials_per_rate"},
    )
    if flags.report:
        api.write_analysis(results, flags.report)
    if flags.as_json:
        print_json(results.to_dict())
    else:
        print_document(analysis_document(results))
        if flags.report:
            print_lines(["", f"Wrote {flags.report}."])
