"""The physics cell: Meta-World on MuJoCo, and a team's own Gymnasium environment."""

import json
import time

import numpy as np
import pytest

from cellconsole import api
from cellconsole.api.console_run import ConsoleRun, locked_session
from cellconsole.api.simulation import play
from cellconsole.session.folder import Folder
from cellconsole.spec.plan import load_plan
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import load_wiring
from cellconsole.testing import DriverContract
from cellconsole.video.remux import last_frame
from tests.cell.rig import example
from tests.sessions import cli
from tests.support import free_port

pytestmark = pytest.mark.stacks

OWN = """
from pathlib import Path
import gymnasium, numpy

def note(line):
    with open("journal", "a") as journal:
        journal.write(line + "\\n")

class Line(gymnasium.Env):
    metadata, steps = {"render_fps": 50}, 0

    def reset(self, *, seed=None, options=None):
        if options:
            note("reset")
        return 0, {}

    def step(self, action):
        Path("stepped").touch()
        self.steps += 1
        return 0, 0, self.steps % 3 == 0 and Path("fate").read_text() != "hang", False, {}

    def render(self):
        return numpy.full((48, 64, 3), 99, numpy.uint8)

def policy(policy, seed):
    first = [f"episode {policy.name}"]
    return lambda seen: first and note(first.pop())
"""


class TestContractWithATeamsOwnEnvironment(DriverContract):
    @pytest.fixture
    def bench(self, rig, monkeypatch):
        monkeypatch.chdir(rig.folder)
        (rig.folder / "own.py").write_text(OWN)
        settings = {"environment": "own:Line", "policy": "own:policy", "camera_port": free_port()}
        rig.cell_file = rig.write(example("mujoco") | {"settings": {"mujoco": settings}})
        rig.policies = [Policy(name="old"), Policy(name="new")]
        rig.moving = lambda: time.time() - (rig.folder / "stepped").stat().st_mtime < 0.3
        return rig


def test_a_study_from_new_to_verify(tmp_path):
    assert cli("new", tmp_path, "--cell", "mujoco", "--trials", 6).returncode == 0
    cell, protocol = tmp_path / "cell.yaml", tmp_path / "protocol.yaml"
    cell.write_text(cell.read_text().replace("8765", str(free_port())))
    protocol.write_text(protocol.read_text().replace("mm=25", "mm=300").replace("mm=8", "mm=0"))
    protocol.write_text(protocol.read_text().replace("# start_states: {x_mm", "start_states: {x_mm"))
    peak = "measurements: [{name: peak_force, unit: N, trace: {column: contact_force, take: max}}]"
    protocol.write_text(f"{protocol.read_text()}\n{peak}\n")
    checked = cli("doctor", protocol, "--cell", cell, "--json")
    assert json.loads(checked.stdout)["ok"] and json.loads(checked.stdout)["simulated"], checked.stdout
    wiring, folder = load_wiring(cell), Folder(tmp_path / "session")
    with locked_session(folder, load_plan(protocol), wiring) as session:
        play(ConsoleRun(session, wiring).runner)
    study = api.open_session(folder.path)
    study.unblind(by="qa", reason="finished")
    results = study.results()
    assert results.simulated and [each.successes for each in results.policies] == [0, 6]
    assert cli("verify", folder.path).returncode == 0
    for row in study.trials():
        trace = np.genfromtxt(f"{row['attachments']}/physics.csv", delimiter=",", names=True)
        assert row["peak_force"] == trace["contact_force"].max() > 0
        assert len(trace) == round(row["seconds"] * 80) and np.ptp(trace["right_j1"]) > 0.05
    study.review(tmp_path / "review")
    assert len(list(tmp_path.glob("review/traces/*.js"))) == len(study.trials())

    def stills(block):
        import cv2

        clips = [row["clips"] for row in study.trials() if row["block"] == block]
        return [cv2.imread(clip.replace(".mp4", ".jpg")).astype(int) for clip in clips]

    def differ(one, other):
        return np.count_nonzero(abs(one - other) > 40)

    assert differ(*stills(1)) < 20 < differ(stills(1)[0], stills(2)[0])
    assert (
        differ(last_frame(folder.clips / study.trials()[-1]["clips"], 480, 360)[..., ::-1], stills(6)[1])
        > 500
    )
