"""`cellconsole trials` and `history`: what was measured, as tables."""

import json
import sys
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, SessionDir, print_document, print_json, print_lines
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import write_output
from cellconsole.util.text import count

if TYPE_CHECKING:
    from cellconsole.api.study import OpenStudy

TrialsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .csv or .jsonl file. Default: CSV, printed.")
]


def trials(
    session: SessionDir = None,
    out: TrialsFile = None,
    as_json: AsJson = False,
) -> None:
    """Write one tidy row for each attempt. While the session is blind, it has no policy."""
    from cellconsole import api

    print_trials(api.open_session(session), out, as_json)


def print_trials(study: "OpenStudy", out: Path | None, as_json: bool) -> None:
    from cellconsole.util.sheets import write_csv

    suffix = out.suffix.lower() if out else ".csv"
    if suffix not in (".csv", ".jsonl", ".ndjson"):
        raise InputError(f"{out}: trials are written as CSV or JSON Lines. Name a .csv or .jsonl file.")
    rows, text = study.trials(), StringIO(newline="")
    if suffix == ".csv":
        cells = ([int(each) if isinstance(each, bool) else each for each in row.values()] for row in rows)
        write_csv(text, next(iter(rows), ["attempt"]), cells)
    else:
        text.writelines(json.dumps(row) + "\n" for row in rows)
    if out:
        write_output(out, text.getvalue())
    if as_json:
        print_json(rows)
    elif out:
        print_lines([f"Wrote {count(len(rows), 'attempt')} to {out}."])
    else:
        sys.stdout.write(text.getvalue())


def history(
    home: Annotated[
        Path | None, typer.Argument(metavar="FOLDER", help="A folder of sessions. Default: your own.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML page with a chart.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List unblinded sessions by task and checkpoint, and flag a baseline that moved."""
    from cellconsole import api
    from cellconsole.pages.history import history_document, write_history

    found = api.history(home)
    if out:
        write_history(found, out)
    if as_json:
        print_json(found.to_dict())
    else:
        print_document(history_document(found))
        if out:
            print_lines([f"Wrote {out}."])
