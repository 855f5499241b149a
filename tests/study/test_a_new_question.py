"""A new kind of question needs its module, its registration and a protocol key, and nothing else."""

import json
import os
import shutil
from pathlib import Path

import pytest

import cellconsole
from tests.sessions import cli, write_protocol

pytestmark = pytest.mark.slow


def test_a_toy_question_that_drops_policies_runs_from_the_plan_to_the_report(tmp_path):
    package = shutil.copytree(Path(cellconsole.__file__).parent, tmp_path / "site" / "cellconsole")
    shutil.copy(Path(__file__).with_name("toy_question.py"), package / "study/questions/sudden_death.py")
    with (package / "study/questions/__init__.py").open("a") as registry:
        registry.write("from .sudden_death import SuddenDeath\nKINDS += (SuddenDeath,)\n")
    keys = package / "spec/protocol.py"
    keys.write_text(
        keys.read_text().replace("    futility: bool", "    sudden_death: bool = False\n    futility: bool")
    )

    def run(*arguments):
        done = cli(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(package.parent)})
        assert done.returncode == 0, done.stderr
        return done.stdout

    write_protocol(
        tmp_path,
        policies=["a", "b", "c"],
        comparisons="none",
        sudden_death=True,
        trials_per_task_per_condition=4,
    )
    assert "Luck will tell." in run("plan", "protocol.yaml")
    status = json.loads(run("simulate", "protocol.yaml", "--session", "s", "--rates", "0,1,0", "--json"))
    assert status["trials_done"] == 3 + 3 and [row["left"] for row in status["results"]["rows"]] == [
        False,
        True,
        True,
    ]
    assert run("gate", "s", "--candidate", "b", "--unblind", "--by", "qa", "--allow-simulated").startswith(
        "PASS: b"
    )
    run("report", "s")
    page = (tmp_path / "report.html").read_text()
    for words in (
        "FAIL: a",
        "Never failed: b.",
        "2 fell.",
        "after block 1: it failed once",
        "One failure puts a policy out.",
    ):
        assert words in page
