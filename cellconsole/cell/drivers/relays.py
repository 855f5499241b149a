"""Relay boards. A reset closes one relay for the length of a pulse."""

from threading import Event

from cellconsole.cell.driver import RawLog
from cellconsole.cell.drivers.fixture import PortFixture, SerialFixture, SharedPort
from cellconsole.cell.interfaces import Order
from cellconsole.cell.modbus import ModbusLink
from cellconsole.cell.ports import open_port
from cellconsole.spec.cellfile import Fixture
from cellconsole.spec.profile import FrameProfile, RelayProfile


class FrameRelay(PortFixture):
    """A board that takes binary frames and confirms nothing."""

    def __init__(self, device: Fixture, profile: FrameProfile, raw_log: RawLog, shared: SharedPort) -> None:
        super().__init__(device, raw_log, shared)
        self._profile = profile

    def findings(self) -> list[str]:
        return [f"{self._device.address} is open; this board cannot identify itself or confirm a switch"]

    def _ping(self) -> None:
        self._port = self._port or open_port(self._device.name, self._device, self._profile.baud)
        self._port.read(self._port.in_waiting)  # Raises once it is unplugged.

    def _move(self, order: Order, halt: Event) -> None:
        self._send(self._profile.close)
        halt.wait(self._device.pulse)
        self._stop()

    def _stop(self) -> None:
        self._send(self._profile.release)

    def _send(self, template: str) -> None:
        assert self._port
        head, summed, tail = template.replace("{channel}", f"{self._device.channel:02x}").partition("{sum}")
        frame = bytes.fromhex(head)
        self._port.write(frame + bytes([sum(frame) % 256] if summed else []) + bytes.fromhex(tail))


class ModbusRelay(SerialFixture):
    """Where the board can time the pulse itself, a console that dies leaves no relay closed."""

    def __init__(self, device: Fixture, profile: RelayProfile, raw_log: RawLog, shared: SharedPort) -> None:
        super().__init__(device, raw_log, shared)
        self._profile = profile
        self._unit = profile.unit if device.unit is None else device.unit
        shared.link = shared.link or ModbusLink(device.name, device, profile.unit, profile.baud, raw_log)
        self._coil = profile.coil + device.channel - 1

    @property
    def _link(self) -> ModbusLink:
        """Only while the lock is held."""
        link = self._shared.link
        assert link
        link.name, link.unit = self._device.name, self._unit
        return link

    def findings(self) -> list[str]:
        return [
            f"{self._device.address} answers for channel {self._device.channel}; it cannot identify itself"
        ]

    def _ping(self) -> bool:
        if not self._link.is_open:
            self._link.open()
        return not self._link.read("coil", self._coil)[0]

    def _move(self, order: Order, halt: Event) -> None:
        timed = self._profile.timed_pulse
        try:
            if timed is None:
                self._link.write_coil(self._coil, 0xFF00)
            else:
                self._link.write_coil(timed + self._device.channel - 1, round(self._device.pulse * 10))
            halt.wait(self._device.pulse)
        finally:
            self._stop()
        if not halt.is_set():  # The end of a pulse is a stop too.
            self._await_rest()

    def _stop(self) -> None:
        if not self._link.is_open:
            self._link.open()
        self._link.write_coil(self._coil, 0)

    def _release(self) -> None:
        self._link.close()
