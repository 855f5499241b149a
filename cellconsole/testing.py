"""The contract that every driver keeps, as tests for pytest. It is as stable as the commands.

    class TestMyDriver(DriverContract):
        @pytest.fixture
        def bench(self, tmp_path):
            return MyBench(tmp_path)

The driver is found, built and run just as the console would, from the bench's cell file.
"""

import time
import typing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Event
from typing import Any, Literal
from unittest import SkipTest

from cellconsole.cell.assembly import assemble
from cellconsole.cell.interfaces import DeviceError, Order, Receipt
from cellconsole.cell.wired import WiredCell
from cellconsole.spec.protocol import Policy
from cellconsole.spec.terms import Motion
from cellconsole.spec.wiring import load_wiring

__all__ = ["Bench", "DriverContract", "ResistingBench"]

_PATIENCE = 60.0  # Seconds. It only ends a hang.
_TO_SEE = 2.0  # Seconds that a bench may take to notice that its robot has stopped.


class Bench(typing.Protocol):
    """A stand-in for the robot, seen from the robot's side. Never use a robot that could hurt someone."""

    @property
    def cell_file(self) -> Path:
        """A cell file in which the driver starts episodes, and which needs no person."""

    @property
    def policies(self) -> Sequence[Policy]:
        """Two policies that the bench can run."""

    def episodes(self) -> Sequence[str]:
        """The name of the policy in each episode that the robot has begun."""

    def resets(self) -> int:
        """How many resets the robot has begun."""

    def moving(self) -> bool:
        """Whether the robot moves now."""

    def hang(self) -> None:
        """From now on, no motion ends by itself."""


class ResistingBench(Bench, typing.Protocol):
    """A bench whose robot can be slow to stop. With a plain `Bench`, the tests of that are skipped."""

    def resist_stops(self, how: Literal["refuse", "delay"] | None) -> None:
        """From now on the robot keeps moving when told to stop, until this is called with None.

        With "refuse" it drops each request. With "delay" it accepts one, and stops only then.
        """


