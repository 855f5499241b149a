"""The plain-bits handshake, for controllers that cannot be reprogrammed.

It has no sequence numbers and no heartbeat. So start is written once and never again, and whatever is
in doubt is stopped and called interrupted.
"""

import time
from dataclasses import dataclass, field, replace
from threading import Event

from cellconsole.cell.driver import RawLog, ResetsScene, RunsEpisodes, SelectsPolicy
from cellconsole.cell.drivers.controller import NAME, RESET_FAILED, ModbusController
from cellconsole.cell.interfaces import DeviceError, Episode, Order, Reading, Receipt, Started
from cellconsole.cell.points import is_on
from cellconsole.cell.stopping import StopTimer, unconfirmed_stop
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.profile import ControllerProfile, Point
from cellconsole.spec.terms import STOP_KINDS, Motion
from cellconsole.util.errors import Problem

_FAULT = Problem(NAME, "It reports a fault.", "Clear it at the controller.")
_BUSY = Problem(NAME, "It is busy with something else.", "Look at the controller's own display.")
_NO_ECHO = Problem(NAME, "It does not read the program number back.", "Check its programs and the profile.")
_NO_ANSWER = Problem(NAME, "It did not report busy in time.", "Check its program, and the robot.")
_NO_DONE = Problem(NAME, "It ended without reporting done.", "Check whether it restarted.")
_DONE_LAG = 0.3  # Seconds by which done may follow the fall of busy.


@dataclass
class _Move:
    trigger: Point | None  # None for one that is only to be stopped.
    since: float = field(default_factory=time.monotonic)
    halt: Event = field(default_factory=Event)
    stops: int = 0  # As counted when it was asked for.
    busy_at: float = 0
    sent: bool = False
    sent_at: float | None = None
    stale_success: bool = False  # It was on at the start, and has not been seen off since.
    cancelled: bool = False
    stop_sent: bool = False
    accepted: bool = False
    outcome: Episode | None = None


