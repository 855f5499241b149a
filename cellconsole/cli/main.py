"""The `cellconsole` command."""

import gc
import sys
from typing import Annotated

import typer

from cellconsole import __version__
from cellconsole.cli import (
    analyze,
    doctor,
    export,
    grades,
    new,
    plan,
    report,
    results,
    run,
    screen,
    shadow,
    sim_cell,
    simulate,
    verify,
    views,
    wilson,
)
from cellconsole.cli.common import at_terminal
from cellconsole.errors import ConsoleError
from cellconsole.text import inert

# Typer's own tracebacks print local variables, and those can hold the allocation.
app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    simulate.demo,
    new.new,
    plan.plan,
    doctor.doctor,
    doctor.test_handshake,
    run.run,
    run.loader,
    views.status,
    views.watch,
    views.sessions,
    results.unblind,
    results.results,
    verify.verify,
    simulate.simulate,
    sim_cell.sim_cell,
    wilson.wilson,
):
    app.command()(command)
for module in (export, report, analyze, screen, shadow):
    app.add_typer(module.app)
app.add_typer(grades.app, name="grades")


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Blinded, paired, sequential evaluation of robot policies. With no command: the start screen."""
    if version:
        print(f"cellconsole {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        if not at_terminal():
            print(context.get_help())
            return
        from cellconsole.cli.start import start

        start()


def main() -> None:
    gc.set_threshold(20_000)  # At the default, collecting takes a tenth of the start-up.
    try:
        app(prog_name="cellconsole")
    except ConsoleError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}. Put that right, and run the command again.", 1)


def _fail(message: str, status: int) -> None:
    for line in message.splitlines():
        print(inert(line), file=sys.stderr)
    sys.exit(status)
