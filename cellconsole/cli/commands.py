"""Every command, grouped as the help lists them."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cellconsole import __version__
from cellconsole.cli.common import at_terminal
from cellconsole.cli.session_flag import SessionCommand

# Each command, and the module that has a function of its name. A module with an `app` is a group.
_SECTIONS = {
    "Run a study": {
        "demo": "demo",
        "new": "new",
        "plan": "plan",
        "doctor": "doctor",
        "run": "run",
        "simulate": "simulate",
    },
    "Follow it": {"status": "views", "watch": "views", "sessions": "views"},
    "Get the answer": {
        "gate": "gate",
        "unblind": "results",
        "results": "results",
        "report": "report",
        "review": "report",
    },
    "Change it, or share it out": {
        "amend": "amend",
        "close": "amend",
        "recover": "recover",
        "fleet": "fleet",
    },
    "Grade it, and keep the record": {
        "export": "export",
        "grades": "grades",
        "verify": "verify",
        "trials": "tables",
        "history": "tables",
    },
    "Results from elsewhere": {
        "analyze": "analyze",
        "screen": "screen",
        "shadow": "shadow",
        "wilson": "wilson",
    },
    "Set up a cell": {"test-handshake": "doctor", "sim-cell": "sim_cell", "loader": "run"},
}
_COMMANDS = {name: module for section in _SECTIONS.values() for name, module in section.items()}


class _SectionedGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{name:<14}", self.commands[name].get_short_help_str(100)) for name in names]
                )


def command_line(wanted: str | None = None) -> typer.Typer:
    """With the name of a command, only that one is loaded."""
    # Typer's own tracebacks print local variables, and those can hold the allocation.
    app = typer.Typer(
        cls=_SectionedGroup,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_start)
    for name in [wanted] if wanted and wanted in _COMMANDS else _COMMANDS:
        module = import_module(f"cellconsole.cli.{_COMMANDS[name]}")
        if group := getattr(module, "app", None):
            app.add_typer(group, name=name)
            for command in group.registered_commands:
                command.cls = SessionCommand
        else:
            app.command(name, cls=SessionCommand)(getattr(module, name.replace("-", "_")))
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
