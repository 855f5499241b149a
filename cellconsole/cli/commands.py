"""Every command, in the order of the help."""

from importlib import import_module
from typing import Annotated

import typer

from cellconsole import __version__
from cellconsole.cli.common import at_terminal
from cellconsole.cli.session_flag import SessionCommand

# Each command, and the module that has a function of its name.
_COMMANDS = {
    "demo": "simulate",
    "new": "new",
    "plan": "plan",
    "doctor": "doctor",
    "test-handshake": "doctor",
    "run": "run",
    "loader": "run",
    "status": "views",
    "watch": "views",
    "sessions": "views",
    "unblind": "results",
    "results": "results",
    "gate": "gate",
    "amend": "amend",
    "close": "amend",
    "trials": "tables",
    "history": "tables",
    "export": "export",
    "report": "report",
    "review": "report",
    "verify": "verify",
    "recover": "recover",
    "analyze": "analyze",
    "screen": "screen",
    "shadow": "shadow",
    "simulate": "simulate",
    "sim-cell": "sim_cell",
    "wilson": "wilson",
}


def command_line(wanted: str | None = None) -> typer.Typer:
    """With the name of a command, only that one is loaded."""
    # Typer's own tracebacks print local variables, and those can hold the allocation.
    app = typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_start)
    for name, module in _COMMANDS.items():
        if wanted == name or wanted not in _COMMANDS:
            app.command(name)(getattr(import_module(f"cellconsole.cli.{module}"), name.replace("-", "_")))
    commands = list(app.registered_commands)
    if wanted not in _COMMANDS:
        grades = import_module("cellconsole.cli.grades").app
        app.add_typer(grades, name="grades")
        commands += grades.registered_commands
    for command in commands:
        command.cls = SessionCommand
    return app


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
