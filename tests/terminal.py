"""A program in a real pseudo-terminal, and the real console in one, on a simulated cell."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from operator import itemgetter
from threading import Event, Thread

from cellconsole.runner.keyguard import MOTION_SILENCE, QUIET_GAP
from cellconsole.session.folder import Folder
from cellconsole.session.status import read_status
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.robot import SimPolicy
from cellconsole.util.errors import InputError
from tests.forking import Forked, can_fork
from tests.sessions import write_protocol
from tests.support import until

CELLCONSOLE = [sys.executable, "-m", "cellconsole"]


class Terminal:
    def __init__(self, command, size=(80, 24), env=None, sixel=False):
        """With `sixel`, it answers as a terminal that has those graphics."""
        self._fd, theirs = os.openpty()
        self.resize(*size)
        self.output, self.reading, self._closed, self._pressed = bytearray(), Event(), Event(), {}
        self.reading.set()
        inherited = dict(os.environ)
        if sixel:
            os.write(self._fd, b"\x1b[?62;4c")  # Ahead of the question, which waits only 100 ms.
            for name in ("SSH_CONNECTION", "TMUX", "NO_COLOR"):
                inherited.pop(name, None)
        env = inherited | {"TERM": "xterm-256color", "COLUMNS": "", "LINES": ""} | (env or {})
        if can_fork(command, env):
            self.process = Forked(command, [theirs] * 3, env=env, terminal=True)
        else:
            streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
            self.process = subprocess.Popen(["setsid", "--ctty", *map(str, command)], env=env, **streams)
        os.close(theirs)
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.close()

    def _read(self):
        with suppress(OSError):
            while not self._closed.is_set():
                if self.reading.wait(0.05) and select.select([self._fd], [], [], 0.05)[0]:
                    self.output += os.read(self._fd, 65536)

    def read_to_end(self):
        """All that the program wrote. Call it once the program has ended."""
        self._reader.join(60)
        return bytes(self.output)

    def close(self):
        if not self._closed.is_set():
            self._closed.set()
            self._reader.join()
            os.close(self._fd)

    def stall(self):
        """Nothing more can be written, as when a link hangs."""
        self.reading.clear()
        theirs = os.open(f"/proc/{self.process.pid}/fd/1", os.O_WRONLY | os.O_NOCTTY)
        termios.tcflow(theirs, termios.TCOOFF)
        os.close(theirs)

    def resize(self, columns, rows):
        fcntl.ioctl(self._fd, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def wait_for(self, key):
        """Until pressing it would count neither as holding it nor as typing."""
        due = max(self._pressed.get(key, 0) + QUIET_GAP, *self._pressed.values(), 0) + MOTION_SILENCE + 0.05
        time.sleep(max(due - time.monotonic(), 0))

    def scan(self, text, pace):
        """As a barcode scanner types it, with so many seconds between characters."""
        for character in text:
            os.write(self._fd, character.encode())
            time.sleep(pace)

    def press(self, key):
        self.wait_for(key)
        self._pressed[key] = time.monotonic()
        os.write(self._fd, key.encode())

    def see(self, words, since=0):
        try:
            until(lambda: words.encode() in self.output[since:], 60)
        except AssertionError:
            raise AssertionError(f"no {words!r} in {bytes(self.output[-3000:])!r}") from None


class Floor:
    """A simulated cell that outlives the consoles which are run on it."""

    def __init__(self, folder, sim, protocol):
        self.sim, self.robot, self.folder = sim, sim.robot, Folder(folder / "session")
        self.run = [*CELLCONSOLE, "run", protocol, "--cell", sim.cell_file, "--session", self.folder.path]

    def console(self, **options):
        return Terminal(self.run, **options)

    @property
    def status(self):
        with suppress(InputError):
            return read_status(self.folder)
        return {}

    def wait(self, phase):
        return until(lambda: (status := self.status).get("phase") == phase and status, 60)

    def step(self, terminal, phase, key):
        """Press a key at its step; again, if a busy machine made the console drop it.

        A new event in the log does not show that the key was taken, since the console logs much by itself.
        """
        progress = itemgetter("phase", "trials_done", "safety")
        before = progress(self.wait(phase))
        for _ in range(10):
            time.sleep(0.1)
            terminal.press(key)
            with suppress(AssertionError):
                return until(lambda: progress(self.status) != before, 4)
        raise AssertionError(f"{key!r} was never taken at {phase}")

    def start(self, terminal):
        terminal.see("Stand clear")
        self.step(terminal, "reset", "r")
        self.step(terminal, "start", " ")
        self.wait("running")

    def kill(self, terminal):
        terminal.process.send_signal(signal.SIGKILL)
        terminal.process.wait()


@contextmanager
def floor(folder, pace, cameras=0, cell=None, **protocol):
    with SimulatedCell({1: SimPolicy(1), 2: SimPolicy(1)}, 1, pace, cameras=cameras) as sim:
        wiring = sim.wiring()
        wiring["controller"] |= {"timeout": 5, "patience": 10}
        wiring["fixtures"][0]["timeout"] = 5
        sim.cell_file.write_text(as_yaml(wiring | (cell or {})))
        yield Floor(folder, sim, write_protocol(folder, **protocol))
