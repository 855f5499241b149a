"""The site's changeover program, which sets the cell up for another task or condition."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event, Lock

from cellconsole.cell.driver import Moves, Setup
from cellconsole.cell.interfaces import DeviceError, Episode, Receipt
from cellconsole.cell.launch import Launch
from cellconsole.cell.process import Program
from cellconsole.spec.terms import Motion
from cellconsole.util import system
from cellconsole.util.errors import Problem

NAME = "changeover"
_LOOK = 0.005
_GRACE = 0.5  # Past the time limit, before the program's watchdog acts in the console's place.
_REMEDY = "Finish the changeover by hand. Its output is in sealed/changeover.log."
_FAILED = Problem(NAME, "Its program failed.", _REMEDY)
_TOO_SLOW = Problem(NAME, "Its program ran out of time, and was stopped.", _REMEDY)


class ChangeoverProgram(Moves):
    """It may move the robot, so it runs under a watchdog, and an abort kills it."""

    def __init__(self, setup: Setup, arguments: tuple[str, ...]) -> None:
        super().__init__(setup)
        commands = setup.wiring.cell.commands
        self._launch = Launch(arguments, frozenset(commands.env.items()), Path())
        self._time_limit = commands.timeout
        self._running: Program | None = None
        self._lock = Lock()

    def connect(self) -> list[Problem]:
        if self._launch.program_found():
            return []
        program = self._launch.arguments[0]
        return [Problem(NAME, f"{program} is not found.", "Check its path, from this folder.")]

    def findings(self) -> list[str]:
        return ["its program exists; it was not run"]

    def warnings(self) -> list[str]:
        return [f"The script {name} is not found. Check its path." for name in self._launch.missing_scripts()]

    def run(self, values: Mapping[str, object], halt: Event) -> None:
        """Return when it has ended well, or once `halt` is set and it is killed. Raises DeviceError."""
        deadline = system.elapsed() + self._time_limit
        with self._lock:  # So that no abort slips by.
            if halt.is_set():
                return
            self._running = program = self._start(values)
        while program.status is None and system.elapsed() < deadline and not halt.wait(_LOOK):
            pass
        status = program.status
        with self._lock:
            self._running = None
        program.close()
        if status != 0 and not halt.is_set():
            raise DeviceError(_TOO_SLOW if status is None else _FAILED)

    def abort(self) -> None:
        with self._lock:
            if self._running:
                self._running.kill()

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        """Its watchdog kills it when its console goes."""
        return Episode("interrupted")

    def _start(self, values: Mapping[str, object]) -> Program:
        output = self.setup.sealed / f"{NAME}.log"
        try:
            return Program(self._launch.filled(values), output, self._time_limit + _GRACE)
        except OSError as error:
            self.setup.log(f"{NAME}: {error}")
            raise DeviceError(_FAILED) from error
