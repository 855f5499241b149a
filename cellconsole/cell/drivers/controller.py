"""A Modbus controller: the thread that owns its link, its identity, and its safety inputs.

On its own it only watches. The two handshakes build on it.
"""

import math
import secrets
import time
from collections import Counter, deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name
from statistics import median
from threading import Condition, Event, Thread
from typing import ClassVar

from pydantic import BaseModel

from cellconsole.cell.driver import Driver, RawLog, ReportsSafety, Setup
from cellconsole.cell.interfaces import DeviceError, Reading
from cellconsole.cell.modbus import Link, ModbusLink
from cellconsole.cell.points import Points, is_on
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.profile import ControllerProfile, Signature
from cellconsole.spec.terms import SafetyKind
from cellconsole.util.errors import Problem

NAME = "controller"
STRANGER = Problem(
    NAME,
    "It does not identify itself as the profile expects, so nothing is written to it.",
    "Check the address and the profile, and that its program is loaded.",
)
RESET_FAILED = Problem(NAME, "The reset did not finish.", "Check the scene, then reset again.")
_HANDSHAKES = {
    "sequence": "cellconsole.cell.drivers.sequence:SequenceController",
    "bits": "cellconsole.cell.drivers.bits:BitsController",
}
_BRIEF = 0.25  # Seconds. An outage this short hides too little of an episode to matter.
_SILENT = Problem(NAME, "It does not answer.", "Check its power and its cable.")

_UNMEASURED = Problem(
    NAME, "Its measurements cannot be read.", "Check their addresses under `measurements` in its profile."
)


