"""GRBL's origin, and relays that share a port."""

from concurrent.futures import wait

import pytest
from ruamel.yaml import YAML

from cellconsole.cell.interfaces import DeviceError
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from tests.cell import boards
from tests.cell import wirings as w
from tests.cell.rig import DEVICES
from tests.support import until


def test_a_stage_that_boots_into_alarm_passes_the_check_and_is_homed_by_each_consoles_first_reset(rig):
    keys, places = w.grbl(rig), []
    for _ in range(2):
        rig.board.reboot()  # As opening the port does.
        before = rig.board.received
        cell = rig.connect(keys)
        assert set(rig.board.received[len(before) :]) == {ord("?")}
        for _ in range(2):
            rig.do("reset", start_state={"x_mm": 2})
            places.append(rig.board.at)
        cell.close()
    assert (places, rig.board.received.count(b"$H")) == ([2] * 4, 2)


def test_a_stage_without_switches_moves_only_once_a_person_has_set_its_zero(rig):
    keys = w.grbl(rig)
    rig.board.switches, rig.board.at = False, 2.0
    rig.board.reboot()
    cell = rig.connect(keys)
    resetting = rig.begin("reset", start_state={"x_mm": 2})
    assert "zero mark" in until(lambda: cell.reading().prompt) and rig.board.resets == 0
    rig.board.at = 0.0
    cell.acknowledge()
    resetting.result(30)
    assert rig.board.at == 2


@pytest.mark.parametrize("hangs", [True, "homing"])
def test_after_an_abort_the_held_move_is_dropped_and_the_next_reset_works(rig, hangs):
    cell = rig.connect(w.grbl(rig))
    rig.board.hangs = hangs
    resetting = rig.begin("reset")
    until(rig.moving)
    rig.abort()
    resetting.result(30)
    until(lambda: not rig.moving())
    rig.board.hangs = False
    assert cell.connect() == []
    rig.do("reset", start_state={"x_mm": 3})
    assert (rig.board.at, rig.board.received.count(b"$H"), b"~" in rig.board.received) == (3, 2, False)


def with_a_second(keys, **changes):
    return keys | {"fixtures": [*keys["fixtures"], keys["fixtures"][0] | {"name": "gate"} | changes]}


@pytest.mark.parametrize(
    ("wiring", "second", "frames"),
    [
        (w.frame_relay, {"channel": 2}, ["a00101a2", "a00201a3"]),
        (w.modbus_relay, {"channel": 2}, ["010502000001", "010502010001"]),
        (w.modbus_relay, {"unit": 7}, ["010502000001", "070502000001"]),
    ],
)
def test_the_channels_of_a_board_and_the_units_of_a_bus_share_a_port(rig, wiring, second, frames):
    rig.connect(with_a_second(wiring(rig), **second))
    rig.do("reset")
    until(lambda: rig.board.resets == 2 and not rig.moving())
    assert [rig.board.received.count(bytes.fromhex(frame)) for frame in frames] == [1, 1]


@pytest.mark.parametrize(
    ("wiring", "second"),
    [(w.frame_relay, {}), (w.modbus_relay, {"unit": 2, "baud": 1200}), (w.line_fixture, {"channel": 2})],
)
def test_any_other_sharing_is_refused(rig, wiring, second):
    with pytest.raises(InputError, match="another device has this port"):
        load_wiring(rig.write(with_a_second(wiring(rig), **second)))


def test_a_reset_lasts_until_the_stage_is_idle_although_its_move_was_only_queued(rig):
    rig.connect(rig.fixture(boards.Grbl, "grbl", reset=w.STAGE_MOVES[:1]))
    rig.hang()
    resetting = rig.begin("reset")
    until(lambda: resetting.done() or rig.board.received.partition(b"G90")[2].count(b"?") > 3)
    assert rig.moving() and not resetting.done()
    rig.board.moving = False
    resetting.result(30)


def test_a_stage_that_was_held_by_hand_on_its_way_has_not_reset(rig):
    rig.connect(rig.fixture(boards.Grbl, "grbl", reset=w.STAGE_MOVES[:1]))
    rig.hang()
    resetting = rig.begin("reset")
    until(rig.moving)
    rig.board.answer(b"!")
    with pytest.raises(DeviceError, match="did not confirm the reset"):
        resetting.result(30)


def test_a_fixture_that_cannot_be_stopped_is_waited_for_and_sent_no_further_step(rig):
    profile = YAML(typ="safe").load(DEVICES / "line-fixture.yaml")
    rig.write({key: value for key, value in profile.items() if key not in ("abort", "idle")}, "mine.yaml")
    steps = [{"send": "RESET {seq} 1", "expect": "OK *"}] * 2
    cell = rig.connect(rig.fixture(boards.Nest, "mine.yaml", reset=steps))
    assert "Abort cannot stop it" in cell.drivers["fixture nest"].warnings()[0]
    rig.hang()
    resetting = rig.begin("reset")
    until(rig.moving)
    rig.abort()
    assert not wait([resetting], 0.3).done
    rig.board.moving = False
    rig.board.say(b"OK 1\r\n")
    resetting.result(30)
    assert rig.resets() == 1
