"""The very bytes that go on the wire, so that neither a refactoring nor a new pymodbus changes them."""

from threading import Event

import pytest

from cellconsole.cell import handshake as hs
from cellconsole.cell.interfaces import DeviceError
from cellconsole.cell.modbus import ModbusLink
from cellconsole.cell.points import Points
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.profile import ControllerProfile, Point
from tests.cell import boards
from tests.cell import wirings as w
from tests.support import until


def written(rig):
    """All but the random mark in `presence`."""
    frames = [request.hex(" ") for _, request in list(rig.plc.writes)]
    return [frame for frame in frames if not frame.startswith("10 00 0d 00 01")]


def test_the_sequence_handshakes_start_heartbeat_and_abort(rig):
    keys = w.sequence(rig)
    with rig.plc.lock:
        rig.plc.freeze(600)
        rig.plc.memory.holding[16:32] = [1, 0xCC01, 0x0B00, 0x0071, 4, 1, 4, 1, 0, 0, 0, 2, 1, 1, 0, 1]
    keys["controller"]["patience"] = 20
    connecting = rig.pool.submit(rig.open(keys).connect)
    until(lambda: rig.cell.drivers["controller"].values)
    rig.plc.memory.holding[19] += 1
    assert connecting.result(30) == []
    running = rig.begin("episode")
    until(lambda: written(rig))
    rig.plc.memory.holding[20] = 5
    until(lambda: len(set(written(rig))) > 1)
    rig.abort()
    until(lambda: written(rig)[-1].startswith("10 00 0a"))
    rig.plc.memory.holding[22:24] = [5, 4]
    assert running.result(30).ending == "abort"
    frames = list(dict.fromkeys(written(rig)))
    assert [*frames[:2], frames[-1]] == [
        "10 00 00 00 0a 14 00 05 0b 00 00 02 00 72 00 01 7a 11 00 03 00 05 f4 7b 00 05",
        "10 00 0c 00 01 02 00 01",
        "10 00 0a 00 02 04 0b 00 00 05",
    ]


def test_the_checksum_of_the_manuals_example():
    assert hs.Command(5, 12, 2, 900, 1, 3, 7, 41).block() == [5, 12, 2, 900, 1, 3, 7, 41, 4035, 5]


def test_plain_bits_clear_start_on_connecting_and_raise_it_once(rig):
    rig.connect(w.bits(rig))
    assert written(rig)[:2] == ["05 00 00 00 00", "05 00 02 00 00"]
    until(lambda: "05 00 01 00 00" in written(rig))
    rig.plc.writes.clear()
    running = rig.under_way()
    until(lambda: len(written(rig)) == 4)
    assert written(rig) == [*["10 00 28 00 01 02 7a 11"] * 2, "05 00 00 ff 00", "05 00 00 00 00"]
    rig.abort()
    running.result(30)
    assert written(rig)[4] == "05 00 01 ff 00"


def test_a_start_bit_that_is_never_answered_is_taken_back(rig):
    rig.connect(w.bits(rig, patience=0.5)).select(rig.order(), Event())
    rig.plc.freeze(600)
    episode = rig.do("episode")
    assert (episode.ending, "busy in time" in episode.problem.message) == ("interrupted", True)
    assert (written(rig).count("05 00 00 ff 00"), rig.plc.memory.coil[0]) == (1, 0)


@pytest.mark.parametrize("fault", ["lost_reply", "wrong_function", "dropped_link"])
def test_a_start_bit_whose_reply_goes_wrong_is_not_written_again(rig, fault):
    """By default pymodbus would send it up to four times."""
    rig.controller("generic-plc-bits")
    link = ModbusLink(
        "plc", Controller(profile="", host="127.0.0.1", port=rig.plc.port, timeout=0.1), 1, 9600, len
    )
    link.open()
    rig.plc.faults.append(fault)
    with pytest.raises(DeviceError):
        link.write_coil(0, 0xFF00)
    assert until(lambda: written(rig)) == ["05 00 00 ff 00"] and not link.is_open


READ_COIL = "01 01 00 00 00 01 fd ca"


@pytest.mark.parametrize(
    ("wiring", "keys", "frames"),
    [
        (w.frame_relay, {}, "a0 01 01 a2 a0 01 00 a1"),
        (w.frame_relay, {"channel": 2}, "a0 02 01 a3 a0 02 00 a2"),
        (w.modbus_relay, {"pulse": 0.7}, "01 05 02 00 00 07 8d b0 01 05 00 00 00 00 cd ca " + READ_COIL),
    ],
)
def test_relay_frames(rig, wiring, keys, frames):
    rig.connect(wiring(rig, timeout=60, **keys))
    rig.do("reset")
    until(lambda: rig.resets() and not rig.moving())
    assert rig.board.received.hex(" ").removeprefix(f"{READ_COIL} ") == frames


def test_grbl_gets_plain_numbers_and_one_terminator(rig):
    rig.connect(w.grbl(rig, timeout=60))
    rig.do("reset", start_state={"x_mm": 0.00001})
    assert rig.board.received == b"?$H\nG90 G0 X0.00001\nG4 P0.01\n??"


def test_a_late_rtu_reply_does_not_pass_for_the_next(rig):
    """pymodbus 289 and 538."""

    class Late(boards.Waveshare):
        def answer(self, request):
            if request[3] == 1:
                until(lambda: rig.raw)  # The driver has given up.
            return boards.with_crc(bytes([1, 3, 2, 0, request[3]]))

    port = rig.fixture(Late, "")["fixtures"][0]["port"]
    link = ModbusLink("board", Controller(profile="", port=port, timeout=0.3), 1, 9600, rig.raw.append)
    rig.callback(link.close)
    link.open()
    with pytest.raises(DeviceError):
        link.read("holding", 1)
    link.open()
    assert link.read("holding", 2) == [2]


@pytest.mark.parametrize(
    ("notation", "order", "point", "value"),
    [
        ("wire", "high_first", {"address": 50}, 0xC020),
        ("one_based", "high_first", {"address": 51, "type": "int16"}, -16352),
        ("reference", "high_first", {"address": 40051, "type": "uint32"}, 0xC0200001),
        ("reference", "low_first", {"address": 400051, "type": "int32"}, 0x0001C020),
        ("wire", "low_first", {"address": 49, "type": "float32"}, -2.5),
        ("wire", "high_first", {"address": 50, "bit": 5}, 1),
        ("wire", "high_first", {"address": 50, "bit": 4}, 0),
    ],
)
def test_notation_type_and_word_order(rig, notation, order, point, value):
    link = ModbusLink("plc", Controller(**rig.controller("")), 1, 9600, len)
    rig.plc.memory.holding[49:52] = [0, 0xC020, 1]
    keys = {"driver": "modbus", "handshake": "none", "unit": 1, "identify": "none"}
    profile, point = (
        ControllerProfile(notation=notation, word_order=order, **keys),
        Point(table="holding", **point),
    )
    rig.callback(link.close)
    link.open()
    assert Points(link, profile).read([point]) == {point: value}
