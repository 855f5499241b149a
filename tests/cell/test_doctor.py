"""`doctor`, `test-handshake` and `sim-cell`, as an integrator runs them."""

import json
import re
import signal
import socket
import subprocess
import sys

import pytest

from cellconsole.cell import handshake as hs
from cellconsole.sim.cell import SimulatedCell
from cellconsole.sim.robot import INSTANT, SimPolicy
from tests.cell import wirings as w
from tests.cell.foreign import start
from tests.sessions import cli, write_protocol
from tests.support import need, until

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "cellconsole"]


def test_a_sound_cell_is_green_and_is_sent_no_write(tmp_path):
    with SimulatedCell({1: SimPolicy(1)}, 0, INSTANT) as sim:
        done = cli("doctor", write_protocol(tmp_path), "--cell", sim.cell_file)
        assert (sim.robot.motions, list(sim.fixture.resets), list(sim.plc.writes)) == ([], [], [])
    passed = [line[2:] for line in done.stdout.splitlines() if line.startswith("✓")]
    assert (done.returncode, passed) == (0, ["controller", "fixture nest", "camera front", "disk"]), (
        done.stdout
    )
    for words in ("SIMULATED", "one poll takes", "signature matches", "test clip decodes", "the plan needs"):
        assert words in done.stdout


def test_every_failure_is_reported_at_once_with_a_remedy(rig):
    keys = w.bits(rig) | w.frame_relay(rig) | {"drivers": {"select": "command", "start": "command"}}
    rig.stop("emergency_stop", 600)
    deaf = rig.enter_context(socket.socket())
    deaf.bind(("127.0.0.1", 0))  # Ours, and it refuses every connection.
    keys["fixtures"] += [
        {"name": "stage", "profile": "line-fixture", "port": str(rig.folder / "absent")},
        {"name": "gate", "profile": "waveshare-relay", "host": "127.0.0.1", "port": deaf.getsockname()[1]},
    ]
    keys["cameras"] = [{"name": "top", "source": str(rig.folder / "no-camera")}]
    policies = [{"name": name, "command": [f"./{name}"]} for name in ("zebrafish", "quokka")]
    tasks = [{"name": "tray", "time_limit": 86_400}]
    protocol = write_protocol(
        rig.folder, policies=policies, tasks=tasks, trials_per_task_per_condition=10_000
    )
    done = cli("doctor", protocol, "--cell", rig.write(keys), "--json")
    found = {each["device"]: each["problems"] for each in json.loads(done.stdout)["devices"]}
    assert (done.returncode, found.pop("fixture nest")) == (1, [])
    expected = {
        "controller": "Emergency stop is active",
        "command": "program is not found",
        "fixture stage": "There is no port",
        "fixture gate": "No link to 127.0.0.1",
        "camera top": "gives no picture",
        "disk": "is needed",
    }
    assert found.keys() == expected.keys()
    for device, (problem,) in found.items():
        assert expected[device] in problem["message"] and problem["remedy"]
    assert "zebrafish" not in done.stdout + done.stderr
    assert (list(rig.plc.writes), rig.board.received) == ([], b"")


def test_a_wrong_base_is_explained_and_never_written_to(rig):
    cell = rig.write(w.sequence(rig, base=20))
    checked = cli("doctor", "--cell", cell, "--verbose")
    tested = cli("test-handshake", "--cell", cell, "--slot", 1, "--yes")
    assert (checked.returncode, tested.returncode, list(rig.plc.writes)) == (1, 1, [])
    assert "holding 37 (on the wire) is 0x0000 and must be 0xcc01" in checked.stdout
    assert "does not identify itself" in tested.stderr


def test_a_program_that_stands_still_is_told_from_a_dead_link(rig):
    keys = w.sequence(rig, patience=0.3)
    rig.plc.freeze(600)
    assert [each.message for each in rig.open(keys).connect()] == ["Its program is not running."]


def test_live_registers_follow_the_controller_and_hide_the_slot(rig):
    doctor = start(rig, *COMMAND, "doctor", "--cell", rig.write(w.sequence(rig)), "--live")
    first = next(line for line in doctor.stdout if b"signature=" in line)
    assert b"signature=0xCC01" in first and b"state=0:idle" in first and b"slot" not in first
    rig.stop()
    assert any(b"protective_stops=1" in line for line in doctor.stdout)
    doctor.send_signal(signal.SIGINT)
    assert (doctor.wait(30), list(rig.plc.writes)) == (0, [])


@pytest.mark.parametrize("typed", ["", "y\n"])
def test_the_handshake_test_sends_nothing_until_it_is_told_to_move(rig, typed):
    done = cli("test-handshake", "--cell", rig.write(w.sequence(rig)), "--slot", 1, input=typed)
    assert (done.returncode, list(rig.plc.writes)) == (1, [])
    assert "THE ROBOT WILL MOVE" in done.stderr and "nothing was moved" in done.stderr


def test_the_handshake_test_does_not_blame_the_program_for_a_wrong_slot(rig):
    done = cli("test-handshake", "--cell", rig.write(w.sequence(rig)), "--slot", 7, input="move\n")
    assert (done.returncode, rig.resets(), rig.episodes()) == (1, 1, [])
    assert "It has no slot 7" in done.stderr and "FAILED" not in done.stdout


def test_mbpoll_runs_an_episode_on_sim_cell_with_each_handshake(rig):
    tool = need("mbpoll")
    served = start(
        rig, *COMMAND, "sim-cell", "--port", 0, "--cameras", 0, "--episode", 0.05, "--rates", "0,1"
    )
    rig.callback(served.wait)
    rig.callback(served.terminate)
    port = next(found[1] for line in served.stdout if (found := re.search(r'"port": (\d+)', line.decode())))

    def mbpoll(table, address, *values, count=1):
        options = ["-m", "tcp", "-p", port, "-a", 1, "-0", "-1", "-t", table, "-r", address]
        command = [tool, *options, *([] if values else ["-c", count]), "127.0.0.1", *values]
        said = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
        return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", said, re.MULTILINE)]

    def status():
        return hs.StatusRegisters(*mbpoll(4, 16, count=16))

    now = status()
    assert (now.signature, now.ack_seq) == (0xCC01, 0)
    mbpoll(4, 0, *hs.Command(1, now.boot, now.stops, now.tick, hs.Code.START, 2, 1, 1).block())
    until(lambda: status().done_seq == 1)
    assert (status().done_result, status().loaded_slot) == (hs.Done.SUCCEEDED, 2)

    mbpoll(4, 40, 1)
    assert mbpoll(3, 0, count=2) == [0xCCB1, 1]
    mbpoll(0, 0, 1)
    assert mbpoll(1, 0) == [1]  # Busy.
    mbpoll(0, 0, 0)
    until(lambda: mbpoll(1, 0, count=4) == [0, 1, 0, 0])  # Done, and no success.
