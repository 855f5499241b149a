"""The console's side of the sequence-and-acknowledge handshake.

A command is accepted exactly once within one boot of the controller, and at most once across boots.
"""

import time
from collections import deque
from dataclasses import dataclass, field, replace
from threading import Event

from cellconsole.cell import handshake as hs
from cellconsole.cell.driver import RawLog, ResetsScene, RunsEpisodes, SelectsPolicy
from cellconsole.cell.drivers.controller import NAME, RESET_FAILED, STRANGER, ModbusController
from cellconsole.cell.interfaces import DeviceError, Episode, Order, Reading, Receipt, Started
from cellconsole.cell.presence import BEAT, OTHER_CONSOLE, Presence
from cellconsole.cell.stopping import StopTimer, unconfirmed_stop
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.profile import ControllerProfile
from cellconsole.spec.terms import Ending, Motion, SafetyKind
from cellconsole.util.errors import Problem

_FROZEN = Problem(NAME, "Its program is not running.", "Start the program on the controller.")
_REBOOTED = Problem(NAME, "It restarted.", "Check the robot and the scene.")
_NOT_READY = Problem(NAME, "It is busy or not ready.", "Look at the controller's own display.")
_UNSETTLED = Problem(NAME, "It has not confirmed that the last command is over.", "Check its program.")
_REFUSED = Problem(
    NAME,
    "It did not accept the command.",
    "Call an engineer: the reason, in sealed/devices.log, may give the policy away.",
)
_REBOOT_SHOWN = 0.3  # Seconds for which a restart is a problem, so that the operator is asked to confirm.

_ENDINGS: dict[int, Ending] = {
    hs.Done.FINISHED: "finished",
    hs.Done.SUCCEEDED: "finished",
    hs.Done.FAILED: "finished",
    hs.Done.ABORTED: "abort",
    hs.Done.SAFETY_STOP: "safety_stop",
    hs.Done.ERROR: "policy_error",
}
_STOPS: dict[int, SafetyKind] = {hs.Stop.EMERGENCY: "emergency_stop", hs.Stop.PROTECTIVE: "protective_stop"}


@dataclass
class _Outstanding:
    boot: int
    seq: int
    block: list[int] | None = None  # None for one that is only to be cancelled.
    since: float = field(default_factory=time.monotonic)
    halt: Event = field(default_factory=Event)
    cancelled: bool = False
    sent_at: float | None = None  # The first write that the controller was not seen to have missed.
    accepted: bool = False
    outcome: Episode | None = None


