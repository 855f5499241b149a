"""Finding and opening serial ports."""

import os

import serial
from serial.tools.list_ports_common import ListPortInfo

from cellconsole.cell.interfaces import DeviceError
from cellconsole.spec.cellfile import Wired
from cellconsole.util.errors import Problem
from cellconsole.util.system import TERMINAL_ERRORS

PORT_ERRORS: tuple[type[Exception], ...] = (OSError, ValueError, *TERMINAL_ERRORS)
PORT_REMEDY = "Check its cable and line settings, and that no other program has the port."
PARITY = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}


def _ports() -> list[ListPortInfo]:
    from serial.tools import list_ports  # Late, since it cannot load under Wine.

    return list(list_ports.comports())


def ports_found() -> list[str]:
    """Each as a cell file would name it."""
    return [
        f"{port.device}  usb: {{vid: 0x{port.vid:04x}, pid: 0x{port.pid:04x}, "
        + (
            f"serial_number: '{port.serial_number}'}}"
            if port.serial_number
            else f"location: '{port.location}'}}"
        )
        if port.vid is not None
        else port.device
        for port in sorted(_ports())
    ]


def find_port(name: str, device: Wired) -> str:
    if (usb := device.usb) is None:
        return _usable(name, str(device.port))
    # Windows adds a letter to an FTDI adapter's serial number.
    serials = (usb.serial_number, f"{usb.serial_number}A")
    matches = [
        port.device
        for port in _ports()
        if (port.vid, port.pid) == (usb.vid, usb.pid)
        and (usb.serial_number is None or port.serial_number in serials)
        and usb.location in (None, port.location)
    ]
    if not matches:
        raise DeviceError(Problem(name, f"{usb} is not plugged in.", "Plug it in; `doctor` lists the ports."))
    if len(matches) > 1:
        raise DeviceError(Problem(name, f"Several ports match {usb}.", "Add serial_number or location."))
    return _usable(name, matches[0])


def _usable(name: str, port: str) -> str:
    """The two commonest mistakes get their own remedies. A URL or a COM port is no file."""
    if port.startswith("/") and not os.access(port, os.F_OK):
        raise DeviceError(Problem(name, f"There is no port {port}.", "Plug it in; `doctor` lists the ports."))
    if port.startswith("/") and not os.access(port, os.R_OK | os.W_OK):
        remedy = "Add the account to the port's group, usually dialout, and log in again."
        raise DeviceError(Problem(name, f"This account may not open {port}.", remedy))
    return port


def open_port(name: str, device: Wired, baud: int) -> serial.Serial:
    """Raises DeviceError, or one of PORT_ERRORS."""
    url = find_port(name, device)
    return serial.serial_for_url(
        url,
        baudrate=device.baud or baud,
        parity=PARITY[device.parity],
        stopbits=device.stop_bits,
        timeout=0.005,
        write_timeout=None if url.startswith("rfc2217://") else device.timeout,
        exclusive=True,
    )
