"""The shipped Arduino sketch, compiled for an Uno and run in simavr against the line driver."""

import os
import tty

import pytest
import serial

from cellconsole.cell.interfaces import DeviceError
from tests.cell.foreign import build, installed, start
from tests.cell.orders import HERE
from tests.cell.rig import DEVICES
from tests.support import until

pytestmark = pytest.mark.slow

CORE_FILES = (
    "main.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp abi.cpp wiring.c wiring_digital.c hooks.c"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uno")
    avr = installed("/usr/share/arduino/hardware/arduino/avr", "arduino-core-avr")
    core, simavr = avr / "cores" / "arduino", installed("/usr/include/simavr", "libsimavr-dev")
    flags = ["-mmcu=atmega328p", "-DF_CPU=16000000L", "-Os", "-ffunction-sections", "-fdata-sections"]
    flags += ["-I", core, "-I", avr / "variants" / "standard"]
    sketch = ["-x", "c++", "-std=gnu++11", DEVICES / "reference" / "line_fixture" / "line_fixture.ino"]
    build("avr-gcc", *flags, "-c", "-Wall", "-Wextra", "-Werror", "-DFEED_LIMIT_MS=400", *sketch, cwd=folder)
    sources = [core / name for name in CORE_FILES.split()]
    link = ["-std=gnu++11", "-Wl,--gc-sections", "line_fixture.o", *sources, "-o", "sketch.elf"]
    build("avr-gcc", *flags, *link, cwd=folder)
    build("gcc", f"-I{simavr}", HERE / "peers" / "uno.c", "-lsimavr", "-lelf", "-o", "uno", cwd=folder)
    return folder


@pytest.fixture
def uno(rig, built):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    for descriptor in (ours, theirs):
        rig.callback(os.close, descriptor)
    board = start(rig, built / "uno", built / "sketch.elf", rig.folder / "journal", ours, pass_fds=[ours])
    board.port = os.ttyname(theirs)
    return board


def connect(rig, uno, letters=b""):
    uno.stdin.write(letters)
    nest = {"name": "nest", "profile": "line-fixture", "port": uno.port, "timeout": 5}
    return rig.connect({"drivers": {"reset": "fixtures"}, "fixtures": [nest]})


def test_it_presents_each_start_state_once(rig, uno):
    connect(rig, uno, b"s")
    assert rig.resets() == 0
    for scene in (3, 200):
        rig.do("reset", scene=scene)
    assert rig.noted("reset") == rig.noted("halted") == ["3", "200"]


def test_it_says_that_it_is_busy_until_it_has_stopped(rig, uno):
    uno.stdin.write(b"w")
    with serial.Serial(uno.port, timeout=30) as port:
        port.write(b"ID 6\n")
        assert b"CELLFIX 1 6\r\n" in port
        port.write(b"RESET 7 1\nID 8\nSTOP\nID 9\n")
        assert [port.readline(), port.readline()] == [b"BUSY CELLFIX 1 8\r\n", b"CELLFIX 1 9\r\n"]


def test_abort_stops_the_feeder(rig, uno):
    cell = connect(rig, uno, b"w")
    resetting = rig.begin("reset")
    until(rig.resets)
    cell.abort()
    resetting.result(30)
    assert until(lambda: rig.noted("halted")) == ["3"]
    assert cell.connect() == [] and "ERR" not in str(rig.raw)


@pytest.mark.parametrize(("scene", "words", "moves"), [(1, "ERR no part", 1), (256, "ERR no such scene", 0)])
def test_what_it_cannot_do_is_an_error(rig, uno, scene, words, moves):
    connect(rig, uno)
    with pytest.raises(DeviceError, match="reported an error"):
        rig.do("reset", scene=scene)
    assert words in rig.raw[-1] and rig.resets() == len(rig.noted("halted")) == moves


def test_a_restart_fails_the_reset_and_replays_nothing(rig, uno):
    cell = connect(rig, uno, b"w")
    resetting = rig.begin("reset")
    until(rig.resets)
    uno.stdin.write(b"r")
    with pytest.raises(DeviceError, match="restarted"):
        resetting.result(30)
    assert (cell.connect(), rig.resets(), len(rig.noted("halted"))) == ([], 1, 1)


def test_a_damaged_line_moves_nothing(rig, uno):
    lines = [
        b"RESET 1",
        b"RESET 1 -2",
        b"RESET 1 2x",
        b"RESET 1 2\0 7",
        b"RESET 1 " + b"0" * 60,
        b"\xffRESET 1 2",
    ]
    with serial.Serial(uno.port, timeout=30) as port:
        port.write(b"ID 6\n")
        assert b"CELLFIX 1 6\r\n" in port  # Past whatever opening the port has left of the banner.
        for line in lines:
            port.write(line + b"\r\n")
            assert port.readline().startswith(b"ERR")
        port.write(b"ID 7\n")
        assert (port.readline(), rig.resets()) == (b"CELLFIX 1 7\r\n", 0)