class ModbusController(ReportsSafety):
    Settings: ClassVar[type[BaseModel]] = Controller

    @classmethod
    def create(cls, setup: Setup) -> Driver:
        """The profile's handshake chooses the class."""
        cell, profile = setup.wiring.cell, setup.wiring.controller
        assert cell.controller and profile
        path = _HANDSHAKES.get(profile.handshake)
        kind: type[ModbusController] = resolve_name(path) if path else cls
        controller = kind(cell.controller, profile, setup.log)
        commanded = "controller" in (cell.driver("start"), cell.driver("reset"))
        controller.only_watches = setup.only_to_check or not commanded
        return controller

    def __init__(self, device: Controller, profile: ControllerProfile, raw_log: RawLog) -> None:
        self._device, self._profile, self._raw_log = device, profile, raw_log
        modbus = ModbusLink(NAME, device, profile.unit, 19200, raw_log)
        self._link: Link = modbus
        self._points = Points(modbus, profile)
        self._changed = Condition()  # Notified after every poll. Never held across a call on the link.
        self._wake, self._closed = Event(), Event()
        self._thread = Thread(target=self._serve, name="controller", daemon=True)
        self._reading = Reading()
        self._failure: Problem | None = _SILENT
        self._heard = -math.inf
        self._identified = False
        self._after_outage = False  # The link was down until the latest poll.
        self._polls = self._good_polls = 0
        self._round_trips: list[float] = []
        self._edges: Counter[SafetyKind] = Counter()
        self._active: set[SafetyKind] = set()
        self._epoch = secrets.randbelow(2**31)
        self.measurement_names = list(profile.measurements)
        self._measurings = deque[Future[dict[str, float] | None]]()  # Those that wait for the link's thread.
        self.values: dict[str, float] = {}  # The latest poll, by name.
        self.only_watches = False  # It will be given no command, so it has nothing to write.
        self.success_signal = device.success_signal

    def connect(self) -> list[Problem]:
        if self._thread.ident is None:
            self._thread.start()
        with self._changed:
            polls, good = self._polls, self._good_polls
            self._wake.set()
            self._changed.wait_for(lambda: self._good_polls > good + 1 or self._polls > polls + 3, 30)
            if self._good_polls == good:
                return [self._failure or _SILENT]
        return list(self.reading().problems) or ([_UNMEASURED] if self._measured() is None else [])

    def findings(self) -> list[str]:
        reading, trips = self.reading(), self._round_trips[-20:]
        counted = "sampled by polling" if reading.sampled else "counted by the controller"
        return [
            f"{self._device.address} answers; one poll takes {median(trips or [0]) * 1000:.1f} ms",
            "the profile says that it cannot identify itself"
            if self._profile.identify is None
            else "signature matches",
            "no safety inputs" if reading.counters is None else f"safety events are {counted}",
            *(f"{name} reads {value:.7g} now" for name, value in self.measurements().items()),
        ]

    def reading(self) -> Reading:
        lost = self._link_problem()
        return replace(self._reading, problems=(lost,)) if lost else self._reading

    def measurements(self) -> dict[str, float]:
        """They are read afresh, since the latest poll may be older than the episode's end."""
        return self._measured() or {}

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        if self._thread.ident is not None:
            self._thread.join(5 * self._device.timeout + 1)

    def _link_problem(self) -> Problem | None:
        """One lost reply is no fault."""
        if self._failure is STRANGER or time.monotonic() - self._heard > self._device.patience:
            return self._failure or _SILENT
        return None

    def _measured(self) -> dict[str, float] | None:
        """Have the link's thread read the measurements. None if it cannot, although it tried twice."""
        if not self.measurement_names:
            return {}
        for _ in range(2):
            if self._link_problem():
                break
            self._measurings.append(measuring := Future[dict[str, float] | None]())
            self._wake.set()
            with suppress(TimeoutError):
                if (values := measuring.result(self._device.patience)) is not None:
                    return values
        return None

    def _read_measurements(self) -> dict[str, float]:
        points = self._profile.measurements
        values = self._points.read(points.values())
        # Rounded, so that neither a float32 nor the scale puts a value that is at its limit past it.
        return {
            name: float(f"{values[point] * point.scale:.{7 if point.type == 'float32' else 12}g}")
            for name, point in points.items()
        }

    def _answer_measuring(self) -> None:
        measuring = self._measurings.popleft()
        try:
            measuring.set_result(self._read_measurements())
        except DeviceError:
            self._drop_link()
            self._identified = False
            measuring.set_result(None)

    def _next_poll(self) -> None:
        with self._changed:
            self._changed.wait(self._device.poll * 4)

    def _identify(self) -> None:
        """Called on every new link and after every failure, before anything is written."""
        mark = self._profile.identify
        if isinstance(mark, Signature) and (found := self._points.read([mark])[mark]) != mark.value:
            self._raw_log(f"{NAME}: {mark.table} {mark.address} is {found} and must be {mark.value}")
            raise DeviceError(STRANGER)

    def _write(self) -> None:
        """Send whatever is due, a stop first."""

    def _read(self, sampled: Reading) -> Reading | None:
        """Add what the handshake knows. None drops this poll."""
        return sampled

    def _publish(self) -> None:
        """Let a waiting command see the poll, now that `reading` includes it."""

    def _drop_link(self) -> None:
        """Called after a failure, so that no late reply can pass for the next one."""
        self._link.close()

    def _sign_off(self) -> None:
        """The last thing on the link."""

    def _serve(self) -> None:
        while True:
            last = self._closed.is_set()  # One more round, for a stop that is still to be sent.
            self._wake.clear()
            self._poll()
            if last:
                with suppress(DeviceError):
                    self._sign_off()
                return self._link.close()
            if self._measurings and self._failure is None:
                self._answer_measuring()
            down = self._failure is not None and self._link_problem() is not None
            self._wake.wait(self._device.patience / 5 if down else self._device.poll)

    def _poll(self) -> None:
        reading = None
        try:
            if not self._link.is_open:
                self._link.open()
            if not self._identified:
                self._identify()
                self._identified = True
            if not self.only_watches:
                self._write()
            begun = time.monotonic()
            reading = self._read(self._sample())
            self._round_trips = [*self._round_trips[-19:], time.monotonic() - begun]
        except DeviceError as error:
            self._drop_link()
            self._failure, self._identified = error.problem, False
        with self._changed:
            self._polls += 1
            if reading:
                self._after_outage = self._failure is not None and time.monotonic() - self._heard > _BRIEF
                self._reading, self._failure, self._heard = reading, None, time.monotonic()
                self._good_polls += 1
                self._publish()
            self._changed.notify_all()

    def _sample(self) -> Reading:
        inputs, counters = self._profile.stop_inputs, self._profile.counters
        values = self._points.read(
            [*(point for each in inputs.values() for point in each), *counters.values()]
        )
        active: set[SafetyKind] = {
            kind for kind, points in inputs.items() if any(is_on(p, values[p]) for p in points)
        }
        # An emergency stop can raise a controller's general stop signal too. That is one event, not two.
        self._edges.update(
            active - self._active - ({"protective_stop"} if "emergency_stop" in active else set())
        )
        self._active = active
        counts: dict[SafetyKind, int] = {kind: self._edges[kind] % 65536 for kind in inputs}
        counts |= {k: int(values[p]) % 65536 if math.isfinite(values[p]) else 0 for k, p in counters.items()}
        self.values |= {f"{kind}_input": kind in active for kind in inputs}
        self.values |= {f"{kind}_count": values[point] for kind, point in counters.items()}
        return Reading(
            stops=frozenset(active),
            counters=counts or None,
            epoch=self._epoch,
            sampled=bool(inputs.keys() - counters.keys()),
        )
