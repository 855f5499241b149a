"""One Modbus link, TCP or RTU. Every call to pymodbus is here, and none is ever repeated."""

import logging
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu.bit_message import WriteSingleCoilRequest

from cellconsole.cell.driver import RawLog
from cellconsole.cell.interfaces import DeviceError
from cellconsole.cell.ports import PARITY, PORT_ERRORS, PORT_REMEDY, find_port
from cellconsole.spec.cellfile import Wired
from cellconsole.spec.profile import ModbusTable
from cellconsole.util.errors import Problem

# Its error log holds whole frames, and so the policy's slot.
logging.getLogger("pymodbus").addHandler(logging.NullHandler())
logging.getLogger("pymodbus").propagate = False

_ERRORS: tuple[type[Exception], ...] = (ModbusException, struct.error, LookupError, *PORT_ERRORS)
_READS = {
    "coil": (1, "read_coils"),
    "discrete": (2, "read_discrete_inputs"),
    "holding": (3, "read_holding_registers"),
    "input": (4, "read_input_registers"),
}
_NO_HOST = "Check its power, its cable and its address in the cell file."
_REFUSALS = {
    1: "It does not offer this function. Check the profile's tables.",
    2: "It has no such address. Check the profile's addresses and their notation.",
    10: "The gateway has no path to it. Check the unit number.",
    11: "The gateway got no answer from it. Check the unit number and the wiring.",
}


class _CoilWithValue(WriteSingleCoilRequest):
    """Function 5 with any value. pymodbus itself sends only on and off."""

    value = 0

    def x_encode(self) -> bytes:
        return struct.pack(">HH", self.address, self.value)


class Link(Protocol):
    """A way to the handshake's registers."""

    @property
    def is_open(self) -> bool: ...

    def open(self) -> None: ...

    def close(self) -> None: ...

    def read(self, table: ModbusTable, address: int, count: int = 1) -> list[int]: ...

    def write_registers(self, address: int, values: Sequence[int]) -> None: ...


class ModbusLink:
    """For one thread at a time. Any failure raises DeviceError and closes it; a failed write may have run."""

    def __init__(self, name: str, device: Wired, unit: int, baud: int, raw_log: RawLog) -> None:
        self.name, self._device, self._baud, self._raw_log = name, device, device.baud or baud, raw_log
        self.unit = unit if device.unit is None else device.unit
        self._client: Any = None

    @property
    def is_open(self) -> bool:
        return self._client is not None

    def open(self) -> None:
        device = self._device
        try:
            if device.host:
                port = int(device.port or 502)
                self._client = ModbusTcpClient(device.host, port=port, timeout=device.timeout, retries=0)
            else:
                self._client = ModbusSerialClient(
                    find_port(self.name, device),
                    baudrate=self._baud,
                    parity=PARITY[device.parity],
                    stopbits=device.stop_bits,
                    timeout=device.timeout,
                    retries=0,
                )
            if not self._client.connect():
                raise OSError("cannot connect")
        except PORT_ERRORS as error:
            remedy = _NO_HOST if device.host else PORT_REMEDY
            raise self._failed(error, f"No link to {device.address}.", remedy) from error

    def close(self) -> None:
        if client := self._client:
            self._client = None
            with suppress(*PORT_ERRORS):
                client.close()

    def read(self, table: ModbusTable, address: int, count: int = 1) -> list[int]:
        function, method = _READS[table]
        bits = table in ("coil", "discrete")
        reply = self._call(
            lambda client: getattr(client, method)(address, count=count, device_id=self.unit),
            function,
            lambda reply: len(reply.bits) == -(-count // 8) * 8 if bits else len(reply.registers) == count,
        )
        return [int(value) for value in (reply.bits if bits else reply.registers)[:count]]

    def write_registers(self, address: int, values: Sequence[int]) -> None:
        self._call(
            lambda client: client.write_registers(address, list(values), device_id=self.unit),
            16,
            lambda reply: (reply.address, reply.count) == (address, len(values)),
        )

    def write_coil(self, address: int, value: int) -> None:
        """On is 0xFF00."""
        request = _CoilWithValue(address=address, bits=[bool(value)], dev_id=self.unit)
        request.value = value
        self._call(
            lambda client: client.execute(False, request),
            5,
            lambda reply: (reply.address, reply.bits[0]) == (address, bool(value)),
        )

    def _call(self, request: Callable[[Any], Any], function: int, echoes: Callable[[Any], bool]) -> Any:
        # pymodbus would reconnect by itself, and write to a device that has not identified itself.
        if self._client is None or self._client.socket is None:
            raise self._failed("closed", "The link was dropped.", "Check its cable.")
        try:
            reply = request(self._client)
        except _ERRORS as error:
            remedy = "Check its cable, and the unit number and line settings."
            raise self._failed(error, "It does not answer.", remedy, hush=True) from error
        if reply.isError():
            remedy = _REFUSALS.get(reply.exception_code, "Look at its own diagnostics.")
            raise self._failed(reply, "It refused a request.", remedy)
        if reply.function_code != function or not echoes(reply):
            remedy = "Check that nothing else talks on this link."
            raise self._failed(reply, "Its reply does not fit the request.", remedy, hush=True)
        return reply

    def _failed(self, cause: object, message: str, remedy: str, *, hush: bool = False) -> DeviceError:
        self._raw_log(f"{self.name}: {message} {cause}")
        if hush and not self._device.host:
            # RTU frames carry no number, so a late reply would pass for the next one. Let it arrive.
            time.sleep(2 * self._device.timeout)
        self.close()
        return DeviceError(Problem(self.name, message, remedy))
