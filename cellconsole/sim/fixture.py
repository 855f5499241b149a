"""The simulated fixture: the `line-fixture` profile's other end, on a pseudo-terminal."""

import os
import select
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from cellconsole.util.system import open_pty


class SimFixture:
    """`port` is a link to the terminal, so that it keeps its name when it is plugged in again."""

    def __init__(self, port: Path, seconds: float) -> None:
        self.port, self._seconds = port, seconds
        self.resets: deque[str] = deque(maxlen=100_000)
        self._closed, self._plugged, self._rebooted = Event(), Event(), Event()
        self._unplugged_for = 0.0
        self._thread = Thread(target=self._serve, name="sim-fixture", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._plugged.wait(5)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def unplug(self, seconds: float) -> None:
        self._unplugged_for = seconds

    def reboot(self) -> None:
        self._rebooted.set()

    def answer(self, line: str) -> str | None:
        """The reply. A reset's is held back until it has finished."""
        match line.split():
            case ["ID", seq]:
                return f"CELLFIX 1 {seq}"
            case ["RESET", seq, *values]:
                self.resets.append(" ".join(values))
                return f"OK {seq}"
            case [] | ["STOP"]:
                return None
        return "ERR unknown command"

    def _serve(self) -> None:
        while not self._closed.is_set():
            ours, theirs, path = open_pty()
            os.set_blocking(ours, False)
            self.port.unlink(missing_ok=True)
            self.port.symlink_to(path)
            self._plugged.set()
            self._talk(ours)
            self.port.unlink(missing_ok=True)
            os.close(ours)
            os.close(theirs)
            seconds, self._unplugged_for = self._unplugged_for, 0
            self._closed.wait(seconds)

    def _talk(self, port: int) -> None:
        def say(line: str) -> None:
            with suppress(BlockingIOError):  # Nobody is listening.
                os.write(port, line.encode() + b"\r\n")

        pending, finishing, due = b"", None, 0.0
        while not self._closed.is_set() and not self._unplugged_for:
            if self._rebooted.is_set():
                self._rebooted.clear()
                pending, finishing = b"", None
                say("READY")
            if finishing and time.monotonic() >= due:
                say(finishing)
                finishing = None
            if not select.select([port], [], [], 0.01)[0]:
                continue
            *lines, pending = (pending[-1000:] + os.read(port, 4096)).split(b"\n")
            for line in (each.decode(errors="replace").strip() for each in lines):
                reply = self.answer(line)
                if line == "STOP" or (reply and reply.startswith("OK")):
                    finishing, due = reply, time.monotonic() + self._seconds
                elif reply:
                    say(reply)
