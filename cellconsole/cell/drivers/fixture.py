"""What serial fixtures share: a port that is kept open, watched while idle, and reopened when it is back."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

import serial

from cellconsole.cell.driver import RawLog, ResetsScene
from cellconsole.cell.interfaces import DeviceError, Episode, Order, Reading, Receipt
from cellconsole.cell.modbus import ModbusLink
from cellconsole.cell.ports import PORT_ERRORS, PORT_REMEDY
from cellconsole.cell.stopping import StopTimer, unconfirmed_stop
from cellconsole.spec.cellfile import Fixture
from cellconsole.spec.terms import Motion
from cellconsole.util.errors import Problem

_ASK_AGAIN = 0.1  # Seconds.


@dataclass
class SharedPort:
    """The channels of one board, and the units on one bus, take turns on it."""

    lock: Lock = field(default_factory=Lock)  # Whoever holds it has the port.
    port: serial.Serial | None = None
    link: ModbusLink | None = None


class SerialFixture(ResetsScene):
    def __init__(self, device: Fixture, raw_log: RawLog, shared: SharedPort) -> None:
        self._device, self._raw_log, self._shared, self._lock = device, raw_log, shared, shared.lock
        self._closed = Event()
        self._problem: Problem | None = None
        self._thread = Thread(target=self._watch, name=f"fixture {device.name}", daemon=True)

    def connect(self) -> list[Problem]:
        self._check()
        if self._thread.ident is None:
            self._thread.start()
        return list(self.reading().problems)

    def reading(self) -> Reading:
        return Reading(problems=(problem,) if (problem := self._problem) else ())

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        with self._lock:
            if self._problem:  # Reopening takes seconds, and motion must not come that late.
                raise DeviceError(self._problem)
            try:
                if halt.is_set():
                    return
                self._move(order, halt)
                if halt.is_set():
                    self._await_rest()
            except PORT_ERRORS as error:
                self._problem = self._lost(error)
                raise DeviceError(self._problem) from error

    def abort(self) -> None:
        """The reset itself watches `halt`, and holds the port that the stop must go through."""

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        self._check(stop=True)
        if self._problem:
            raise DeviceError(self._problem)
        return Episode("interrupted")

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._release()

    @abstractmethod
    def _ping(self) -> bool | None:
        """Open the port if need be, and prove that the fixture is there. Moves nothing.

        Gives whether it is at rest, or None if it cannot say.
        """

    @abstractmethod
    def _move(self, order: Order, halt: Event) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...

    @abstractmethod
    def _release(self) -> None: ...

    def _trouble(self, message: str, remedy: str) -> DeviceError:
        return DeviceError(Problem(self._device.name, message, remedy))

    def _lost(self, error: Exception) -> Problem:
        self._raw_log(f"{self._device.name}: {error!r}")
        self._release()
        return Problem(self._device.name, f"The port {self._device.address} cannot be used.", PORT_REMEDY)

    def _await_rest(self) -> None:
        """After a stop, repeat it until the fixture says that it is at rest, if it is one that can say."""
        timer = StopTimer()
        while self._ping() is False:
            if timer.overdue(stop_asked=True) or self._closed.wait(_ASK_AGAIN):
                self._problem = unconfirmed_stop(self._device.name)
                raise DeviceError(self._problem)
            self._stop()

    def _check(self, *, stop: bool = False) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            try:
                at_rest = self._ping()
                if stop:
                    self._stop()
                    self._await_rest()
                elif at_rest is False:
                    raise self._trouble("It is not idle.", "Check it, then resume or restart it by hand.")
                self._problem = None
            except DeviceError as error:
                self._problem = error.problem
            except PORT_ERRORS as error:
                self._problem = self._lost(error)

    def _watch(self) -> None:
        while not self._closed.wait(2 * self._device.timeout):
            self._check()


class PortFixture(SerialFixture):
    """One that holds the port itself, with no Modbus link between."""

    @property
    def _port(self) -> serial.Serial | None:
        return self._shared.port

    @_port.setter
    def _port(self, port: serial.Serial | None) -> None:
        self._shared.port = port

    def _release(self) -> None:
        if port := self._port:
            self._port = None
            with suppress(*PORT_ERRORS):
                port.close()
