"""The OPC UA driver against node-opcua, with the simulated controller behind it."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path
from threading import Event

import pytest

from cellconsole.cell.interfaces import DeviceError
from cellconsole.testing import DriverContract
from cellconsole.util.errors import InputError
from tests.cell.foreign import start
from tests.cell.orders import policies
from tests.cell.rig import DEVICES, Rig, example
from tests.sessions import cli
from tests.stacks.links import Relay
from tests.support import free_port, need, until

pytestmark = pytest.mark.stacks


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The certificates are made by the command that the cell file's template gives."""
    folder = tmp_path_factory.mktemp("opcua")
    lines = (DEVICES / "cells" / "opcua.yaml").read_text().splitlines()
    command = " ".join(
        line.strip("#\\ ") for line in lines if line.startswith("#   ") and "name:" not in line
    )
    for name in ("console", "plc", "stranger"):
        words = command.replace("console.", f"{name}.").replace("urn:cellconsole", f"urn:{name}")
        words = words.replace("clientAuth", "clientAuth,serverAuth") if name == "plc" else words
        subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
    with Rig(folder) as rig:
        port, script = free_port(), Path(__file__).with_name("opcua_server.js")
        node = start(rig, need("node"), script, folder, port, rig.controller("generic-plc")["port"])
        assert b"ready\n" in iter(node.stdout.readline, b"")
        yield rig, port, rig.robot.pace


@pytest.fixture
def keys(rig, server, monkeypatch):
    shared, port, pace = server
    rig.plc, rig.robot, rig.relay = shared.plc, shared.robot, Relay(port)
    rig.callback(rig.relay.close)
    rig.robot.pace = pace
    until(lambda: not rig.robot.moving)
    rig.robot.motions.clear()
    monkeypatch.setenv("PLC_PASSWORD", "sesame")
    made = example("opcua")
    made["settings"]["opcua"] |= {
        "url": f"opc.tcp://127.0.0.1:{rig.relay.port}",
        "certificate": str(shared.folder / "console.pem"),
        "private_key": str(shared.folder / "console.key.pem"),
        "server_certificate": str(shared.folder / "plc.pem"),
        "user": "console",
        "password_variable": "PLC_PASSWORD",
        "patience": 5,
        "profile": {name: f"ns=1;s={name}" for name in made["settings"]["opcua"]["profile"]},
    }
    return made


class TestContract(DriverContract):
    @pytest.fixture
    def bench(self, rig, keys):
        rig.cell_file, rig.policies = rig.write(keys), policies(rig.folder)
        return rig


def test_doctor_passes_and_nothing_travels_in_the_clear(rig, keys):
    writes = len(rig.plc.writes)
    done = cli("doctor", "--cell", rig.write(keys))
    assert done.returncode == 0 and "signed and encrypted" in done.stdout, done.stdout
    assert (
        len(rig.plc.writes) == writes
        and b"sesame" not in rig.relay.seen
        and b"heartbeat" not in rig.relay.seen
    )


@pytest.mark.parametrize("wrong", ["certificate", "password"])
def test_another_server_or_a_wrong_password_gives_no_link(rig, keys, server, monkeypatch, wrong):
    if wrong == "password":
        monkeypatch.setenv("PLC_PASSWORD", "barley")
    else:
        keys["settings"]["opcua"]["server_certificate"] = str(server[0].folder / "stranger.pem")
    assert "No secure link" in rig.open(keys).connect()[0].message


def test_measurements_are_read_from_their_nodes(rig, keys):
    nodes = {"force": "ns=1;s=force", "doubtful": "ns=1;s=uncertain"}
    keys["settings"]["opcua"]["profile"]["measurements"] = nodes
    cell = rig.connect(keys)
    rig.plc.memory.holding[60] = 31
    rig.do("episode")
    assert cell.measurements() == {"force": 31}


def test_a_measurement_whose_node_is_not_there_is_found_on_connecting(rig, keys):
    keys["settings"]["opcua"]["profile"]["measurements"] = {"force": "ns=1;s=froce"}
    assert "measurements cannot be read" in rig.open(keys).connect()[0].message


def test_a_plc_that_is_slow_over_the_key_exchange_links(rig, keys):
    rig.relay.when, rig.relay.fault = lambda data, upstream: not upstream and data[:3] == b"OPN", "late"
    rig.connect(keys)
    assert rig.relay.fault is None and "link to" not in (rig.sealed / "driver-opcua.log").read_text()


def test_a_plc_that_is_not_there_is_not_blamed_on_certificates(rig, keys):
    rig.relay.close()
    (problem,) = rig.open(keys).connect()
    assert problem.message.startswith("No link to") and "certificate" not in problem.remedy


@pytest.mark.parametrize(
    ("name", "node", "said"),
    [
        ("abort", "abrot", "BadNodeIdUnknown"),
        ("status", "uncertain", "UncertainLastUsableValue"),
        ("status", "command", "not 16 of UInt16"),
    ],
)
def test_a_wrong_or_doubtful_node_is_named_and_costs_one_session(rig, keys, server, name, node, said):
    (sessions := server[0].folder / "sessions").write_text("")
    keys["settings"]["opcua"]["profile"][name] = f"ns=1;s={node}"
    writes, (problem,) = len(rig.plc.writes), rig.open(keys).connect()
    assert f"The node `{name}`" in problem.message and said in problem.message
    assert (sessions.read_text(), len(rig.plc.writes)) == ("opened\n", writes)


def test_text_that_is_no_node_id_is_refused_with_its_key(rig, keys):
    keys["settings"]["opcua"]["profile"]["abort"] = "cell.abort"
    with pytest.raises(InputError, match=r"profile\.abort.*write a node id"):
        rig.open(keys)


@pytest.mark.parametrize("fault", ["lost", "late", "duplicated", "dropped"])
@pytest.mark.parametrize("spoiled", ["request", "reply"])
def test_a_fault_on_the_start_command_never_starts_it_twice(rig, keys, fault, spoiled):
    cell = rig.connect(keys)
    receipt = cell.reserve("episode")
    # The link is encrypted, so the reply to the start is known only by what the robot has done by then.
    rig.relay.when = lambda data, upstream: (
        upstream if spoiled == "request" else not upstream and rig.episodes()
    )
    rig.relay.fault = fault
    ending = cell.run(rig.order(), receipt, Event(), lambda at=None: None).ending

    def settled():
        with suppress(DeviceError):
            return cell.settle("episode", receipt).ending

    ending = ending if ending == "finished" else until(settled)
    assert rig.relay.fault is None and len(rig.episodes()) == (ending != "never_started")


def test_a_stop_is_counted_and_the_handshake_test_runs(rig, keys):
    cell = rig.connect(keys)
    before, running = cell.reading().counters["protective_stop"], rig.under_way()
    rig.stop()
    assert running.result(30).ending == "safety_stop"
    assert cell.reading().counters["protective_stop"] == before + 1
    cell.close()
    rig.robot.pace = type(rig.robot.pace)(episode=600, reset=0.03, stop=0.02, tick=0.02, operator=0)
    done = cli("test-handshake", "--cell", rig.write(keys), "--slot", 1, "--yes", "--json")
    assert json.loads(done.stdout)["ok"], done.stderr
