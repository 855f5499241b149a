"""The Modbus drivers against libmodbus, with the reference Structured Text program behind it."""

import json
import re

import pytest

from cellconsole.cell.conformance import Conformance
from cellconsole.cell.interfaces import Episode
from cellconsole.cell.modbus import ModbusLink
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.protocol import Policy
from tests.cell.foreign import REFERENCE, build_plc, serve_plc
from tests.sessions import cli
from tests.support import until

pytestmark = pytest.mark.slow

BASES = {"generic-plc": 0, "generic-plc-bits": 0, "openplc": 1024, "universal-robots": 128}
GENERIC = [(profile, link) for profile in ("generic-plc", "generic-plc-bits") for link in ("tcp", "rtu")]
EVERY = [*GENERIC, ("openplc", "tcp"), ("universal-robots", "tcp")]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_plc(tmp_path_factory.mktemp("plc"))


def connect(rig, program, profile, link):
    plc, keys = serve_plc(rig, program, link, BASES[profile])
    rig.connect({"controller": keys | {"profile": profile, "success_signal": True, "poll": 0.01}})
    rig.policies = [Policy(name=str(slot), slot=slot) for slot in (1, 2, 9)]
    return plc


def hanging_episode(rig, plc):
    plc.stdin.write(b"h")
    return rig.under_way()


@pytest.mark.parametrize(("profile", "link"), EVERY)
def test_trials_run_and_an_abort_halts_the_robot(rig, program, profile, link):
    plc = connect(rig, program, profile, link)
    for index in (1, 0):
        rig.do("reset")
        assert rig.do("episode", index) == Episode("finished", signal=index == 1)
    plc.stdin.write(b"h")
    running = rig.begin("episode", 1)
    until(lambda: rig.starts and len(rig.episodes()) == 3)
    rig.abort()
    assert running.result(30) == Episode("abort")
    assert (rig.episodes(), rig.resets(), len(rig.noted("halted"))) == (["2", "1", "2"], 2, 1)
    assert rig.cell.reading().sampled == (profile == "universal-robots")


@pytest.mark.parametrize(("profile", "link"), GENERIC)
def test_a_stop_of_one_scan_ends_the_episode_and_is_counted(rig, program, profile, link):
    plc = connect(rig, program, profile, link)
    running = hanging_episode(rig, plc)
    plc.stdin.write(b"p")
    assert running.result(30).ending == "safety_stop"
    assert (rig.cell.reading().counters["protective_stop"], len(rig.noted("halted"))) == (1, 1)


def test_an_open_guard_aborts_a_ur_program_which_would_resume_by_itself(rig, program):
    plc = connect(rig, program, "universal-robots", "tcp")
    running = hanging_episode(rig, plc)
    plc.stdin.write(b"g")
    assert running.result(30).ending == "safety_stop"
    assert (rig.cell.reading().counters["protective_stop"], rig.noted("halted")) == (1, ["1"])


def test_the_reference_program_refuses_a_slot_that_it_lacks(rig, program):
    connect(rig, program, "generic-plc", "tcp")
    assert (rig.do("episode", 2).ending, rig.episodes()) == ("never_started", [])
    assert "ack_result 5" in rig.raw[-1]


@pytest.mark.parametrize("clock", [1, 0], ids=["later", "no clock"])
def test_a_power_cut_interrupts_and_replays_nothing(rig, program, clock):
    """Also where the controller breaks the rule, and comes back with the same boot number."""
    plc, keys = serve_plc(rig, program, "rtu")
    rig.connect({"controller": keys | {"profile": "generic-plc", "timeout": 0.1, "patience": 20}})
    rig.policies = [Policy(name="1", slot=1)]
    running = hanging_episode(rig, plc)
    plc.kill()
    plc.wait()
    serve_plc(rig, program, "rtu", clock=clock)
    assert running.result(10).ending == "interrupted"
    assert rig.cell.settle("episode", rig.receipt).ending == "interrupted"
    assert rig.episodes() == ["1"]


def handshake_test(rig, program, link):
    plc, keys = serve_plc(rig, program, link)
    cell = rig.write({"controller": keys | {"profile": "generic-plc"}})
    plc.stdin.write(b"h")
    return cli("test-handshake", "--cell", cell, "--slot", 2, "--yes", "--json")


def test_a_slow_watchdog_is_timed_and_fails(rig):
    slow = build_plc(rig.folder, REFERENCE.replace("quiet_ticks >= 20", "quiet_ticks >= 28"))
    found = json.loads(handshake_test(rig, slow, "tcp").stdout)
    assert not found["rules"]["it does so within 2.5 s"] and found["watchdog_seconds"] > 2.5


@pytest.mark.parametrize("clock", [0, 5])
def test_a_boot_number_that_repeats_is_caught(rig, program, clock):
    plc, keys = serve_plc(rig, program, "rtu")
    plc.stdin.write(b"h")

    def restart():
        plc.kill()
        plc.wait()
        serve_plc(rig, program, "rtu", clock=clock)

    link = ModbusLink("plc", Controller(profile="generic-plc", **keys), 1, 19200, print)
    assert dict(Conformance(link, 0, 2, restart).run())["a restart gives a new boot number"] == (clock != 0)


def test_the_reference_program_names_its_task():
    """OpenPLC builds no program without this."""
    assert re.search(
        r"CONFIGURATION .+PROGRAM \w+ WITH \w+ : cell_handshake;.+END_CONFIGURATION", REFERENCE, re.S
    )


def test_the_reference_program_passes_the_handshake_test(rig, program):
    done = handshake_test(rig, program, "rtu")
    assert (done.returncode, set(json.loads(done.stdout)["rules"].values())) == (0, {True}), done.stderr
    assert (rig.resets(), rig.episodes(), rig.noted("halted")) == (1, ["2", "2"], ["2", "2"])


@pytest.mark.parametrize(
    ("right", "wrong", "rule"),
    [
        ("cmd_checksum = UDINT_TO_UINT(weighted MOD 65536) AND", "", "wrong checksum"),
        ("cmd_stops <> stops", "FALSE", "from before a stop"),
    ],
)
def test_a_program_that_breaks_a_rule_fails_it(rig, right, wrong, rule):
    done = handshake_test(rig, build_plc(rig.folder, REFERENCE.replace(right, wrong)), "tcp")
    (broken,) = (name for name, holds in json.loads(done.stdout)["rules"].items() if not holds)
    assert (done.returncode, rule in broken, rig.episodes()) == (1, True, [])