def _until(condition: Callable[[], object], what: str, patience: float = _PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, what
        time.sleep(0.005)


class _Console:
    """As much of a console as drives a cell."""

    def __init__(self, cell: WiredCell, bench: Bench, pool: ThreadPoolExecutor, sealed: Path) -> None:
        self.cell, self._bench, self._pool, self._sealed = cell, bench, pool, sealed
        self.halt, self.starts = Event(), list[float | None]()
        self.receipt: Receipt = {}

    def order(self, policy: int = 0, time_limit: float = _PATIENCE) -> Order:
        chosen = self._bench.policies[policy]
        order = Order("K7Q-2M", 5, 3, "tray", "load the tray", {}, {"x_mm": 12.5}, time_limit, chosen)
        return replace(order, attachments=Path(mkdtemp(dir=self._sealed)))

    def begin(self, motion: Motion, order: Order | None = None, *, halted: bool = False) -> Future[Any]:
        order, self.halt, self.starts = order or self.order(), Event(), []
        if motion == "episode":
            self.cell.select(order, Event())
        if halted:
            self.halt.set()
        self.receipt = self.cell.reserve(motion)
        if motion == "reset":
            return self._pool.submit(self.cell.reset, order, self.receipt, self.halt)
        return self._pool.submit(self.cell.run, order, self.receipt, self.halt, self._started)

    def under_way(self, order: Order | None = None) -> Future[Any]:
        self._bench.hang()
        running = self.begin("episode", order)
        _until(
            lambda: self.starts and self._bench.episodes(),
            "the episode never began, or `started` was not called",
        )
        return running

    def settled(self, receipt: Receipt) -> bool:
        """Whether the cell now vouches that the episode is over. Until then, a console starts nothing."""
        with suppress(DeviceError):
            assert self.cell.settle("episode", receipt).ending != "finished"
            return True
        return False

    def _started(self, at: float | None = None, /) -> None:
        self.starts.append(at)


@contextmanager
def _assembled(bench: Bench) -> Iterator[_Console]:
    with TemporaryDirectory() as sealed, ThreadPoolExecutor() as pool:
        cell = assemble(load_wiring(bench.cell_file), bench.policies, Path(sealed), print)
        with closing(cell):
            yield _Console(cell, bench, pool, Path(sealed))


@contextmanager
def _connected(bench: Bench) -> Iterator[_Console]:
    with _assembled(bench) as console:
        assert console.cell.connect() == []
        yield console


class DriverContract:
    """Subclass it under a name that pytest collects, and give it a fixture `bench`."""

    def test_connecting_selecting_and_closing_move_nothing(self, bench: Bench) -> None:
        with _connected(bench) as console:
            assert console.cell.connect() == []
            console.cell.select(console.order(), Event())
            console.cell.reserve("episode")
            console.cell.abort()
        assert (list(bench.episodes()), bench.resets()) == ([], 0)

    def test_each_start_runs_its_own_policy_once(self, bench: Bench) -> None:
        with _connected(bench) as console:
            for policy in (0, 1, 1, 0):
                assert console.begin("episode", console.order(policy)).result(_PATIENCE).ending == "finished"
                assert len(console.starts) == 1
        assert list(bench.episodes()) == [bench.policies[each].name for each in (0, 1, 1, 0)]

    def test_a_halt_before_the_start_starts_nothing(self, bench: Bench) -> None:
        with _connected(bench) as console:
            assert console.begin("episode", halted=True).result(_PATIENCE).ending == "never_started"
            console.cell.settle("episode", console.receipt)
        assert not bench.episodes()

    def test_abort_stops_an_episode_and_causes_no_other_motion(self, bench: Bench) -> None:
        with _connected(bench) as console:
            running = console.under_way()
            console.cell.abort()
            assert running.result(_PATIENCE).ending == "abort"
            _until(lambda: not bench.moving(), "the robot still moves after an abort")
        assert (len(bench.episodes()), bench.resets()) == (1, 0)

    def test_an_episode_that_hangs_is_stopped_and_reported(self, bench: Bench) -> None:
        with _connected(bench) as console:
            bench.hang()
            episode = console.begin("episode", console.order(time_limit=0.05)).result(_PATIENCE)
            assert episode.ending not in ("finished", "never_started")
            _until(lambda: not bench.moving(), "the robot still moves after its time limit")

    def test_a_new_console_settles_an_episode_and_does_not_start_it_again(self, bench: Bench) -> None:
        with _connected(bench) as first:
            first.under_way()

        with _assembled(bench) as second:
            _until(lambda: _settled_anew(second, first.receipt), "`settle` keeps raising")
            _until(lambda: not bench.moving(), "the robot still moves after `settle`")
        assert len(bench.episodes()) == 1

    def test_a_refused_stop_is_not_taken_for_a_stop(self, bench: Bench) -> None:
        _resist_an_abort(bench, "refuse")

    def test_a_delayed_stop_is_not_taken_for_a_stop(self, bench: Bench) -> None:
        _resist_an_abort(bench, "delay")


def _settled_anew(console: _Console, receipt: Receipt) -> bool:
    console.cell.connect()
    return console.settled(receipt)


def _resist_an_abort(bench: Bench, how: Literal["refuse", "delay"]) -> None:
    """Whenever a driver says that the episode is over, the console may move the robot again.

    A driver that has a stronger way to stop, such as killing a program, may use it and say so.
    """
    if not hasattr(bench, "resist_stops"):
        raise SkipTest("The bench has no `resist_stops`, so a refused or delayed stop is not tested.")

    def at_rest(after: str) -> None:
        _until(lambda: not bench.moving(), f"{after}, and the robot still moves", _TO_SEE)

    try:
        with _connected(bench) as first:
            running = first.under_way()
            bench.resist_stops(how)
            first.cell.abort()
            _until(running.done, "`run` never says that the stop is not confirmed")
            if (ending := running.result().ending) != "interrupted":
                at_rest(f"`run` gave {ending!r}")
            elif first.settled(first.receipt):
                at_rest("`settle` returned")
        with _assembled(bench) as second:
            if _settled_anew(second, first.receipt):
                at_rest("`settle` returned in a new console")
            bench.resist_stops(None)
            _until(lambda: _settled_anew(second, first.receipt), "`settle` raises once the robot obeys")
            at_rest("`settle` returned")
    finally:
        bench.resist_stops(None)
    assert (len(bench.episodes()), bench.resets()) == (1, 0), "something else moved meanwhile"
