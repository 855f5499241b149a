"""Arguments and output that the commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.text import inert

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
SessionDir = Annotated[
    Path | None, typer.Argument(metavar="[DIR]", help="The session's folder. Default: the newest session.")
]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_lines(lines: list[str]) -> None:
    print("\n".join(map(inert, lines)))
