"""Testing a controller's program against the sequence handshake. This moves the robot."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from cellconsole.cell import handshake as hs
from cellconsole.cell.drivers.controller import NAME, STRANGER
from cellconsole.cell.interfaces import DeviceError
from cellconsole.cell.modbus import Link
from cellconsole.cell.presence import OTHER_CONSOLE, Presence
from cellconsole.util.errors import Problem

_ANSWER = 1.0  # Seconds in which a program must have answered, if it is going to.
_WATCHDOG = 4.0
_PROMPT = 2.5  # The watchdog's 2 s, and half a second for the robot to halt.
_LONGEST_RESTART = 600.0
_LONGEST_RESET = 120.0
_TORN_READS = 100


class Conformance:
    """The rules that need no motion come first, and the first broken rule ends the test."""

    def __init__(self, link: Link, base: int, slot: int, ask_restart: Callable[[], object] | None) -> None:
        """`ask_restart` tells a person to restart the controller. Without it, that rule is left out."""
        self._link, self._base, self._slot, self._ask_restart = link, base, slot, ask_restart
        self._beat = 0
        self.watchdog_seconds: float | None = None

    def run(self) -> Iterator[tuple[str, bool]]:
        """Each rule, and whether it holds. Raises DeviceError."""
        rules: dict[str, Callable[[], bool]] = {
            "its tick advances": self._ticks,
            "a command with a wrong checksum is ignored": lambda: self._ignored(damage=8),
            "a command whose two numbers differ is ignored": lambda: self._ignored(damage=9),
            "a command for another boot is ignored": lambda: self._ignored(boot_echo=1),
            "a command out of sequence is ignored": lambda: self._ignored(seq=1000),
            "an abort that overtakes its command cancels it": self._overtaken,
            "a command from before a stop is refused": lambda: self._refused(stops_echo=-1),
            "an old command is refused": lambda: self._refused(tick_echo=-1000),
            "a reset runs once, though it is sent twice": self._resets_once,
            "an abort ends an episode": lambda: self._episode_ends(hs.Done.ABORTED),
            "a silent console ends an episode": lambda: self._episode_ends(hs.Done.HEARTBEAT_LOST),
            f"it does so within {_PROMPT:g} s": lambda: (self.watchdog_seconds or 0) <= _PROMPT,
        }
        if self._ask_restart:
            rules["a restart gives a new boot number"] = self._boots_anew
        self._link.open()
        with closing(self._link):
            if self._status().state & ~hs.SIMULATED != hs.ControllerState.IDLE:
                raise DeviceError(Problem(NAME, "It is busy or not ready.", "Test again once it is idle."))
            self._require_no_console()
            yield from self._try(rules)

    def _require_no_console(self) -> None:
        presence = Presence()
        while not presence.alone:
            heartbeat, mark = self._link.read("holding", self._base + hs.HEARTBEAT, 2)
            presence.see(heartbeat, mark, ())
            if presence.contested:
                raise DeviceError(OTHER_CONSOLE)
            time.sleep(0.02)

    def _try(self, rules: dict[str, Callable[[], bool]]) -> Iterator[tuple[str, bool]]:
        try:
            for rule, test in rules.items():
                yield rule, (holds := test())
                if not holds:
                    return
        finally:
            # A broken program may be running a command that it should have ignored.
            with suppress(DeviceError):
                if (now := self._status()).state & ~hs.SIMULATED != hs.ControllerState.IDLE:
                    self._link.write_registers(self._base + hs.ABORT, [now.boot, now.ack_seq])

    def _status(self) -> hs.StatusRegisters:
        for _ in range(_TORN_READS):
            status = hs.StatusRegisters(
                *self._link.read("holding", self._base + hs.STATUS, hs.END - hs.STATUS)
            )
            if status.signature != hs.SIGNATURE:
                raise DeviceError(STRANGER)
            if status.stop_bits:
                raise DeviceError(Problem(NAME, "A stop is active.", "Clear it at the cell, and test again."))
            if status.revision == status.revision_again:
                return status
        raise DeviceError(Problem(NAME, "Its two revision registers never agree.", "Check its program."))

    def _within(
        self, seconds: float, holds: Callable[[hs.StatusRegisters], bool], *, beating: bool = False
    ) -> bool:
        deadline = time.monotonic() + seconds
        while not holds(self._status()):
            if time.monotonic() > deadline:
                return False
            if beating:
                self._beat = (self._beat + 1) % 65536
                self._link.write_registers(self._base + hs.HEARTBEAT, [self._beat])
            time.sleep(0.02)
        return True

    def _command(self, code: hs.Code, **off_by: int) -> hs.Command:
        now = self._status()
        right = hs.Command((now.ack_seq + 1) % 65536, now.boot, now.stops, now.tick, code, self._slot, 1, 0)
        return right._replace(**{key: (getattr(right, key) + by) % 65536 for key, by in off_by.items()})

    def _send(self, block: list[int]) -> None:
        self._link.write_registers(self._base + hs.COMMAND, block)

    def _abort(self, command: hs.Command) -> None:
        self._link.write_registers(self._base + hs.ABORT, [command.boot_echo, command.seq])

    def _ticks(self) -> bool:
        first = self._status().tick
        return self._within(_ANSWER, lambda now: now.tick != first)

    def _ignored(self, damage: int | None = None, **off_by: int) -> bool:
        block, before = self._command(hs.Code.RESET, **off_by).block(), self._status().ack_seq
        self._send([word ^ (place == damage) for place, word in enumerate(block)])
        return not self._within(_ANSWER / 2, lambda now: now.ack_seq != before)

    def _acknowledged(self, command: hs.Command) -> int | None:
        answered = self._within(_ANSWER, lambda now: now.ack_seq == command.seq)
        return self._status().ack_result if answered else None

    def _overtaken(self) -> bool:
        self._abort(command := self._command(hs.Code.RESET))
        if self._acknowledged(command) != hs.Ack.CANCELLED:
            return False
        self._send(command.block())
        return not self._within(_ANSWER / 2, lambda now: now.ack_result != hs.Ack.CANCELLED)

    def _refused(self, **off_by: int) -> bool:
        self._send((command := self._command(hs.Code.RESET, **off_by)).block())
        return self._acknowledged(command) not in (None, hs.Ack.ACCEPTED)

    def _resets_once(self) -> bool:
        self._send((command := self._command(hs.Code.RESET)).block())
        if self._acknowledged(command) != hs.Ack.ACCEPTED:
            return False
        if not self._within(_LONGEST_RESET, lambda now: now.done_seq == command.seq, beating=True):
            return False
        self._send(command.block())
        return not self._within(_ANSWER / 2, lambda now: now.state & ~hs.SIMULATED != hs.ControllerState.IDLE)

    def _episode_ends(self, result: hs.Done) -> bool:
        self._send((command := self._command(hs.Code.START)).block())
        if (answer := self._acknowledged(command)) == hs.Ack.UNKNOWN_SLOT:
            raise DeviceError(Problem(NAME, f"It has no slot {self._slot}.", "Give --slot one that it has."))
        if answer != hs.Ack.ACCEPTED or self._status().loaded_slot != self._slot:
            return False
        if result is hs.Done.ABORTED:
            self._abort(command)
        since = time.monotonic()
        ended = self._within(_WATCHDOG, lambda now: now.done_seq == command.seq)
        if ended and result is hs.Done.HEARTBEAT_LOST:
            self.watchdog_seconds = round(time.monotonic() - since, 1)
        if ended and self._status().done_result in (hs.Done.FINISHED, hs.Done.SUCCEEDED, hs.Done.FAILED):
            remedy = "Test with a slot whose episode lasts 5 seconds or more."
            raise DeviceError(Problem(NAME, "The episode finished before it could be stopped.", remedy))
        return ended and self._status().done_result == result

    def _boots_anew(self) -> bool:
        """With the same number, a command from before a power cut could run after it."""
        before, deadline = self._status(), time.monotonic() + _LONGEST_RESTART
        assert self._ask_restart
        self._ask_restart()
        while time.monotonic() < deadline:
            with suppress(DeviceError):
                if not self._link.is_open:
                    self._link.open()
                if (now := self._status()).boot and (now.ack_seq < before.ack_seq or now.boot != before.boot):
                    return now.boot != before.boot
            time.sleep(0.1)
        raise DeviceError(Problem(NAME, "It was not seen to restart.", "Test again, and restart it."))
