"""Arguments and output that the commands share."""

import json
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.util.errors import InputError
from cellconsole.util.system import CLOSING_SIGNALS
from cellconsole.util.text import count, inert

if TYPE_CHECKING:
    from cellconsole.util.document import Document

By = Annotated[str, typer.Option(metavar="NAME", help="Who does this. It is logged.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is logged.")]
FleetUrl = Annotated[
    str | None, typer.Option("--fleet", metavar="URL", help="Run as one cell of a study in this database.")
]
StudyName = Annotated[
    str | None, typer.Option("--study", metavar="NAME", help="Default: the database's only study.")
]
Full = Annotated[bool, typer.Option("--full", help="Print every figure, as the report has them.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
SessionDir = Annotated[
    Path | None, typer.Argument(metavar="DIR", help="The session's folder. Default: the newest session.")
]
NamedSessionDir = Annotated[
    Path | None, typer.Argument(metavar="DIR", help="The session's folder. It must be named.")
]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_lines(lines: list[str]) -> None:
    print("\n".join(map(inert, lines)))


def print_document(document: "Document", width: int | None = None) -> None:
    from cellconsole.pages.text import as_text

    print_lines(as_text(document, width or text_width()))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """On the standard error, and only at a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def interruptible() -> Iterator[None]:
    """A closing signal ends the work as Ctrl+C does, so that it removes its drafts and ends its programs."""
    with ExitStack() as restore:
        for number in CLOSING_SIGNALS:
            restore.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield


def hashing(done: int, total: int) -> None:
    """A bar that needs no closing, since a console may open right after it."""
    if sys.stderr.isatty():
        bar = (
            f"Hashing the weights {'━' * (30 * done // total):·<30} {done / 1e9:.1f} of {total / 1e9:.1f} GB"
        )
        print(f"\r{bar if done < total else ' ' * len(bar)}\r", end="", file=sys.stderr, flush=True)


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


def read_numbers(flag: str, written: str | None) -> list[float] | None:
    try:
        return None if written is None else [round(float(part), 9) for part in written.split(",")]
    except ValueError:
        raise InputError(
            f"Cannot use {flag} {str(written)[:40]!r}. Give one number for each policy, with commas."
        ) from None


def text_width() -> int:
    return max(min(shutil.get_terminal_size().columns, 110), 40)