class BitsController(ModbusController, SelectsPolicy, RunsEpisodes, ResetsScene):
    def __init__(self, device: Controller, profile: ControllerProfile, raw_log: RawLog) -> None:
        super().__init__(device, profile, raw_log)
        assert profile.signals
        self._signals = signals = profile.signals
        names = ("program_echo", "busy", "done", "fault", "success")
        self._inputs = {name: point for name in names if (point := getattr(signals, name))}
        self._on: dict[str, bool] = {}
        self._done_before = False
        self._doubt_until = 0.0  # Until then, a trigger that has not been answered may still take effect.
        self._numbers: dict[Point, int] = {}  # To be written.
        self._raised: set[Point] = set()  # Outputs that may be on.
        self._move: _Move | None = None

    def reserve(self) -> Receipt:
        if problems := self.reading().problems or ((_BUSY,) if self._move else ()):
            raise DeviceError(problems[0])
        return {}

    def select(self, order: Order, halt: Event) -> None:
        if not self._set({self._signals.program: self._program(order)}, halt, self._program(order)):
            raise DeviceError(self._link_problem() or _NO_ECHO)

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        if self._signals.scene and not self._set({self._signals.scene: order.scene}, halt, None):
            raise DeviceError(self._link_problem() or RESET_FAILED)
        episode = self._perform(self._signals.reset, halt, lambda at=None: None)
        if episode.ending != "finished" and (episode.problem or not halt.is_set()):
            raise DeviceError(episode.problem or RESET_FAILED)

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        # Asked again now, since a restart of the controller leaves no other trace.
        if not self._set({self._signals.program: self._program(order)}, halt, self._program(order)):
            return Episode("never_started", problem=self._link_problem() or _NO_ECHO)
        return self._perform(self._signals.start, halt, started)

    def abort(self) -> None:
        if move := self._move:
            move.cancelled = True
            self._wake.set()

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        self._move = move = _Move(None, sent=True, cancelled=True)
        self._wake.set()
        with self._changed:
            if not self._changed.wait_for(lambda: move.outcome, 2 * self._device.patience):
                raise DeviceError(self._link_problem() or _BUSY)
        return Episode("interrupted")

    def _program(self, order: Order) -> int:
        return order.policy.slot or 0 if self._device.program is None else self._device.program

    def _set(self, numbers: dict[Point, int], halt: Event, echo: int | None) -> bool:
        with self._changed:
            polls, self._numbers = self._good_polls, numbers
            self._wake.set()
            return self._changed.wait_for(
                lambda: (
                    halt.is_set()
                    or (
                        self._good_polls > polls
                        and not self._numbers
                        and echo in (None, self.values["program_echo"])
                    )
                ),
                self._device.patience,
            )

    def _perform(self, trigger: Point | None, halt: Event, started: Started) -> Episode:
        self._move = move = _Move(trigger, halt=halt, stops=self._stops_counted())
        self._wake.set()
        announced, timer = False, StopTimer()
        while True:
            outcome = move.outcome
            if move.accepted and not announced:
                announced = True
                started(move.sent_at)
            if outcome:
                return outcome
            trouble = self._link_problem()
            if (halt.is_set() or trouble or self._reading.stops) and not move.cancelled:
                self.abort()
            if trouble:
                return Episode("interrupted", problem=trouble)
            # After a safety stop it waits on, since `settle` could not tell that ending from any other.
            safety_stop = self._reading.stops or self._stops_counted() > move.stops
            if timer.overdue(halt.is_set() and move.accepted and not safety_stop):
                return Episode("interrupted", problem=unconfirmed_stop(NAME))
            self._next_poll()

    def _identify(self) -> None:
        super()._identify()
        self._raised |= {point for point in (self._signals.start, self._signals.reset) if point}
        self._raised.add(self._signals.stop)
        if not self.only_watches:
            self._lower(self._signals.start, self._signals.reset)

    def _stops_counted(self) -> int:
        return sum((self._reading.counters or {}).get(kind, 0) for kind in STOP_KINDS)

    def _lower(self, *points: Point | None) -> None:
        for point in points:
            if point in self._raised and point:
                self._points.write(point, 0)
                self._raised.discard(point)

    def _raise(self, point: Point) -> None:
        self._raised.add(point)
        self._points.write(point, 1)

    def _write(self) -> None:
        move, signals = self._move, self._signals
        busy = self._on.get("busy", True)
        if move:
            late = not move.accepted and time.monotonic() - move.since > self._device.patience
            # Motion that something else began would pass for this command's.
            if late or move.halt.is_set() or (not move.sent and (busy or self._on["fault"])):
                move.cancelled = True
        if move and move.cancelled and move.sent:
            self._raise(signals.stop)
            self._lower(signals.start, signals.reset)
            move.stop_sent = True
            return
        if move is None or move.accepted or not move.sent:
            self._lower(signals.start, signals.reset)
        if not busy:
            self._lower(signals.stop)
        numbers = self._numbers
        for point, number in numbers.items():
            self._points.write(point, number)
        if self._numbers is numbers:
            self._numbers = {}
        if move and move.trigger and not move.sent and not move.cancelled:
            move.sent, self._done_before = True, self._on["done"]
            move.sent_at, move.stale_success = time.monotonic(), self._on.get("success", False)
            self._doubt_until = time.monotonic() + self._device.patience
            self._raise(move.trigger)

    def _read(self, sampled: Reading) -> Reading | None:
        values, busy = self._points.read(self._inputs.values()), self._signals.busy
        if self._move and self._move.sent and not is_on(busy, values[busy]):
            # Its result, or the stop that ended it, may have come between two of those reads.
            values, sampled = self._points.read(self._inputs.values()), self._sample()
        self.values |= {name: values[point] for name, point in self._inputs.items()}
        self._on = {name: is_on(point, values[point]) for name, point in self._inputs.items()}
        if self._on["fault"] and not sampled.stops:
            return replace(sampled, problems=(_FAULT,))
        return replace(sampled, problems=(_BUSY,) if self._on["busy"] and not self._move else ())

    def _publish(self) -> None:
        move, on, now = self._move, self._on, time.monotonic()
        if move is None:
            return
        if not move.sent:
            move.outcome = Episode("never_started") if move.cancelled else None
        else:
            self._done_before &= on["done"]
            move.stale_success &= on.get("success", False)
            move.accepted |= on["busy"] or (on["done"] and not self._done_before)
            if move.trigger and move.accepted:
                self._doubt_until = 0
            if on["busy"]:
                move.busy_at = now
            elif now >= self._doubt_until and (move.stop_sent or (move.accepted and not move.cancelled)):
                move.outcome = self._ending(move)
        if move.outcome and self._move is move:
            self._move = None
            self._wake.set()

    def _ending(self, move: _Move) -> Episode | None:
        on = self._on
        if not move.accepted:
            return Episode("interrupted", problem=None if move.halt.is_set() else _NO_ANSWER)
        if self._reading.stops or self._stops_counted() > move.stops:
            return Episode("safety_stop")
        if on["fault"]:
            return Episode("policy_error", problem=_FAULT)  # Even one that is gone by the next reading.
        if move.cancelled:
            return Episode("abort")
        if not on["done"]:
            overdue = time.monotonic() - move.busy_at > _DONE_LAG
            return Episode("interrupted", problem=_NO_DONE) if overdue else None
        signal = on.get("success") if self._device.success_signal and not move.stale_success else None
        return Episode("finished", signal, seen_ending=not self._after_outage)
