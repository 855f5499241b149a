"""The router, between openpi's own client and policy servers on loopback."""

import logging
import socket
import sys
from http.client import HTTPConnection
from threading import Event

import numpy as np
import pytest

from cellconsole.cell.interfaces import DeviceError
from cellconsole.spec.protocol import Policy
from tests.sessions import cli, write_protocol
from tests.support import until

# openpi-client opens its connection in a way that newer websockets warns of.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning:openpi_client")]

ROBOT = """
import sys
from openpi_client.websocket_client_policy import WebsocketClientPolicy
print("moved to", WebsocketClientPolicy("127.0.0.1", int(sys.argv[1])).infer(dict(tick=7))["actions"][0, 0])
"""


def test_one_connection_reaches_each_trials_server_in_turn(rig):
    assert rig.wire() == []
    client, image = rig.client(), np.random.default_rng(0).integers(0, 255, (900, 900, 3), np.uint8)
    for tick, policy in enumerate([0, 1, 1, 0]):
        with rig.episode(policy):
            assert rig.act(client, tick, image=image) == rig.servers[policy].mark + tick
    assert [[seen["tick"] for seen in server.asked] for server in rig.servers] == [[0, 3], [1, 2]]
    assert np.array_equal(rig.servers[1].asked[0]["image"], image)


def test_only_the_metadata_that_all_servers_share_reaches_the_client(rig):
    for server in rig.servers:
        server.metadata = {"reset_pose": np.array([0, -1.5, 1.5])}
    assert rig.wire() == []
    (key, pose), *others = rig.client().get_server_metadata().items()
    assert (key, list(pose), others) == ("reset_pose", [0, -1.5, 1.5], [])
    rig.servers[1].metadata = {"reset_pose": [0, 0, 0]}
    with pytest.raises(DeviceError, match="different reset poses"):
        rig.select(1)
    assert "different reset poses" in rig.cell.connect()[0].message


def test_a_server_that_compiles_is_busy_and_not_down(rig):
    rig.patience = 0.5
    rig.servers[0].free.clear()
    assert "too busy" in rig.wire()[0].message
    rig.servers[0].free.set()
    until(lambda: rig.cell.connect() == [])


def test_the_router_answers_a_health_check(rig):
    rig.wire()
    link = HTTPConnection("127.0.0.1", rig.port)
    link.request("GET", "/healthz")
    assert link.getresponse().status == 200
    link.close()


def test_no_action_before_the_start_or_after_the_end(rig):
    rig.wire()
    client = rig.client()

    def refused():
        with pytest.raises(RuntimeError, match="No episode is running"):
            rig.act(client, -1)

    refused()
    rig.select(0)
    refused()
    with rig.episode(0):
        assert rig.act(client, 1) == 101
    refused()
    with rig.episode(0):
        rig.cell.abort()
        refused()
    assert [seen["tick"] for seen in rig.servers[0].asked] == [1]


def test_an_action_computed_across_an_abort_is_withheld(rig):
    rig.wire()
    server = rig.servers[0]
    server.gate.clear()
    with rig.episode(0):
        reply = rig.pool.submit(rig.client().infer, {"tick": 1})
        until(lambda: server.asked)
        rig.cell.abort()
        server.gate.set()
        assert "The episode has ended" in str(reply.exception(30))


def test_a_hung_server_holds_up_neither_the_end_nor_the_next_trial(rig):
    rig.wire()
    client, hung = rig.client(), rig.servers[0]
    hung.gate.clear()
    with rig.episode(0):
        reply = rig.pool.submit(client.infer, {"tick": 1})
        until(lambda: hung.asked)
    assert "The episode has ended" in str(reply.exception(30))
    with rig.episode(0):
        hung.gate.set()
        assert rig.act(client, 2) == 102


@pytest.mark.parametrize("how", ["error text", "crash"])
def test_a_failing_server_is_a_policy_error_in_fixed_words(rig, how, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    rig.wire()
    client, server = rig.client(), rig.servers[0]
    with rig.episode(0) as ending:
        if how == "crash":
            server.crash()
        server.fault = "Traceback: zebra ran out of memory"
        with pytest.raises(RuntimeError) as raised:
            rig.act(client, 1)
        assert ending.result(30).ending == "policy_error"
    assert str(raised.value) == "Error in inference server:\nThe policy failed."
    assert ("zebra ran out" in (rig.folder / "devices.log").read_text()) == (how == "error text")
    assert "zebra" not in repr((ending.result(), rig.cell.reading(), capfd.readouterr()))
    assert not [
        each
        for each in caplog.records
        if each.name.startswith(("cellconsole.openpi", "websockets.c")) and "zebra" in each.getMessage()
    ]
    assert not logging.getLogger("cellconsole").propagate  # Its `devices` logger has the words.
    with rig.episode(1) as ending:
        assert rig.act(client, 2) == 202
    assert ending.result().ending == "abort"


def test_whichever_server_is_down_the_message_is_the_same(rig):
    rig.wire()
    said = []
    for index in (1, 0):
        rig.servers[index].crash()
        with pytest.raises(DeviceError) as raised:
            rig.select(index)
        said += [str(raised.value), *map(str, rig.cell.connect())]
    assert said == ["policies: A policy's server does not answer. Check that every one is running."] * 4


def test_the_router_is_not_taken_for_a_policy_server(rig):
    rig.policies[0] = Policy(name="zebra", url=f"127.0.0.1:{rig.port}")
    assert [problem.device for problem in rig.wire()] == ["policies"]
    assert "router's own address" in (rig.folder / "devices.log").read_text()


def test_a_taken_port_is_a_problem_until_it_is_freed(rig):
    with socket.create_server(("127.0.0.1", rig.port)):
        assert "Cannot listen" in rig.wire()[0].message
    assert rig.cell.connect() == []


def test_the_robots_program_as_the_episode(rig):
    rig.wire(episode=[sys.executable, "-c", ROBOT, str(rig.port)])
    rig.servers[0].fault = "zebra ran out of memory"
    endings = [
        rig.cell.run(rig.select(each), rig.cell.reserve("episode"), Event(), lambda at=None: None).ending
        for each in (1, 0)
    ]
    assert endings == ["finished", "policy_error"]
    printed = (rig.folder / "policy-1.log").read_text()
    assert "moved to 207.0" in printed and "zebra" not in printed


def test_doctor_checks_servers_and_shadow_and_asks_for_no_action(rig):
    shadow = rig.server("shadow", 900)
    protocol = write_protocol(rig.folder, policies=[{"name": s.name, "url": s.url} for s in rig.servers])
    shadow.crash()
    done = cli("doctor", protocol, "--cell", rig.cell_file(shadow.url))
    assert done.returncode == 0, done.stderr
    assert "the shadow does not answer" in done.stdout
    assert not any(server.asked for server in rig.servers)
