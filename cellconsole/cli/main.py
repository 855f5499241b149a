"""The `cellconsole` command."""

import sys

import typer

from cellconsole.cli.plan import plan
from cellconsole.cli.wilson import wilson
from cellconsole.errors import ConsoleError
from cellconsole.text import inert

# Typer's own tracebacks print local variables, and those can hold the allocation.
app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(plan)
app.command()(wilson)


def main() -> None:
    try:
        app(prog_name="cellconsole")
    except ConsoleError as error:
        for line in str(error).splitlines():
            print(inert(line), file=sys.stderr)
        sys.exit(error.exit_status)
