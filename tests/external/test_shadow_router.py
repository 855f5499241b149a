"""The shadow beside the router. A gate holds the shadow still, so these show order and time nothing."""

import socket

import msgpack
import numpy as np
import pytest
from openpi_client import msgpack_numpy

from cellconsole.cell.drivers.shadow import BACKLOG
from tests.external.openpi_rig import free_port
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning:openpi_client")]


def missed(rig):
    return sum(line.get("missed", 0) for line in rig.shadow_log())


def drive(rig, client, policy, ticks, **observation):
    """Every action that the robot gets must be its own trial's, for its own request."""
    with rig.episode(policy) as ending:
        given = [rig.act(client, tick, **observation) for tick in ticks]
    assert given == [rig.servers[policy].mark + tick for tick in ticks]
    assert ending.result().ending == "abort"  # Ended by the test, and not by a policy error.


def test_the_log_pairs_each_executed_chunk_with_its_proposal(rig):
    shadow = rig.server("shadow", 900)
    assert rig.wire(shadow.url) == []
    client = rig.client()
    drive(rig, client, 0, [1, 2])
    drive(rig, client, 1, [3])
    until(lambda: len(rig.shadow_log()) == 3)
    log = rig.shadow_log()
    assert [(e["format"], e["episode"], e["policy"], e["step"]) for e in log] == [
        (1, "K7Q-1", "zebra", 0),
        (1, "K7Q-1", "zebra", 1),
        (1, "K7Q-2", "quokka", 0),
    ]
    assert [each["executed"] for each in log] == [[[value] * 3] * 4 for value in (101, 102, 203)]
    assert [each["proposed"] for each in log] == [[[value] * 3] * 4 for value in (901, 902, 903)]


def test_the_shadow_does_not_stand_in_for_a_slow_or_failed_policy(rig):
    shadow, policy = rig.server("shadow", 900), rig.servers[0]
    rig.wire(shadow.url)
    client = rig.client()
    shadow.gate.clear()
    with rig.episode(0):
        assert rig.act(client, 1) == 101
        policy.gate.clear()
        reply = rig.pool.submit(client.infer, {"tick": 2})
        until(lambda: len(policy.asked) == 2)
        shadow.gate.set()
        until(rig.shadow_log)  # The shadow has answered while the robot is waiting for an action.
        assert not reply.done()
        policy.fault = "broken"
        policy.gate.set()
        assert "The policy failed" in str(reply.exception(30))


def test_a_slow_shadow_falls_behind_and_the_robot_does_not(rig):
    shadow = rig.server("shadow", 900)
    rig.wire(shadow.url)
    client, behind = rig.client(), BACKLOG + 10
    shadow.gate.clear()
    drive(rig, client, 0, [0])
    until(lambda: shadow.asked)
    drive(rig, client, 1, range(1, behind + 1))
    with pytest.raises(RuntimeError):
        rig.act(client, -1)  # Once this is refused, the router has dealt with every earlier request.
    assert len(shadow.asked) == 1 and not rig.shadow_log()
    shadow.gate.set()
    until(lambda: len(shadow.asked) == BACKLOG + 1)
    rig.cell.close()
    compared = [line for line in rig.shadow_log() if "proposed" in line]
    assert missed(rig) == 10
    assert [line["proposed"][0][0] for line in compared] == list(range(900, 901 + BACKLOG))
    assert [line["executed"][0][0] for line in compared] == [100, *range(201, 201 + BACKLOG)]


def test_a_shadow_that_never_answers_holds_up_nothing_and_every_step_is_counted(rig):
    shadow = rig.server("shadow", 900)
    shadow.gate.clear()
    rig.wire(shadow.url)
    drive(rig, rig.client(), 0, range(50), image=np.zeros(300_000, np.uint8))
    assert not rig.shadow_log()
    rig.cell.close()
    assert missed(rig) == 50


def test_a_shadow_that_never_finishes_connecting(rig):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(30)
        assert rig.wire(f"ws://127.0.0.1:{mute.getsockname()[1]}") == []
        client = rig.client()
        drive(rig, client, 0, [0])
        with mute.accept()[0]:
            drive(rig, client, 1, range(5))
    rig.cell.close()
    assert missed(rig) == 6


@pytest.mark.parametrize("where", ["nowhere", "the router", "no address"])
def test_an_absent_shadow(rig, where):
    ports = {"nowhere": free_port(), "the router": rig.port, "no address": "port"}
    assert rig.wire(f"ws://127.0.0.1:{ports[where]}") == []
    drive(rig, rig.client(), 0, range(5))
    until(lambda: missed(rig) == 5)
    assert len(rig.servers[0].asked) == 5


@pytest.mark.parametrize(
    "fault",
    ["Traceback", b"\xc1", *map(msgpack.packb, [3, {}, {"actions": "x"}, {"actions": []}, {"actions": {}}])],
)
def test_a_shadow_that_talks_nonsense_is_tried_again(rig, fault):
    shadow = rig.server("shadow", 900)
    shadow.fault = fault
    rig.wire(shadow.url)
    client = rig.client()
    drive(rig, client, 0, [1])
    until(lambda: missed(rig))
    shadow.fault = msgpack_numpy.packb({"actions": np.array([0.5, np.nan, np.inf])})
    drive(rig, client, 0, [2])
    assert until(lambda: rig.shadow_log()[1:])[0]["proposed"] == [[0.5, None, None]]


def test_a_log_that_cannot_be_written_costs_the_robot_nothing(rig):
    (rig.folder / "shadow.jsonl").mkdir()
    rig.wire(rig.server("shadow", 900).url)
    drive(rig, rig.client(), 0, range(3))
    rig.cell.close()
    assert "shadow: " in (rig.folder / "devices.log").read_text()


def test_a_shadow_may_not_share_a_policys_server(rig):
    (problem,) = rig.wire(rig.servers[1].url.removeprefix("ws://"))
    assert "server of its own" in problem.remedy
