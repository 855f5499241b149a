"""The real `lerobot-rollout`, as `new --cell lerobot` calls it. Its motors and camera are stand-ins."""

import os
import subprocess
from pathlib import Path

import pytest

from cellconsole.cell.assembly import assemble
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from tests.cell.rig import example
from tests.sessions import cli
from tests.support import missing, until

pytestmark = pytest.mark.stacks
STAND_IN = Path(__file__).with_name("lerobot_stand_in")


def test_episodes_resets_datasets_and_an_abort_that_does_not_go_home(rig, monkeypatch):
    programs, folder = Path(os.environ.get("LEROBOT_BIN") or missing("LeRobot")), rig.folder
    for name, value in {"STAND_IN": folder, "HF_HOME": folder / "hub", "HF_HUB_OFFLINE": 1}.items():
        monkeypatch.setenv(name, str(value))
    assert cli("new", folder / "study", "--cell", "lerobot").returncode == 0
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN))
    subprocess.run([programs / "python", STAND_IN / "make_policy.py", "checkpoints/incumbent"], check=True)
    written = load_plan(folder / "study" / "protocol.yaml").protocol.policies[0]
    command = [
        str(programs / written.command[0]),
        *(
            each.replace("640", "160").replace("480", "120")
            for each in written.command[1:]
            if not each.startswith(("--dur", "--strat"))
        ),
        *("--duration=2", "--play_sounds=false", "--strategy.type=sentry", "--dataset.push_to_hub=false"),
        *("--dataset.repo_id=local/rollout_study", "--dataset.root=datasets/{ticket}"),
    ]
    rig.policies = [written.model_copy(update={"command": tuple(command)})]
    wiring = load_wiring(rig.write(example("lerobot")))
    rig.cell = cell = assemble(wiring, rig.policies, rig.sealed, print)
    rig.callback(cell.close)
    assert cell.connect() == []

    def motors():
        noted = (folder / "motors").read_text().split() if (folder / "motors").exists() else []
        return [each for each in noted if each != "sagging"]

    episode = rig.do("episode", ticket="AAA-11")
    assert (episode.ending, episode.dataset) == ("finished", (str(folder / "datasets" / "AAA-11"), 0))
    assert 40 < float(motors()[-1]) < 60
    rig.do("reset")
    assert float(motors()[-1]) == 5
    running = rig.begin("episode", ticket="BBB-22")
    until(lambda: motors()[-1] != "holding" and float(motors()[-1]) > 40)
    rig.abort()
    assert running.result(30).ending == "abort"
    cell.close()
    assert motors().count("holding") == 1 and all(
        float(each) > 40 for each in motors()[motors().index("holding") + 1 :]
    )
    # Once in each load, before the first goal. That is why the start pose must be one of rest.
    between_loads = (folder / "motors").read_text().split("sagging\n")
    assert (len(between_loads), between_loads[0], between_loads[1].split()[-1]) == (3, "", "holding")
    read = (
        "from lerobot.datasets import LeRobotDataset as D; print(D('local/x', "
        "root='datasets/AAA-11').num_episodes)"
    )
    assert subprocess.run(
        [programs / "python", "-c", read], capture_output=True, text=True
    ).stdout.split() == ["1"]
