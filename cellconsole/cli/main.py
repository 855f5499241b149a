"""The entry point: from errors to messages and exit statuses."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cellconsole.util.errors import ConsoleError
from cellconsole.util.system import use_utf8_output
from cellconsole.util.text import inert

# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED, _READER_LEFT = 130, 141


def main() -> None:
    # A key passes through four threads, and each may wait this long for a redraw.
    sys.setswitchinterval(0.001)
    use_utf8_output()
    try:
        with _reader_may_leave():
            _run(sys.argv[1:])
    except ConsoleError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}. Put that right, and run the command again.", 1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


@contextmanager
def _reader_may_leave() -> Iterator[None]:
    """`| head` closes the pipe, which is no error to print."""
    try:
        try:
            yield
        finally:
            print(end="", flush=True)
    except (BrokenPipeError, SystemExit) as error:
        # Typer turns a broken pipe into status 1, which here means that a check failed.
        if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        sys.exit(_READER_LEFT)


def _run(arguments: list[str]) -> None:
    from cellconsole.cli.commands import command_line

    command_line(next(iter(arguments), None))(prog_name="cellconsole")


def _fail(message: str, status: int) -> None:
    for line in message.splitlines():
        print(inert(line), file=sys.stderr)
    sys.exit(status)
