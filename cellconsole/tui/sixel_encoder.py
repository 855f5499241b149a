"""A process that encodes pictures as Sixel graphics.

The encoder is Python, and takes about 0.1 s for a large picture. On the screen's thread, a start key would
wait that long. On another thread, it would still take the interpreter's lock from the runner.
"""

import pickle
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock


class SixelEncoder:
    """The console's end of that process. It starts with the first picture, and ends when the console does."""

    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None
        self._lock = Lock()

    def encode(self, *arguments: object) -> str:
        """Wait for the library's `image_to_sixels`. If the process dies, only this picture is lost."""
        with self._lock, suppress(OSError, EOFError, pickle.UnpicklingError):
            if self._process is None or self._process.poll() is not None:
                command = [sys.executable, "-P", "-m", __name__]
                self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            assert self._process.stdin and self._process.stdout
            pickle.dump(arguments, self._process.stdin)
            self._process.stdin.flush()
            return str(pickle.load(self._process.stdout))
        return ""


def _serve() -> None:
    from textual_image._sixel import image_to_sixels

    with suppress(EOFError):
        while True:
            pickle.dump(image_to_sixels(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
