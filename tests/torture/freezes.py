"""The real console in a real terminal, frozen with SIGSTOP at the worst moments."""

import json
import random
import signal
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from cellconsole.archive.verify.session import verify_session
from cellconsole.session.store import Session
from cellconsole.sim.cell import as_yaml
from tests.rig import ENDLESS
from tests.sessions import write_protocol
from tests.support import until
from tests.terminal import Floor, floor
from tests.torture.size import scaled

# It notes its process, writes to the terminal if it has one, and never ends.
POLICY = """
import os, sys, time
try:
    open("/dev/tty", "w").write("planted-on-the-tty")
except OSError:
    pass
open(sys.argv[1], "a").write(f"{os.getpid()}\\n")
time.sleep(600)
"""


def run(home, seed):
    draw, counts = random.Random(seed), Counter()
    for number in range(scaled(5)):
        for fault in FAULTS:
            fault(home / f"{fault.__name__}-{number}", draw.uniform(1.5, 6))
            counts[fault.__name__.replace("_", " ")] += 1
    return dict(counts)


@contextmanager
def frozen(terminal):
    terminal.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        terminal.process.send_signal(signal.SIGCONT)


class Programs(Floor):
    """A cell whose policies are programs on this PC."""

    def __init__(self, home, time_limit):
        self.journal = home / "launched"
        command = [sys.executable, "-c", POLICY, str(self.journal)]
        protocol = write_protocol(
            home,
            policies=[{"name": name, "command": [*command, name]} for name in ("a", "b")],
            tasks=[{"name": "tray", "time_limit": time_limit}],
        )
        self.robot, self.cell_file = None, home / "cell.yaml"
        drivers = {"select": "command", "start": "command", "reset": "command"}
        self.cell_file.write_text(as_yaml({"drivers": drivers, "commands": {"reset": ["true"]}}))
        super().__init__(home, self, protocol)

    @property
    def launched(self):
        return list(map(int, self.journal.read_text().split())) if self.journal.exists() else []


def _alive(process):
    with suppress(OSError):
        return ") Z " not in Path(f"/proc/{process}/stat").read_text()
    return False


def _endings(cell):
    assert verify_session(cell.folder).ok
    attempts = Session(cell.folder).state.attempts.values()
    return [(each.episode.ending, each.score.outcome) for each in attempts if each.episode]


def keys_pressed_while_frozen(home, seconds):
    cell = Programs(home, 60)
    with cell.console() as terminal:
        terminal.see("Stand clear")
        cell.step(terminal, "reset", "r")
        cell.wait("start")
        with frozen(terminal):
            time.sleep(0.2)
            terminal.press(" ")
            time.sleep(seconds)
        terminal.see("Keys pressed meanwhile")
        cell.step(terminal, "start", "p")
        cell.wait("paused")
    events = map(json.loads, cell.folder.events.read_text().splitlines())
    assert [each["motion"] for each in events if "motion" in each] == ["reset"] and not cell.launched


def programs_under_a_frozen_console(home, seconds):
    cell = Programs(home, 60)
    with cell.console() as terminal:
        cell.start(terminal)
        (program,) = until(lambda: cell.launched)
        with frozen(terminal):
            until(lambda: not _alive(program))
            time.sleep(seconds)
        cell.wait("confirm")
        assert b"planted-on-the-tty" not in terminal.output
    assert _endings(cell) == [("interrupted", "void")]


def controllers_under_a_frozen_console(home, seconds):
    with floor(home, ENDLESS, tasks=[{"name": "tray", "time_limit": 4}]) as cell, cell.console() as terminal:
        cell.start(terminal)
        until(lambda: cell.robot.moving == "episode")
        with frozen(terminal):
            until(lambda: cell.robot.moving is None)
            time.sleep(seconds)
        cell.wait("confirm")
        assert _endings(cell) == [("interrupted", "void")]


FAULTS = (keys_pressed_while_frozen, programs_under_a_frozen_console, controllers_under_a_frozen_console)
