"""The entry point: from errors to messages and exit statuses."""

import gc
import sys
from pathlib import Path

from cellconsole.errors import ConsoleError
from cellconsole.text import inert

_INTERRUPTED = 130


def main() -> None:
    gc.set_threshold(20_000)  # At the default, collecting takes a tenth of the start-up.
    # A key passes through four threads, and each may wait this long for a redraw.
    sys.setswitchinterval(0.001)
    try:
        _run(sys.argv[1:])
    except ConsoleError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}. Put that right, and run the command again.", 1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _run(arguments: list[str]) -> None:
    name, rest = next(iter(arguments), None), arguments[1:]
    folders = [each for each in rest if each not in ("--json", "--wait")]
    if name == "status" and len(folders) < 2 and not any(each.startswith("-") for each in folders):
        # Scripts poll this, and importing typer would take most of its time.
        from cellconsole.cli.status import show_status

        show_status(Path(folders[0]) if folders else None, wait="--wait" in rest, as_json="--json" in rest)
    else:
        from cellconsole.cli.commands import command_line

        command_line(name)(prog_name="cellconsole")


def _fail(message: str, status: int) -> None:
    for line in message.splitlines():
        print(inert(line), file=sys.stderr)
    sys.exit(status)
