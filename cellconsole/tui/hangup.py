"""Noticing that the terminal has closed, when no signal says so.

SIGHUP goes only to the program that leads the terminal's session. One that was started by `make`, by a
script or under `nohup` may never get it, and would run on with no screen and no abort key.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

_LOOK = 0.02  # Seconds.
_INPUT = 0


@contextmanager
def terminating_without_terminal() -> Iterator[None]:
    """Send this process SIGTERM once its input is no longer a terminal, as happens at a hang-up.

    The console takes that signal as it takes SIGHUP: it stops the episode and closes the log.
    """
    left = Event()

    def watch() -> None:
        while not left.wait(_LOOK):
            if not os.isatty(_INPUT):
                os.kill(os.getpid(), signal.SIGTERM)
                return

    watcher = Thread(target=watch, name="terminal", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        left.set()
        watcher.join()
