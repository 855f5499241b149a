"""A program run for the cell. It has no terminal, and cannot outlive the console or move without it."""

import math
import os
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread

from cellconsole.cell.launch import Launch
from cellconsole.util import system
from cellconsole.util.errors import InputError

_LONGEST_LINE = 10_000
# What ends a line on a terminal, or goes back to draw over it: a progress bar does that.
_LINE_END = re.compile(rb"[\n\r\x08]|\x1b\[[0-9]*[A-G]|\x1b\[[12]K")
_STYLE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z0-9])")
_WATCHDOG = Path(__file__).with_name("watchdog.py")
_SILENCE = 2.0  # Seconds for which a program may move while the console says nothing, as a controller may.
_BEAT = 0.2
_MARGIN = 0.25  # The watchdog waits this much longer, so that the console knows when it may have struck.


class Program:
    """A running program and its watchdog. Raises OSError.

    Its output goes straight to a file, so it never meets a closed pipe.
    """

    def __init__(self, launch: Launch, output: Path, moves_for: float | None = None) -> None:
        """`moves_for` is for one that may move as soon as it is launched."""
        self.launch, self._pending = launch, b""
        self.failed = False  # It has said so, whatever its exit status.
        self._allowed_until = math.inf
        self._resting = Event()
        self._beating: Thread | None = None
        with ExitStack() as kept, ExitStack() as lent:
            sink = lent.enter_context(output.open("ab"))
            self._output = kept.enter_context(output.open("rb"))
            self._output.seek(0, os.SEEK_END)
            source, self._input = _pipe(lent, kept)
            orders, self._orders = _pipe(lent, kept)
            errors, complaints = _pipe(kept, lent)
            for descriptor in (self._input, self._orders):
                os.set_blocking(descriptor, False)
            kept.callback(self.rest)
            if moves_for is not None:
                self.may_move(moves_for)
            shared = [orders, complaints, self._input]
            watchdog = [sys.executable, "-I", "-S", str(_WATCHDOG), *map(str, shared)]
            try:
                command = [*watchdog, launch.file(), *launch.arguments]
                self._process = system.start_in_own_session(
                    command, sink, source, shared, launch.folder, launch.environment()
                )
            except (ValueError, InputError) as error:
                raise OSError(str(error)) from error
            lent.close()
            if cause := os.read(errors, 1000):
                self._process.wait()
                raise OSError(cause.decode(errors="replace"))
            self._held = kept.pop_all()

    @property
    def lapsed(self) -> bool:
        """Whether its watchdog was left without word, and so has killed it or is about to."""
        return system.elapsed() > self._allowed_until

    def may_move(self, seconds: float) -> None:
        """Until `rest`, its watchdog kills it after that long, or sooner if this process stands still."""
        deadline = system.elapsed() + seconds

        def beat() -> None:
            while not self._resting.wait(_BEAT):
                self._allow(min(system.elapsed() + _SILENCE, deadline))

        self.rest()
        self._resting.clear()
        self._allow(min(system.elapsed() + _SILENCE, deadline))
        self._beating = Thread(target=beat, name="heartbeat", daemon=True)
        self._beating.start()

    def rest(self) -> None:
        self._resting.set()
        if self._beating:
            self._beating.join()
        self._allow(math.inf)

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def send(self, line: str) -> None:
        with suppress(OSError):  # It has died, which `status` shows.
            os.write(self._input, " ".join(line.splitlines()).encode() + b"\n")

    def lines(self) -> list[str]:
        """The whole lines that it has printed since the last call, without their colours."""
        found: list[bytes] = []
        while chunk := self._output.read(1 << 20):
            *whole, rest = _LINE_END.split(self._pending + chunk)
            self._pending = rest[-_LONGEST_LINE:]
            found = [*found, *whole][-100_000:]
        return [_STYLE.sub(b"", line).decode(errors="replace").strip() for line in found]

    def kill(self) -> None:
        """The whole group, with no chance to clean up: an orderly exit can drive the robot home."""
        # While the program is not reaped or its watchdog lives, the group's number is given to no other.
        if self._tell_watchdog(0) or self._process.returncode is None:
            system.kill_group(self._process.pid)

    def close(self) -> None:
        self.rest()
        self.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._held.close()

    def _allow(self, until: float) -> None:
        if not self.lapsed:
            self._allowed_until = until
            self._tell_watchdog(until + _MARGIN)

    def _tell_watchdog(self, until: float) -> bool:
        with suppress(OSError):  # It has been killed with its group.
            return bool(os.write(self._orders, f"{until}\n".encode()))
        return False


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Each end is closed with its stack."""
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends
