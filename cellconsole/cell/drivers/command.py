"""Policies and resets that are programs on this PC. No shell is ever involved."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock

from cellconsole.cell.datasets import dataset_of, episodes_in
from cellconsole.cell.driver import ResetsScene, RunsEpisodes, SelectsPolicy, Setup
from cellconsole.cell.drivers.manual import Manual
from cellconsole.cell.interfaces import (
    DeviceError,
    Episode,
    Order,
    PolicyNotLoaded,
    Reading,
    Receipt,
    Started,
)
from cellconsole.cell.launch import Launch
from cellconsole.cell.measure_lines import PrintedValues
from cellconsole.cell.process import Program
from cellconsole.cell.templates import fill, says, starred_part, values_of
from cellconsole.spec.cellfile import CommandLines
from cellconsole.spec.protocol import Policy
from cellconsole.spec.redacted import lacks_arguments
from cellconsole.spec.terms import Motion
from cellconsole.util.errors import Problem

NAME = "policies"
_FIRST_LOOK, _LOOK = 0.001, 0.005  # Seconds between looks at a program: short at first, for a quick one.
_TO_END = 30.0  # Seconds.
_SEE_LOG = "Its output is in sealed/, and may name it."
_NOT_LOADED = Problem(NAME, "A policy's program did not load.", _SEE_LOG)
_WITHHELD = Problem(
    NAME,
    "An amendment changed a command, and this cell has not been given it.",
    "Quit, and resume with the amended protocol: cellconsole run PROTOCOL --session DIR.",
)
# A program that resets the robot returns to the pose in which it was loaded. LeRobot lets the arm go limp
# first, so any pose but one of rest would sink further with every load.
_SET_POSE = "Set out the parts. Put the robot in its start pose, where it rests with its motors off."
_RESET_FAILED = Problem("reset", "The reset program did not finish.", "Its output is in sealed/.")
_UNWATCHED = Problem("console", "The console froze, so the policy's program was stopped.", "Check the scene.")
_SERVING_GRACE = 5.0  # The other driver takes a while to start and to stop.
_GRACE = 0.5  # Past a limit, in which the console should have acted, before the watchdog does.


class Commands(SelectsPolicy, RunsEpisodes, ResetsScene):
    """A program that prints `ready` is loaded before the start key. Any other is launched by that key."""

    Settings = CommandLines
    prepares = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        cell, self._operator, self._raw_log = setup.wiring.cell, Manual(setup), setup.log
        self._config: CommandLines = setup.settings
        config = self._config
        self._selects, self._starts = cell.driver("select") == "command", cell.driver("start") == "command"
        self._resets = cell.driver("reset") == "command"
        self.success_signal = bool(config.success)
        self.loads_all = self._selects and config.keep_loaded
        self.loads_after_start = self._selects and self._starts and not config.ready
        # One that does the reset stays for it, even where it then makes way for the next policy.
        self._stays = config.keep_loaded or (self._resets and config.reset is None)
        self._episode = self._of_cell(config.episode) if self._starts and not self._selects else None
        self._reset = self._of_cell(config.reset) if self._resets else None
        own = map(self._of_policy, setup.policies) if self._selects else [self._episode]
        self._all = list(dict.fromkeys(filter(None, own)))
        self.load_may_move = bool(config.ready)  # Nothing tells what a program does before that line.
        self._loaded: dict[Launch, Program] = {}
        self._selected: Program | None = None
        self._moving: Program | None = None
        self._printed: PrintedValues | None = None  # Those of the latest episode.
        self._complained = False  # The served program printed an error before its episode began.
        self._order: Order | None = None  # The selected trial's.
        self._ticking: Order | None = None  # That of the episode under way, to which printed lines belong.
        self._lock = Lock()

    def connect(self) -> list[Problem]:
        problems = []
        if absent := [command for command in self._all if not command.program_found()]:
            for command in absent:
                self._raw_log(f"{NAME}: no program {command.arguments[0]}, from {command.folder}")
            remedy = f"Check each command's path, from {'the protocol' if self._selects else 'here'}."
            problems.append(Problem(NAME, "A policy's program is not found.", remedy))
        for argument in self._config.requires:
            if any(argument not in command.arguments for command in self._all):
                message = f"A policy's command lacks {argument}."
                problems.append(Problem(NAME, message, "Add it to every one."))
        arguments = (argument for command in self._all for argument in command.arguments)
        if self._config.keep_loaded and any("{attachments}" in argument for argument in arguments):
            message = "A program that stays loaded would put every attempt's files in the first one's folder."
            problems.append(Problem(NAME, message, "Move {attachments} from its command to `start_line`."))
        if self._reset and not self._reset.program_found():
            message = f"{self._reset.arguments[0]} is not found."
            problems.append(Problem("reset", message, "Check its path, from this folder."))
        return problems

    def findings(self) -> list[str]:
        if self._selects and not self._all:
            return ["the policies' programs were not checked; name the protocol to check them"]
        return ["every program exists; none was run"]

    def warnings(self) -> list[str]:
        found = (
            f"The script {script} is not found from {command.folder.absolute()}. Check its path."
            for command in filter(None, [*self._all, self._reset])
            for script in command.missing_scripts()
        )
        return list(dict.fromkeys(found))

    def select(self, order: Order, halt: Event) -> None:
        command, in_force = self._command(order), self._in_force(order)
        if any(lacks_arguments(launch.arguments) for launch in in_force):  # After a fleet's amendment.
            raise DeviceError(_WITHHELD)
        if command and command.cannot_start():
            self._raw_log(f"{NAME}: not found from {command.folder}: {', '.join(command.missing_scripts())}")
            raise PolicyNotLoaded(_NOT_LOADED)
        if command and not set(self._config.requires) <= set(command.arguments):  # After an amendment.
            raise PolicyNotLoaded(_NOT_LOADED)
        self._order = order
        if command and self._config.ready:
            self._load(in_force if self._config.keep_loaded else [command], order, halt)
            self._selected = self._loaded.get(command)

    def unload(self) -> None:
        for command in list(self._loaded):
            self._let_go(command)

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        self._printed = PrintedValues(order)
        if (command := self._command(order)) is None:
            return Episode("never_started", problem=_NOT_LOADED)
        launch = self._selected.launch if self._selected else command.filled(values_of(order))
        dataset = dataset_of(launch.arguments, self._config.dataset_flag, launch.folder)
        before, episode = episodes_in(dataset), self._run(command, order, halt, started)
        return (
            replace(episode, dataset=(dataset, before))
            if dataset and episodes_in(dataset) > before
            else episode
        )

    def _run(self, command: Launch, order: Order, halt: Event, started: Started) -> Episode:
        config = self._config
        if config.ready and self._selected is None:
            return Episode("never_started", problem=_NOT_LOADED)
        try:
            program = self._begin(command, config.start_line, order, halt, order.time_limit)
        except DeviceError as error:
            return Episode("never_started", problem=error.problem)
        if program is None:
            return Episode("never_started")
        started()
        self._ticking = order
        line = self._await(program, [config.success, config.failure, config.done], halt, None)
        self._ticking = None
        clean_exit = program.status == 0 and not (self._stays or program.failed)
        self._moving = self._selected = None
        program.rest()
        lapsed = program.lapsed
        if line is None or lapsed or not self._stays:
            self._unload(command)
        if line is not None:
            return Episode("finished", {config.success: True, config.failure: False}.get(line))
        if clean_exit and (lapsed or not halt.is_set()):
            return Episode("finished")
        if lapsed:
            return Episode("interrupted", problem=_UNWATCHED)
        return Episode("abort") if halt.is_set() else Episode("policy_error", maybe_loading=not config.ready)

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        config = self._config
        alive = [each for each in self._all if each in self._loaded and self._loaded[each].status is None]
        if config.reset is None and not alive:
            # One loaded now would take the pose in which the robot was left for its start pose.
            self._operator.ask(_SET_POSE, halt)
            return
        command = self._reset or alive[0]
        program = self._begin(command, () if config.reset else config.reset_line, order, halt, config.timeout)
        if program is None:
            return
        line = self._await(program, [None if config.reset else config.reset_done], halt, config.timeout)
        done = program.status == 0 and not program.failed if config.reset else line is not None
        self._moving = None
        program.rest()
        if config.reset or program.lapsed or not done:
            self._unload(command)
        if not done and not halt.is_set():
            raise DeviceError(_RESET_FAILED)

    def measurements(self) -> dict[str, float]:
        return self._printed.values if self._printed else {}

    def serve(self, running: bool) -> None:
        if self._selected and not self._starts:
            self._complained = self._complains(self._heard(self._selected)) and running
        self._ticking = self._order if running else None
        if self._ticking:
            self._printed = PrintedValues(self._ticking)
        if self._starts:
            return
        # Another driver starts the episode. This one only holds the policy ready for it.
        self._moving = self._selected if running else None
        if self._moving and self._order:
            self._moving.may_move(self._order.time_limit + _SERVING_GRACE)
        elif self._selected:
            self._selected.rest()
        if not running and not self._stays:
            self.unload()

    def policy_failed(self) -> bool:
        program = None if self._starts else self._selected
        if program is None:
            return False
        return self._complained or program.status is not None or self._complains(self._heard(program))

    def abort(self) -> None:
        with self._lock:
            if self._moving:
                self._moving.kill()

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        """A program's watchdog kills it when its console goes."""
        return Episode("interrupted")

    def reading(self) -> Reading:
        return self._operator.reading()

    def acknowledge(self) -> None:
        self._operator.acknowledge()

    def close(self) -> None:
        self.unload()

    def _of_cell(self, arguments: tuple[str, ...] | None) -> Launch | None:
        """A program of the cell file's. It runs in the console's own folder."""
        return Launch(arguments, frozenset(self._config.env.items()), Path()) if arguments else None

    def _of_policy(self, policy: Policy) -> Launch | None:
        """A policy's program. It runs in the protocol's folder, from which its weights are found too."""
        env = frozenset((self._config.env | (policy.env or {})).items())
        folder = self.setup.folder / Path(policy.folder or "").expanduser()
        return Launch(policy.command, env, folder) if policy.command else None

    def _in_force(self, order: Order) -> list[Launch]:
        """The commands of the policies that are still in the study."""
        named = list(filter(None, map(self._of_policy, order.policies))) if self._selects else []
        self._all += [each for each in dict.fromkeys(named) if each not in self._all]
        return list(dict.fromkeys(named)) or self._all

    def _command(self, order: Order) -> Launch | None:
        return self._of_policy(order.policy) if self._selects else self._episode

    def _begin(
        self, command: Launch, lines: Sequence[str], order: Order, halt: Event, limit: float
    ) -> Program | None:
        """Launch the program, or send a loaded one its lines. Under the lock, so that no abort slips by."""
        with self._lock:
            if halt.is_set():
                return None
            if not lines:
                self._moving = self._launch(command, order, limit + _GRACE)
            elif (program := self._loaded.get(command)) and program.status is None:
                program.lines()
                program.may_move(limit + _GRACE)
                for line in lines:
                    program.send(fill(line, values_of(order)))
                self._moving = program
            else:
                raise DeviceError(_NOT_LOADED)
            return self._moving

    def _launch(self, command: Launch, order: Order, moves_for: float | None = None) -> Program:
        name = f"policy-{self._all.index(command) + 1}" if command in self._all else "reset"
        try:
            program = Program(command.filled(values_of(order)), self.setup.sealed / f"{name}.log", moves_for)
        except OSError as error:
            self._raw_log(f"{NAME}: {command.arguments[0]}: {error}")
            raise (
                PolicyNotLoaded(_NOT_LOADED) if command in self._all else DeviceError(_RESET_FAILED)
            ) from error
        self._loaded[command] = program
        return program

    def _load(self, commands: Sequence[Launch], order: Order, halt: Event) -> None:
        """If one that is kept must be loaded again, all are, so that the wait does not tell which it is."""
        alive = {command for command, program in self._loaded.items() if program.status is None}
        if self._config.keep_loaded and alive == set(commands):
            return
        self.unload()
        for command in commands:
            if order.others_may_fail and command.cannot_start():  # `select` has checked the order's own.
                continue
            if (
                self._await(self._launch(command, order), [self._config.ready], halt, self._config.timeout)
                is None
            ):
                self._unload(command)
                if halt.is_set():
                    return
                if command == self._command(order) or not order.others_may_fail:
                    raise PolicyNotLoaded(_NOT_LOADED)

    def _let_go(self, command: Launch) -> None:
        """A program that is at rest is first asked to end."""
        program = self._loaded[command]
        if self._starts and self._config.stop_line and program is not self._moving:
            for line in self._config.stop_line:
                program.send(line)
            self._await(program, [], Event(), _TO_END)
        self._unload(command)

    def _unload(self, command: Launch) -> None:
        if program := self._loaded.pop(command, None):
            self._selected = None if program is self._selected else self._selected
            program.close()

    def _heard(self, program: Program) -> list[str]:
        """The program's new lines, once the measurements and milestones in them have been noted."""
        lines = program.lines()
        if self._ticking and self._printed:
            self._printed.hear(lines)
        if (order := self._ticking) and (pattern := self._config.milestone):
            for line in (line for line in lines if says(line, pattern)):
                order.reached(starred_part(line, pattern))
        return lines

    def _complains(self, lines: list[str]) -> bool:
        return any(says(line, pattern) for pattern in self._config.errors for line in lines)

    def _await(
        self, program: Program, patterns: Sequence[str | None], halt: Event, timeout: float | None
    ) -> str | None:
        """The pattern that a line matched. None if the program ended or failed, or the wait was ended."""
        since = time.monotonic()
        while timeout is None or time.monotonic() - since < timeout:
            # What it said before a stop still counts: the console may have stood still since.
            ended, lines = halt.is_set() or program.status is not None, self._heard(program)
            if self._complains(lines):
                program.kill()  # Before it shuts down in order.
                program.failed = True
                break
            for pattern in filter(None, patterns):
                if any(says(line, pattern) for line in lines):
                    return pattern
            if ended:
                break
            halt.wait(min(_LOOK, _FIRST_LOOK + (time.monotonic() - since) / 20))
        return None
