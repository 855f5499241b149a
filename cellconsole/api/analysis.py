"""Comparing policies from results that were recorded elsewhere, and pooling sessions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from cellconsole.api.arguments import AnyPath
from cellconsole.api.reading_keywords import Names, ReadingKeywords, as_columns, listed
from cellconsole.external.pooling import pool
from cellconsole.external.readers.trials import Columns, memory_table, read_trials
from cellconsole.external.recorded.document import analysis_document
from cellconsole.external.recorded.results import PooledResults, RecordedResults
from cellconsole.external.recorded.summary import Choices, analyse
from cellconsole.external.screening.document import screen_document
from cellconsole.external.screening.results import Screened
from cellconsole.pages.report.page import write_results_report
from cellconsole.session.folder import Folder, given_path
from cellconsole.util.errors import InputError
from cellconsole.util.tables.table import Table


def analyze(
    source: AnyPath | Iterable[AnyPath] | Iterable[Mapping[str, object]],
    *,
    baseline: str | None = None,
    no_worse: float | None = None,
    sequential: bool = False,
    max_pairs: int | None = None,
    futility: bool = True,
    unpaired: bool = False,
    only: Names = (),
    alpha: float = 0.05,
    trials: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> RecordedResults | PooledResults:
    """Compare policies from files or from rows in memory, or pool sessions. The keywords are the flags.

    `reading` takes those that say how files are read, such as `policy`, `outcome` and `sheet`.
    """
    columns = as_columns(reading, trials)
    choices = Choices(
        only=listed(only),
        baseline=baseline,
        unpaired=unpaired,
        sequential=sequential,
        max_pairs=max_pairs,
        futility=futility,
        alpha=alpha,
        no_worse=no_worse,
    )
    if unpaired and (sequential or columns.pair):
        raise InputError("--unpaired cannot go with --pair or --sequential, which need pairs. Choose one.")
    given: list[Any] = [source] if isinstance(source, str | os.PathLike) else list(source)
    are_paths = bool(given) and all(isinstance(path, str | os.PathLike) for path in given)
    paths = list(map(Path, given)) if are_paths else []
    if not any(path.is_dir() and Folder(path).holds_session for path in paths):
        sources: Sequence[Path | Table] = paths or [memory_table(given)]
        # No name holds the trials here, so `analyse` can free those that it replaces.
        return analyse(read_trials(sources, columns, only=choices.only, unpaired=unpaired), choices)
    if others := [path for path in paths if not path.is_dir()]:
        raise InputError(f"{others[0]} is no folder. Give either result files or session folders.")
    if len(paths) == 1:
        raise InputError(
            f"{paths[0]} is one session. Name two or more sessions to pool. "
            "`cellconsole results DIR` shows one session."
        )
    if (columns, choices) != (Columns(), Choices()):
        raise InputError("Sessions are analysed as their protocol declared. Give only --report or --json.")
    return pool(paths)


def write_analysis(results: RecordedResults | PooledResults, out: AnyPath) -> None:
    """Write what `analyze` or `screen` found as a report: HTML, or JSON if `out` ends in .json."""
    document = screen_document(results) if isinstance(results, Screened) else analysis_document(results)
    write_results_report(results, document, given_path(out))
