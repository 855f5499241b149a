"""What a wiring cannot promise reaches the results."""

import json
import sys

import pytest

from cellconsole.runner.steps import Action, Step
from tests.cell.foreign import start
from tests.cell.rig import DEVICES
from tests.rig import Rig
from tests.sessions import cli
from tests.support import until

pytestmark = pytest.mark.slow


def results(session):
    assert cli("unblind", session, "--by", "engineer-1", "--reason", "test").returncode == 0
    return json.loads(cli("results", session, "--json").stdout)


@pytest.mark.parametrize("select", ["manual", "second_person"])
def test_loading_by_hand_is_blind_only_through_the_loader(rig, select):
    with Rig(rig.folder, cell={"drivers": {"select": select}}, controller={"program": 1}) as console:
        console.press(Action.RESET, Step.RESET)
        if select == "manual":
            told = until(lambda: console.view.manual)
            console.press(Action.CONFIRM)
        else:
            loader = start(rig, sys.executable, "-m", "cellconsole", "loader", console.folder.path)
            requests = (line.decode() for line in loader.stdout if b": load " in line)
            for timed in ("incumbent", "candidate") * 2:
                assert f"load {timed}" in next(requests)
                loader.stdin.write(b"\n")
            told = next(requests)
            assert console.view.step is not Step.START and console.view.card.ticket in told
            assert not any(name in repr(console.view) for name in ("incumbent", "candidate"))
            loader.stdin.write(b"\n")
        console.press(Action.START, Step.START)
        console.score("success")
    assert sum(name in told for name in ("incumbent", "candidate")) == 1
    assert results(console.folder.path)["blind"] == (select == "second_person")


@pytest.mark.parametrize("sampled", [True, False])
def test_counts_that_are_only_sampled_say_so(tmp_path, sampled):
    text = (DEVICES / "generic-plc-bits.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(text.partition("counters:")[0] if sampled else text)
    with Rig(tmp_path, controller={"profile": str(tmp_path / "mine.yaml")}) as console:
        console.trial()
        console.trial()
        assert console.view.status["safety_sampled"] == sampled
    assert results(console.folder.path)["safety_sampled"] == sampled
    if sampled:
        assert "Safety (sampled)" in cli("status", console.folder.path).stdout
        assert "were sampled" in " ".join(cli("results", console.folder.path).stdout.split())
