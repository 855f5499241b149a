"""A program run for the cell. It has a process group of its own, and cannot outlive the console."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cellconsole.system import start_kept_group

_LONGEST_LINE = 10_000


class Program:
    """Its output goes straight to a file, so it never meets a closed pipe. Raises OSError."""

    def __init__(self, arguments: Sequence[str], output: Path) -> None:
        self._pending = b""
        self.failed = False  # It has said so, whatever its exit status.
        with output.open("ab") as sink:
            self._output = output.open("rb")
            self._output.seek(0, os.SEEK_END)
            try:
                self._process, self._keeper, self._input = start_kept_group(arguments, sink)
            except (OSError, ValueError) as error:
                self._output.close()
                raise OSError(str(error)) from error

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def send(self, line: str) -> None:
        with suppress(OSError):  # It has died, which `status` shows.
            os.write(self._input, " ".join(line.splitlines()).encode() + b"\n")

    def lines(self) -> list[str]:
        """The whole lines that it has printed since the last call."""
        found: list[bytes] = []
        while chunk := self._output.read(1 << 20):
            *whole, rest = (self._pending + chunk).replace(b"\r", b"\n").split(b"\n")
            self._pending = rest[-_LONGEST_LINE:]
            found = [*found, *whole][-100_000:]
        return [line.decode(errors="replace").strip() for line in found]

    def kill(self) -> None:
        """The whole group, with no chance to clean up: an orderly exit can drive the robot home."""
        self._keeper.kill_group()

    def close(self) -> None:
        self.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._keeper.close()
        self._output.close()
        os.close(self._input)  # Only now, since the end of its input also makes it exit in order.
