"""A fixture that takes lines of text and answers in lines."""

import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from threading import Event

from cellconsole.cell.driver import RawLog
from cellconsole.cell.drivers.fixture import PortFixture, SharedPort
from cellconsole.cell.interfaces import DeviceError, Order, Reading
from cellconsole.cell.ports import PORT_ERRORS, open_port
from cellconsole.cell.templates import fill, matches, values_of
from cellconsole.spec.cellfile import Fixture
from cellconsole.spec.profile import Exchange, LineProfile
from cellconsole.spec.wiring import reset_steps

_TERMINATORS = {"lf": "\n", "cr": "\r", "crlf": "\r\n"}
_LONGEST_LINE = 1000
_TO_ARRIVE = 300.0  # Seconds from the last reply of a reset until the fixture is idle.
_ASK_AGAIN = 0.01


class LineFixture(PortFixture):
    def __init__(self, device: Fixture, profile: LineProfile, raw_log: RawLog, shared: SharedPort) -> None:
        super().__init__(device, raw_log, shared)
        self._profile = profile
        self._buffer = b""
        self._seq = secrets.randbelow(30_000)  # So that no reply to an earlier console can match.
        self._identified = False
        self._knows_origin = self._homing = False
        self._prompt: str | None = None
        self._confirmed = Event()

    def reading(self) -> Reading:
        return replace(super().reading(), prompt=self._prompt)

    def acknowledge(self) -> None:
        self._confirmed.set()

    def findings(self) -> list[str]:
        known = "identifies itself" if self._profile.identify else "is open; it cannot identify itself"
        return [f"{self._device.address} {known}"]

    def warnings(self) -> list[str]:
        if self._profile.abort:
            return []
        return ["Abort cannot stop it, since its profile has no `abort`. The console waits for it to finish."]

    def _ping(self) -> bool | None:
        identify, fresh = self._profile.identify, self._port is None
        if fresh:
            self._port, self._buffer = open_port(self._device.name, self._device, self._profile.baud), b""
        deadline = time.monotonic() + self._device.boot_time * fresh
        if identify is None:
            self._closed.wait(max(deadline - time.monotonic(), 0))
            self._drain(expect_banner=fresh)
            return None
        was_there, self._identified, origin = self._identified, False, self._profile.origin
        self._knows_origin &= was_there and not fresh
        ping = identify.model_copy(update={"timeout": self._device.timeout})
        for tries in range(1, 1000):
            if reply := self._exchange(ping, {}, self._closed, expect_banner=not was_there or fresh):
                if origin and matches(reply, origin.held) and tries < 5:
                    self._restart()
                    was_there = False
                    continue
                self._identified = True
                if origin and matches(reply, origin.lost):
                    self._knows_origin = False
                    return True
                return matches(reply, self._profile.idle) if self._profile.idle else None
            if tries > 1 and (time.monotonic() > deadline or self._closed.is_set()):
                break
        raise self._trouble(
            "It does not answer as its profile expects.", "Check its port, baud rate and state."
        )

    def _move(self, order: Order, halt: Event) -> None:
        try:
            if not self._find_origin(halt):
                return self._stop()
            # A step that cannot be stopped is over only at its reply, so a halt does not end that wait.
            ends_wait = halt if self._profile.abort else self._closed
            for step in reset_steps(self._device, self._profile):
                if halt.is_set():
                    break
                if not self._exchange(step, values_of(order), ends_wait) and not ends_wait.is_set():
                    raise self._unconfirmed()
            self._await_arrival(halt)
            if halt.is_set():
                self._stop()
        except Exception:
            with suppress(*PORT_ERRORS):
                self._stop()
            raise

    def _await_arrival(self, halt: Event) -> None:
        """A reply such as GRBL's `ok` may mean only that the move is queued."""
        if self._profile.idle is None:
            return
        deadline, idle_answers = time.monotonic() + _TO_ARRIVE, 0
        # Twice, since the first answer may come just before a queued move begins.
        while idle_answers < 2 and not halt.wait(_ASK_AGAIN):
            idle_answers = idle_answers + 1 if self._ping() else 0
            if time.monotonic() > deadline or (self._profile.origin and not self._knows_origin):
                raise self._unconfirmed()

    def _unconfirmed(self) -> DeviceError:
        return self._trouble("It did not confirm the reset.", "Check it, then reset again.")

    def _find_origin(self, halt: Event) -> bool:
        """False if it was halted."""
        self._drain(expect_banner=False)
        if (origin := self._profile.origin) is None or self._knows_origin:
            return True
        self._homing = True
        reply = self._exchange(origin.home, {}, halt, or_else=origin.no_switches)
        self._homing = reply is None
        if reply and matches(reply, origin.no_switches):
            self._confirmed.clear()
            self._prompt = f"Put {self._device.name} at its zero mark by hand. Stand clear: it then moves."
            while not halt.is_set() and not self._confirmed.wait(0.02):
                pass
            self._prompt = None
            reply = self._exchange(origin.zero, {}, halt)
        if reply is None and not halt.is_set():
            raise self._trouble("It did not find its origin.", "Check its switches, then reset again.")
        self._knows_origin = reply is not None
        return self._knows_origin

    def _stop(self) -> None:
        self._knows_origin = False
        if self._port and self._profile.abort:
            self._port.write(self._profile.abort.encode())
        if self._homing:  # Homing ignores a hold.
            self._restart()

    def _restart(self) -> None:
        if self._port and self._profile.origin:
            self._port.write(self._profile.origin.restart.encode())
        self._identified = self._knows_origin = self._homing = False

    def _exchange(
        self,
        step: Exchange,
        values: Mapping[str, object],
        halt: Event,
        *,
        expect_banner: bool = False,
        or_else: str | None = None,
    ) -> str | None:
        """Send the line once, and give its reply if it comes."""
        assert self._port
        self._drain(expect_banner=expect_banner)
        if halt.is_set():
            return None
        self._seq = self._seq % 30_000 + 1
        values = {**values, "seq": self._seq}
        ending = _TERMINATORS[self._profile.terminator] if step.terminate else ""
        self._port.write((fill(step.send, values) + ending).encode())
        expected, deadline = fill(step.expect, values), time.monotonic() + step.timeout
        while time.monotonic() < deadline and not halt.is_set():
            for line in self._lines(self._port.read(max(self._port.in_waiting, 1)), expect_banner):
                if matches(line, expected) or (or_else and matches(line, or_else)):
                    return line
                self._raw_log(f"{self._device.name}: {line!r}")
                if not expect_banner and any(matches(line, each) for each in self._profile.errors):
                    raise self._trouble(
                        "It reported an error.", "Check it; sealed/devices.log has its words."
                    )
        return None

    def _drain(self, *, expect_banner: bool) -> None:
        """An old reply must not pass for the next one."""
        assert self._port
        for _ in range(10 * _LONGEST_LINE):
            if not (waiting := self._port.in_waiting):
                return
            self._lines(self._port.read(waiting), expect_banner)

    def _lines(self, received: bytes, expect_banner: bool) -> list[str]:
        *whole, rest = re.split(rb"[\r\n]", self._buffer + received)
        self._buffer = rest[-_LONGEST_LINE:]
        lines = [line[-_LONGEST_LINE:].decode(errors="replace").strip() for line in whole if line.strip()]
        banner = self._profile.banner
        if banner and not expect_banner and any(matches(line, banner) for line in lines):
            self._identified = False
            raise self._trouble("It restarted.", "Check its power, then reset again.")
        return lines
