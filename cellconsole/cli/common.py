"""Arguments and output that the commands share."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.errors import InputError
from cellconsole.text import count, inert

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
SessionDir = Annotated[
    Path | None, typer.Argument(metavar="DIR", help="The session's folder. Default: the newest session.")
]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_lines(lines: list[str]) -> None:
    print("\n".join(map(inert, lines)))


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def read_rates(flag: str, written: str, how_many: int | None) -> list[float]:
    try:
        rates = [round(float(part), 9) for part in written.split(",")]
    except ValueError:
        rates = []
    if not rates or not all(0 <= rate <= 1 for rate in rates) or how_many not in (None, len(rates)):
        wanted = "rates" if how_many is None else count(how_many, "rate")
        raise InputError(f"Cannot use {flag} {written[:40]!r}. Give {wanted} from 0 to 1, such as 0.6,0.7.")
    return rates


def write_new(path: Path, text: str, replacing: str | None = None) -> None:
    """Never over a user's own file: only over one that begins with `replacing`."""
    try:
        if path.exists() and not (replacing and path.read_bytes().startswith(replacing.encode())):
            raise InputError(f"{path} exists already. Name another, or remove it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Name another.") from error
