"""Policies and resets that are programs on this PC. No shell is ever involved."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event, Lock

from cellconsole.cell.driver import Driver, RawLog
from cellconsole.cell.interfaces import DeviceError, Episode, Order, Problem, Receipt
from cellconsole.cell.process import Program
from cellconsole.cell.templates import fill, matches, values_of
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.protocol import Policy

NAME = "policies"
_LOOK = 0.005
_SEE_LOG = "Its output is in sealed/, and may name it."
_NOT_LOADED = Problem(NAME, "A policy's program did not load.", _SEE_LOG)
_RESET_FAILED = Problem("reset", "The reset program did not finish.", "Its output is in sealed/.")
_ONLY_LOADED = Problem(NAME, "They had to be loaded first, so nothing moved.", "Reset again.")

Arguments = tuple[str, ...]


class Commands(Driver):
    """A program that prints `ready` is loaded before the start key. Any other is launched by that key."""

    prepares = True

    def __init__(self, cell: CellFile, policies: Sequence[Policy], folder: Path, raw_log: RawLog) -> None:
        self._config, self._folder, self._raw_log = cell.commands, folder, raw_log
        self._selects, self._starts = cell.driver("select") == "command", cell.driver("start") == "command"
        self._resets = cell.driver("reset") == "command"
        own = [policy.command for policy in policies] if self._selects else [cell.commands.episode]
        self._all = list(dict.fromkeys(each for each in own if each and (self._selects or self._starts)))
        self._loaded: dict[Arguments, Program] = {}
        self._selected: Program | None = None
        self._moving: Program | None = None
        self._lock = Lock()

    def connect(self) -> list[Problem]:
        problems = []
        if absent := [each[0] for each in self._all if not shutil.which(each[0])]:
            self._raw_log(f"{NAME}: not found, or not executable: {', '.join(absent)}")
            remedy = "Check each command's path, from this folder."
            problems.append(Problem(NAME, "A policy's program is not found.", remedy))
        if self._resets and (reset := self._config.reset) and not shutil.which(reset[0]):
            problems.append(
                Problem("reset", f"{reset[0]} is not found.", "Check its path, from this folder.")
            )
        return problems

    def findings(self) -> list[str]:
        return ["every program exists; none was run"]

    def select(self, order: Order, halt: Event) -> None:
        if self._config.ready:
            # All that are kept, so that the wait does not tell which is next.
            self._load(self._all if self._config.keep_loaded else [self._command(order)], order, halt)
            self._selected = self._loaded.get(self._command(order))

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Callable[[], None]) -> Episode:
        command, config = self._command(order), self._config
        if config.ready and self._selected is None:
            return Episode("never_started", problem=_NOT_LOADED)
        try:
            program = self._begin(command, config.start_line, order, halt)
        except DeviceError as error:
            return Episode("never_started", problem=error.problem)
        if program is None:
            return Episode("never_started")
        started()
        line = self._await(program, [config.success, config.failure, config.done], halt, None)
        status, self._moving = program.status, None
        if line is None or not config.keep_loaded:
            self._unload(command)
        if line is not None:
            return Episode("finished", {config.success: True, config.failure: False}.get(line))
        return Episode("abort" if halt.is_set() else "finished" if status == 0 else "policy_error")

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        config = self._config
        alive = [each for each in self._all if each in self._loaded and self._loaded[each].status is None]
        if config.reset is None and not alive:
            self._load(self._all, order, halt)
            raise DeviceError(_ONLY_LOADED)
        command = config.reset or alive[0]
        program = self._begin(command, None if config.reset else config.reset_line, order, halt)
        if program is None:
            return
        line = self._await(program, [None if config.reset else config.reset_done], halt, config.timeout)
        done, self._moving = program.status == 0 if config.reset else line is not None, None
        if config.reset or not done:
            self._unload(command)
        if not done and not halt.is_set():
            raise DeviceError(_RESET_FAILED)

    def serve(self, running: bool) -> None:
        if self._starts:
            return
        # Another driver starts the episode. This one only holds the policy ready for it.
        self._moving = self._selected if running else None
        if not running and not self._config.keep_loaded:
            self.close()

    def policy_failed(self) -> bool:
        return not self._starts and self._selected is not None and self._selected.status is not None

    def abort(self) -> None:
        with self._lock:
            if self._moving:
                self._moving.kill()

    def close(self) -> None:
        for command in list(self._loaded):
            self._unload(command)

    def _command(self, order: Order) -> Arguments:
        return (order.policy.command if self._selects else self._config.episode) or ()

    def _begin(self, command: Arguments, line: str | None, order: Order, halt: Event) -> Program | None:
        """Launch the program, or send a loaded one its line. Under the lock, so that no abort slips by."""
        with self._lock:
            if halt.is_set():
                return None
            if line is None:
                self._moving = self._launch(command, order)
            elif (program := self._loaded.get(command)) and program.status is None:
                program.lines()
                program.send(fill(line, values_of(order)))
                self._moving = program
            else:
                raise DeviceError(_NOT_LOADED)
            return self._moving

    def _launch(self, command: Arguments, order: Order) -> Program:
        name = f"policy-{self._all.index(command) + 1}" if command in self._all else "reset"
        try:
            program = Program(
                [fill(each, values_of(order)) for each in command], self._folder / f"{name}.log"
            )
        except OSError as error:
            self._raw_log(f"{NAME}: {command[0]}: {error}")
            raise DeviceError(_NOT_LOADED if command in self._all else _RESET_FAILED) from error
        self._loaded[command] = program
        return program

    def _load(self, commands: Sequence[Arguments], order: Order, halt: Event) -> None:
        for command in list(self._loaded):
            if self._loaded[command].status is not None or not self._config.keep_loaded:
                self._unload(command)
        for command in (each for each in commands if each not in self._loaded):
            if (
                self._await(self._launch(command, order), [self._config.ready], halt, self._config.timeout)
                is None
            ):
                self._unload(command)
                if halt.is_set():
                    return
                raise DeviceError(_NOT_LOADED)

    def _unload(self, command: Arguments) -> None:
        if program := self._loaded.pop(command, None):
            self._selected = None if program is self._selected else self._selected
            program.close()

    def _await(
        self, program: Program, patterns: Sequence[str | None], halt: Event, timeout: float | None
    ) -> str | None:
        """The pattern that a line matched. None if the program ended, the time ran out or `halt` was set."""
        since = time.monotonic()
        while not halt.is_set() and (timeout is None or time.monotonic() - since < timeout):
            ended, lines = program.status is not None, program.lines()
            for pattern in filter(None, patterns):
                if any(matches(line, pattern) for line in lines):
                    return pattern
            if ended:
                break
            halt.wait(_LOOK)
        return None
