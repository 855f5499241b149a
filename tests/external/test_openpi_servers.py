"""Each policy has a server of its own, which stays the same one, lets the router in, and answers."""

import sys
from itertools import count

import pytest

from cellconsole.cell.interfaces import DeviceError
from cellconsole.runner.steps import Action, Step
from cellconsole.spec.protocol import Policy
from tests import rig as console
from tests.support import until

CLIENT = """\
import sys
from websockets.sync.client import connect
import msgpack
with connect(f"ws://127.0.0.1:{sys.argv[1]}") as link:
    link.recv(); link.send(msgpack.packb({"tick": 0})); link.recv()
"""


def messages(problems):
    return [problem.message for problem in problems]


@pytest.mark.parametrize("spelling", ["ws://127.0.0.1", "localhost"])
def test_two_policies_may_not_have_one_server(rig, spelling):
    rig.policies[1] = Policy(name="quokka", url=rig.servers[0].url.replace("ws://127.0.0.1", spelling) + "/")
    assert messages(rig.wire()) == ["Two policies have the same server."]


def test_a_server_that_serves_another_checkpoint_stops_the_cell_now_and_after_a_resume(rig):
    assert rig.wire() == []
    rig.servers[1].name = "zebra"
    with pytest.raises(DeviceError, match="has changed its metadata") as raised:
        rig.select(1)
    assert (
        "zebra" not in str(raised.value) and "quokka-checkpoint" in (rig.folder / "servers.json").read_text()
    )
    rig.cell.close()
    assert messages(rig.wire()) == [raised.value.problem.message]
    rig.servers[1].name = "quokka"
    assert rig.cell.connect() == [] and rig.select(1)


def test_what_a_server_says_anew_to_each_client_is_no_change(rig):
    class Numbered(dict):
        clients = count()

        def __ror__(self, other):
            return other | {"client": next(self.clients)}

    rig.servers[0].metadata = Numbered()
    assert rig.wire() == [] and rig.select(0)


def test_doctor_warns_of_servers_that_cannot_be_told_apart(rig):
    rig.servers[1].name = "zebra"
    assert rig.wire() == [] and "have the same metadata" in rig.cell.drivers["openpi"].warnings()[0]


def test_an_api_key_comes_from_the_environment_and_a_refusal_says_so(rig, monkeypatch):
    rig.servers[0].api_key = "zq-right"
    rig.policies[0] = Policy(name="zebra", url=rig.servers[0].url, api_key="${LAB_KEY}")
    monkeypatch.setenv("LAB_KEY", "zq-wrong")
    assert messages(rig.wire()) == ["A policy's server refuses its API key, or wants one."]
    monkeypatch.setenv("LAB_KEY", "zq-right")
    assert rig.cell.connect() == []
    with rig.episode(0):
        assert rig.act(rig.client(), 1) == 101
    assert not [path for path in rig.folder.iterdir() if "zq-" in path.read_text()]


@pytest.mark.slow
@pytest.mark.parametrize("warm_up", [0, 1])
@pytest.mark.parametrize(("client", "said"), [(CLIENT, "gave no action"), ("input()", "asked for no action")])
def test_an_episode_without_an_action_is_neither_a_trial_nor_a_warm_up(rig, warm_up, client, said):
    for server in rig.servers:
        server.gate.clear()
    cell = {
        "drivers": {"select": "openpi", "start": "command"},
        "openpi": {"port": rig.port},
        "commands": {"episode": [sys.executable, "-c", client, str(rig.port)]},
        "load_time": 0.01,
    }
    policies = [{"name": each.name, "url": each.url} for each in rig.servers]
    tasks = [{"name": "tray", "time_limit": 3 if client is CLIENT else 0.3}]
    with console.Rig(rig.folder, policies=policies, tasks=tasks, warm_up=warm_up, cell=cell) as study:
        first = study.state.attempts[study.ready()]
        study.press(Action.START)
        until(lambda: first.score)
        assert (first.score.void_reason, study.state.totals.trials) == ("not_started", 0)
        assert said in (rig.folder / "session" / "events.jsonl").read_text()
        study.confirm()
        again = study.state.attempts[study.ready()]
        assert again is not first and (again.warm_up, study.view.step) == (first.warm_up, Step.START)
