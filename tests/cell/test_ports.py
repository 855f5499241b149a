"""Reaching a serial device by its USB identity, or through a network adapter."""

import re
import subprocess
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML
from serial.tools import list_ports

from cellconsole.cell.ports import ports_found
from tests.cell import wirings as w
from tests.cell.foreign import start
from tests.support import need, until


@pytest.fixture
def adapters(rig, monkeypatch):
    """Two of one make, of which only the second leads to the fixture. No test machine has real ones."""

    def adapter(name, serial_number, location):
        device = str(rig.folder / name)
        return Adapter(device=device, vid=0x403, pid=0x6001, serial_number=serial_number, location=location)

    class Adapter(SimpleNamespace):
        def __lt__(self, other):
            return self.device < other.device

    monkeypatch.setattr(
        list_ports, "comports", lambda: [adapter("other", "0042", "1-1"), adapter("port", None, "1-2")]
    )


def by_usb(rig, **usb):
    keys = w.line_fixture(rig, usb=usb)
    del keys["fixtures"][0]["port"]
    return rig.open(keys)


def test_what_doctor_lists_can_be_pasted_into_a_cell_file(rig, adapters):
    first, second = (YAML(typ="safe").load(line.partition("  ")[2])["usb"] for line in ports_found())
    assert first == {"vid": 0x403, "pid": 0x6001, "serial_number": "0042"}
    assert by_usb(rig, **second).connect() == []
    rig.do("reset")
    assert rig.resets() == 1


@pytest.mark.parametrize(
    ("more", "message"), [({}, "Several ports match"), ({"serial_number": "7"}, "not plugged in")]
)
def test_an_adapter_is_never_guessed(rig, adapters, more, message):
    (problem,) = by_usb(rig, vid=0x403, pid=0x6001, **more).connect()
    assert message in problem.message and rig.board.received == b""


@pytest.mark.parametrize("wiring", [w.line_fixture, w.frame_relay, w.modbus_relay])
def test_a_port_behind_a_socket(rig, wiring):
    keys = wiring(rig, timeout=5)
    ends = ["tcp-listen:0,bind=127.0.0.1", f"{rig.board.port},raw,echo=0"]
    bridge = start(rig, need("socat"), "-d", "-d", *ends, stderr=subprocess.PIPE)
    port = next(
        found[1] for line in bridge.stderr if (found := re.search(r"listening.*:(\d+)", line.decode()))
    )
    keys["fixtures"][0]["port"] = f"socket://127.0.0.1:{port}"
    rig.connect(keys)
    rig.do("reset")
    until(lambda: rig.resets() == 1 and not rig.moving())
