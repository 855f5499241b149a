"""The Python API: its surface, and that it agrees with the commands."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cellconsole import api
from tests.evidence.footage import done
from tests.sessions import write_protocol

pytestmark = pytest.mark.slow


def printed(*command):
    return json.loads(done(*command, "--json"))


def test_each_result_is_what_json_prints(tmp_path, capfd):
    protocol, home = write_protocol(tmp_path, trials_per_task_per_condition=3), tmp_path / "s"
    finished = api.simulate(str(protocol), session=str(home), rates=[0.5, 0.8], seed=1)
    session = api.open_session(home)
    assert (finished.trials_done, finished.to_dict()["session"]) == (session.status().trials_done, str(home))
    assert session.status().to_dict() | {"age": 0} == printed("status", home) | {"age": 0}
    with pytest.raises(api.StillBlindError):
        session.results()
    session.unblind(by="qa", reason="finished")
    assert capfd.readouterr() == ("", "")
    done("trials", home, "--out", tmp_path / "t.csv")
    assert session.results().to_dict() == printed("results", home)
    assert session.trials() == printed("trials", home)
    assert api.plan(protocol).to_dict() == printed("plan", protocol)
    assert api.analyze(tmp_path / "t.csv").to_dict() == printed("analyze", tmp_path / "t.csv")
    assert api.verify(home).to_dict() == printed("verify", home)


@pytest.mark.parametrize(
    "call",
    [
        lambda folder: api.open_session(folder),
        lambda folder: api.plan(folder / "missing.yaml"),
        lambda folder: api.simulate(write_protocol(folder), rates=[2, 0]),
        lambda folder: api.analyze([]),
        lambda folder: api.analyze([{"colour": "red"}]),
        lambda folder: api.analyze([{"policy": "a", "success": 1}], alpha=2),
    ],
)
def test_errors_are_of_one_family(tmp_path, call):
    with pytest.raises(api.InputError) as raised:
        call(tmp_path)
    assert isinstance(raised.value, api.ConsoleError)


def test_importing_it_is_quiet_and_light():
    code = (
        "import sys; from cellconsole.api import *; print({'textual', 'cv2', 'av', 'pymodbus'} & "
        "{*sys.modules})"
    )
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (found.stdout, found.stderr) == ("set()\n", "")


def test_the_example_script(tmp_path):
    script = Path(__file__).parents[2] / "examples" / "weekly_check.py"
    ran = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert (ran.returncode, "PASS: this-week" in ran.stdout) == (0, True), ran.stderr