class SequenceController(ModbusController, SelectsPolicy, RunsEpisodes, ResetsScene):
    def __init__(self, device: Controller, profile: ControllerProfile, raw_log: RawLog) -> None:
        super().__init__(device, profile, raw_log)
        self._base = profile.wire_base(device.base)
        self._status: hs.StatusRegisters | None = None
        self._ticked = self._beaten = self._reboot_shown_until = 0.0
        self._has_ticked = False
        self._beats, self._marked, self._presence = deque([0], 4), 0.0, Presence()
        self._outstanding: _Outstanding | None = None
        self._unmarked_restarts = 0  # Those after which it broke the rule, and kept its boot number.
        self._forgotten: tuple[int, int] | None = None  # The command that it answered last before one.

    def connect(self) -> list[Problem]:
        if problems := super().connect():
            return problems
        with self._changed:
            self._changed.wait_for(lambda: self._has_ticked, self._device.patience)
            self._changed.wait_for(lambda: self._presence.alone or self._presence.contested, 10 * BEAT)
        return list(self.reading().problems) if self._has_ticked else [_FROZEN]

    def reserve(self) -> Receipt:
        status, problems = self._status, self.reading().problems
        if problems or status is None or self._outstanding:
            raise DeviceError(problems[0] if problems else _UNSETTLED)
        return {"boot": status.boot, "seq": (status.ack_seq + 1) % 65536, "stops": status.stops}

    def select(self, order: Order, halt: Event) -> None:
        """The policy's slot travels with the start command."""

    def reset(self, order: Order, receipt: Receipt, halt: Event) -> None:
        episode = self._command(hs.Code.RESET, 0, order, receipt, halt, lambda at=None: None)
        if episode.ending != "finished" and (episode.problem or not halt.is_set()):
            raise DeviceError(episode.problem or RESET_FAILED)

    def run(self, order: Order, receipt: Receipt, halt: Event, started: Started) -> Episode:
        slot = order.policy.slot if self._device.program is None else self._device.program
        return self._command(hs.Code.START, slot or 0, order, receipt, halt, started)

    def abort(self) -> None:
        if command := self._outstanding:
            command.cancelled = True
            self._wake.set()

    def settle(self, motion: Motion, receipt: Receipt) -> Episode:
        if "seq" not in receipt:
            return Episode("interrupted")  # It was given under another cell file.
        self._outstanding = command = _Outstanding(receipt["boot"], receipt["seq"], cancelled=True)
        self._wake.set()
        with self._changed:
            self._changed.wait_for(lambda: command.outcome, self._device.patience)
        if command.outcome is None:
            raise DeviceError(next(iter(self.reading().problems), _UNSETTLED))
        aborted = command.outcome.ending == "abort"
        return Episode("interrupted", holds_values=True) if aborted else command.outcome

    def _command(
        self, code: int, slot: int, order: Order, receipt: Receipt, halt: Event, started: Started
    ) -> Episode:
        assert self._status
        seq, boot, tick = receipt["seq"], receipt["boot"], self._status.tick
        words = hs.Command(seq, boot, receipt["stops"], tick, code, slot, order.scene, order.attempt % 65536)
        self._forgotten = None
        self._outstanding = command = _Outstanding(boot, seq, words.block(), halt=halt)
        self._wake.set()
        announced, timer = False, StopTimer()
        while True:
            outcome, reading = command.outcome, self._reading
            if command.accepted and not announced:
                announced = True
                started(command.sent_at)
            if outcome:
                return outcome
            trouble = self._link_problem() or (_FROZEN if _FROZEN in reading.problems else None)
            if (halt.is_set() or trouble or reading.stops) and not command.cancelled:
                self.abort()
            if trouble:
                # A stop pauses some controllers' programs. The abort waits for them in its registers.
                paused = trouble is _FROZEN and reading.stops and command.accepted
                return Episode("safety_stop") if paused else Episode("interrupted", problem=trouble)
            if timer.overdue(halt.is_set() and not reading.stops):
                return Episode("interrupted", problem=unconfirmed_stop(NAME))
            with self._changed:
                self._changed.wait_for(
                    lambda: command.outcome or command.accepted != announced,  # noqa: B023
                    self._device.poll,
                )

    def _identify(self) -> None:
        status, command = self._fetch(), self._outstanding
        if command and status.ack_seq != command.seq:
            command.sent_at = None  # That write was lost with the link.

    def _fetch(self) -> hs.StatusRegisters:
        words = self._link.read("holding", self._base + hs.HEARTBEAT, hs.END - hs.HEARTBEAT)
        status = hs.StatusRegisters(*words[hs.STATUS - hs.HEARTBEAT :])
        if status.signature != hs.SIGNATURE or not status.boot:
            self._raw_log(
                f"{NAME}: holding {self._base + hs.STATUS + 1} (on the wire) is {status.signature:#06x} "
                f"and must be {hs.SIGNATURE:#06x}; the next is {status.boot} and must not be 0"
            )
            raise DeviceError(STRANGER)
        self._presence.see(words[0], words[1], self._beats)
        return status

    def _write(self) -> None:
        command, now = self._outstanding, time.monotonic()
        if command:
            self._advance(command, now)
        if now - self._marked > BEAT and self._presence.alone and not (command and command.sent_at == now):
            self._marked = now
            self._link.write_registers(self._base + hs.PRESENCE, [self._presence.next_mark()])

    def _sign_off(self) -> None:
        if self._presence.marked and self._identified:
            self._link.write_registers(self._base + hs.PRESENCE, [0])

    def _advance(self, command: _Outstanding, now: float) -> None:
        # Motion follows its key at once or not at all.
        if command.halt.is_set() or (not command.accepted and now - command.since > self._device.patience):
            command.cancelled = True
        if command.cancelled or command.block is None:
            self._link.write_registers(self._base + hs.ABORT, [command.boot, command.seq])
        elif not command.accepted:
            command.sent_at = command.sent_at or now
            self._link.write_registers(self._base + hs.COMMAND, command.block)
            self._beaten = now
        elif now - self._beaten > BEAT:
            # Only a live command is kept alive, so a resumed console cannot prolong a dead one's episode.
            self._beaten = now
            self._beats.append((self._beats[-1] + 1) % 65536)
            self._link.write_registers(self._base + hs.HEARTBEAT, [self._beats[-1]])

    def _read(self, sampled: Reading) -> Reading | None:
        status, before, now = self._fetch(), self._status, time.monotonic()
        if status.revision != status.revision_again:
            return None
        if before is None or (status.boot, status.tick) != (before.boot, before.tick):
            self._ticked, self._has_ticked = now, before is not None
        self._status = status
        self.values |= status._asdict()
        command, state = self._outstanding, status.state & ~hs.SIMULATED
        stops = sampled.stops | {kind for bit, kind in _STOPS.items() if status.stop_bits & bit}
        problems: tuple[Problem, ...] = ()
        if before and (status.boot != before.boot or status.ack_seq < before.ack_seq):
            self._raw_log(f"{NAME}: boot {before.boot} became {status.boot}")
            self._reboot_shown_until = now + _REBOOT_SHOWN
            if status.boot == before.boot:
                self._unmarked_restarts += 1
                self._forgotten = before.boot, before.ack_seq
        if now - self._ticked > self._device.patience:
            problems = (_FROZEN,)
        elif now < self._reboot_shown_until:
            problems = (_REBOOTED,)
        elif self._presence.contested:
            problems = (OTHER_CONSOLE,)
        elif command is None and state != hs.ControllerState.IDLE and not stops:
            problems = (_NOT_READY,)
        counters: dict[SafetyKind, int] = {
            "emergency_stop": status.emergency_stops,
            "protective_stop": status.protective_stops,
            self._profile.intervention_kind: status.interventions,
        }
        return replace(
            sampled,
            problems=problems,
            stops=stops,
            counters={**counters, **(sampled.counters or {})},
            epoch=status.boot + 65536 * self._unmarked_restarts + (sampled.epoch if sampled.sampled else 0),
            simulated=bool(status.state & hs.SIMULATED),
        )

    def _publish(self) -> None:
        command, status = self._outstanding, self._status
        if command is None or status is None:
            return
        if status.boot != command.boot or (command.boot, command.seq) == self._forgotten:
            command.outcome = Episode("interrupted", problem=_REBOOTED)
        elif status.ack_seq == command.seq and status.ack_result != hs.Ack.ACCEPTED:
            answer = hs.spelled("ack_result", status.ack_result)
            self._raw_log(f"{NAME}: command {command.seq} was answered with ack_result {answer}")
            asked = (
                status.ack_result == hs.Ack.CANCELLED
                and time.monotonic() - command.since < self._device.patience
            )
            command.outcome = Episode("never_started", problem=None if asked else _REFUSED)
        elif status.ack_seq == command.seq:
            command.accepted = True
            if status.done_seq == command.seq:
                signals = {hs.Done.SUCCEEDED.value: True, hs.Done.FAILED.value: False}
                signal = signals.get(status.done_result) if self._device.success_signal else None
                command.outcome = Episode(
                    _ENDINGS.get(status.done_result, "interrupted"),
                    signal,
                    cut_off=status.done_result == hs.Done.HEARTBEAT_LOST,
                    holds_values=True,
                    seen_ending=not self._after_outage,
                )
        elif (status.ack_seq + 1) % 65536 != command.seq:
            command.outcome = Episode("interrupted")  # Later commands have been given since.
        if command.outcome and self._outstanding is command:
            self._outstanding = None
