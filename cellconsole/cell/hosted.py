"""A driver that runs in a process of its own, where its output, hangs and crashes can do no harm."""

import logging
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from cellconsole.cell.driver import ReportsSafety, ResetsScene, RunsEpisodes, SelectsPolicy, Setup
from cellconsole.cell.host import BEAT, SILENCE, Pipe
from cellconsole.cell.interfaces import (
    DeviceError,
    Episode,
    Order,
    PolicyNotLoaded,
    Reading,
    Receipt,
    Started,
)
from cellconsole.spec.terms import Motion
from cellconsole.util import system
from cellconsole.util.errors import InputError, Problem
from cellconsole.util.stalls import stall_detector
from cellconsole.util.text import mentions

HANGS_AFTER = 5.0  # Seconds in which a call must return once it has been told to stop.
_PATIENCE = {"connect": 120.0, "settle": 30.0, "findings": 30.0, "warnings": 30.0, "reserve": 2.0}
_PATIENCE |= {"unload": 120.0, "unserved": 2.0, "measurements": 5.0}
_log = logging.getLogger(__name__)


class HostedDriver(SelectsPolicy, RunsEpisodes, ResetsScene, ReportsSafety):
    """The console's end of `host.py`. A host that dies or hangs is replaced, and connected again."""

    def __init__(self, name: str, setup: Setup) -> None:
        super().__init__(setup)
        self._name, self._output = name, setup.sealed / f"driver-{name}.log"
        see = f"Its words are in sealed/{self._output.name}, and may name a policy."
        self._failed = Problem(name, "Its driver reported an error.", see)
        self._hung = Problem(name, "Its driver hangs or has died.", "If the robot moves, stop it yourself.")
        self._stalled = Problem(
            "console", "The console froze, so the driver stopped the robot.", "Check the scene."
        )
        self._turn, self._closed = Lock(), Event()
        self._reading, self._policy_failed, self._heard = Reading(), False, time.monotonic()
        self._unconnected: tuple[Problem, ...] | None = None  # None until the first `connect`.
        vars(self).update(self._launch())
        Thread(target=self._keep_alive, name=f"driver {name}", daemon=True).start()

    def connect(self) -> list[Problem]:
        try:
            problems = tuple(map(self._safe, self._call("connect") or ()))
        except DeviceError as error:
            problems = (error.problem,)
        self._unconnected = problems
        return list(problems)

    def findings(self) -> list[str]:
        return list(self._call("findings"))

    def warnings(self) -> list[str]:
        with suppress(DeviceError):
            return list(self._call("warnings"))
        return []

    def reading(self) -> Reading:
        reading = self._reading
        silent = time.monotonic() - max(self._heard, stall_detector().woke()) > SILENCE
        # Loading a policy can hold the interpreter for long, and nothing moves meanwhile.
        if self._process.poll() is not None or (silent and self._calling not in ("connect", "select")):
            return replace(reading, problems=(self._hung,))
        prompt = (
            "Do the step that the driver asks for."
            if self._names_a_policy(reading.prompt)
            else reading.prompt
        )
        problems = self._unconnected or tuple(map(self._safe, reading.problems))
        return replace(reading, problems=problems, prompt=prompt if self.blind else reading.prompt)

    def reserve(self) -> Receipt:
        return self._call("reserve") or {}

    def select(self, order: Order, halt: Event) -> None:
        try:
            self._call("select", order, halt=halt)
        except DeviceError as error:
            # What it says of one policy may tell which that is.
            raise PolicyNotLoaded(self._hung if error.problem == self._hung else self._failed) from error

    def unload(self) -> None:
        self._call("unload")

    def unserved(self) -> Problem | None:
        with suppress(DeviceError):
            if problem := self._call("unserved"):
                return self._safe(problem)
        return None

    def measurements(self) -> dict[str, float]:
        with suppress(DeviceError):
            if not self.reading().problems:  # A host that is being replaced would keep the trial waiting.
                return dict(self._call("measurements"))
        return {}

    def serve(self, running: bool) -> None:
        self._pipe.send("serve", running)

    def withhold(self) -> None:
        self._pipe.send("withhold")

    def policy_failed(self) -> bool:
        return self._policy_failed

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        if halt.is_set():
            return Episode("never_started")
        try:
            episode: Episode = self._call("run", order, receipt, halt=halt, started=started)
        except DeviceError as error:
            # Whether the policy or the driver is at fault is unknown, so it is charged to neither.
            return Episode("interrupted", problem=error.problem, cut_off=error.problem == self._stalled)
        return replace(episode, problem=episode.problem and self._safe(episode.problem))

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        if not halt.is_set():
            self._call("reset", order, receipt, halt=halt)

    def abort(self) -> None:
        self._pipe.send("abort")

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        if self._unconnected and (problems := self.connect()):
            raise DeviceError(problems[0])
        episode: Episode = self._call("settle", motion, receipt)
        return replace(episode, problem=None)

    def acknowledge(self) -> None:
        self._pipe.send("acknowledge")

    def close(self) -> None:
        self._closed.set()
        self._end(patience=2 * SILENCE)

    def _launch(self) -> dict[str, bool]:
        """Gives the driver's traits. Raises InputError."""
        with self._output.open("ab") as output:
            self._process = system.start_with_pipes(
                [sys.executable, "-P", "-m", "cellconsole.cell.host"], output
            )
        assert self._process.stdin and self._process.stdout
        self._pipe, self._calling = Pipe(self._process.stdout, self._process.stdin), ""
        self._inbox: SimpleQueue[tuple[Any, ...]] = SimpleQueue()
        Thread(target=self._listen, args=(self._pipe, self._inbox), daemon=True).start()
        self._pipe.send(self._name, replace(self.setup, log=print))
        detail: Any = f"The driver {self._name} hung or died while it was imported. Check its package."
        kind = "unfit"
        with suppress(Empty, ValueError):
            kind, detail = self._inbox.get(timeout=_PATIENCE["connect"])
        if kind != "built":
            self._end(patience=0)
            raise InputError(detail)
        self._heard = time.monotonic()
        return dict(detail)

    def _listen(self, pipe: Pipe, inbox: SimpleQueue[tuple[Any, ...]]) -> None:
        while message := pipe.receive():
            self._heard = time.monotonic()
            if message[0] == "state":
                _, self._reading, self._policy_failed = message
            else:
                inbox.put(message)
        inbox.put(())

    def _keep_alive(self) -> None:
        mending = Thread()
        while not self._closed.wait(BEAT):
            self._pipe.send("beat")
            broken = self._unconnected or self._hung in self.reading().problems
            if broken and not (mending.is_alive() or self._calling or self.setup.only_to_check):
                mending = Thread(target=self._mend, daemon=True)
                mending.start()

    def _mend(self) -> None:
        if not self._closed.wait(1) and self._hung in self.reading().problems:
            with self._turn, suppress(InputError):
                self._end(patience=0)
                self._unconnected = (self._hung,)
                self._launch()
        if self._unconnected and not self._closed.is_set():
            self.connect()

    def _end(self, patience: float) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        system.kill_tree(self._process)

    def _call(
        self, method: str, *arguments: object, halt: Event | None = None, started: Started | None = None
    ) -> Any:
        with self._turn:
            _log.debug("%s: %s", self._name, method)
            self._calling = method
            try:
                self._pipe.send(method, *arguments)
                how, result = self._await(time.monotonic() + _PATIENCE.get(method, 1e9), halt, started)
            finally:
                self._calling = ""
        if how == "returned":
            return result
        self.setup.log(f"{self._name}: {method} {how.replace('_', ' ')}; {self._last_words()}")
        said = self._safe(result) if result else self._failed
        raise DeviceError({"hung": self._hung, "cut_off": self._stalled}.get(how, said))

    def _await(self, deadline: float, halt: Event | None, started: Started | None) -> tuple[str, Any]:
        halted = False
        while time.monotonic() < deadline and (self._process.poll() is None or not self._inbox.empty()):
            if halt and halt.is_set() and not halted:
                self._pipe.send("halt")
                halted, deadline = True, time.monotonic() + HANGS_AFTER
            with suppress(Empty):
                if not (message := self._inbox.get(timeout=0.005)):
                    break
                if message[0] == "answer":
                    return message[1], message[2]
                if started:
                    started(message[1])
        self._end(patience=0)
        return "hung", None

    def _last_words(self) -> str:
        with suppress(OSError, IndexError), self._output.open("rb") as file:
            file.seek(max(file.seek(0, 2) - 500, 0))
            return file.read().decode(errors="replace").strip().splitlines()[-1]
        return "it said nothing"

    def _safe(self, problem: Problem) -> Problem:
        """The problem if the operator may read it, or else a fixed one that points to the sealed log."""
        if not self._names_a_policy(str(problem)):
            return problem
        self.setup.log(f"{self._name}: {problem}")
        return self._failed

    def _names_a_policy(self, text: str | None) -> bool:
        """Whether it holds a policy's name, or anything else that identifies one."""
        marks = (mark for policy in self.setup.policies for mark in policy.marks)
        return bool(text) and any(mentions(str(text), mark) for mark in marks)
