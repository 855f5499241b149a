"""Grading, screening and folders from Python: silent, and equal to what the commands print."""

import json
import sys
from pathlib import Path

import pytest

from cellconsole.api import folders, grading, screening, shadowing
from cellconsole.util.errors import CheckError, InputError
from tests.evidence.footage import done, filmed_session, saved_file
from tests.support import until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


def printed(*command):
    return json.loads(done(*command, "--json"))


def test_grading_from_bundle_to_status(tmp_path, capfd):
    session = filmed_session(tmp_path, trials_per_task_per_condition=1)
    home = str(session.folder.path)
    bundle = grading.export_bundle(home, tmp_path / "first")
    assert bundle.to_dict().keys() == printed("export", home, "--out", tmp_path / "again").keys()
    file = saved_file(session, bundle.out, "grader")
    assert (bundle.trials, grading.import_grades(home, file).imported.stored) == (2, 2)
    script = "import sys; print('noise', file=sys.stderr); [print(0.9) for line in sys.stdin]"
    assert grading.prescore(home, command=[sys.executable, "-c", script]).prescores.tasks[0].trials == 2
    assert capfd.readouterr() == ("", "")
    assert grading.grade_status(home).to_dict() == printed("grades", "status", home)
    assert grading.import_grades(home, file).to_dict() == printed("grades", "import", home, file)
    for call in (
        lambda: grading.import_grades(None, file),
        lambda: grading.export_bundle("", tmp_path / "other"),
        lambda: folders.recover(None, by="qa", reason="r"),
    ):
        with pytest.raises(InputError, match=r"cannot be undone|is empty"):
            call()


def test_a_screen_writes_its_protocol(tmp_path):
    (rollouts := tmp_path / "sim.csv").write_text("policy,success\n" + "incumbent,0\nnew,1\n" * 20)
    assert screening.screen(rollouts).to_dict() == printed("screen", rollouts)
    assert screening.screen([rollouts], out=tmp_path / "p.yaml").protocol == str(tmp_path / "p.yaml")
    assert "new" in (tmp_path / "p.yaml").read_text()


def test_a_shadows_divergence(tmp_path):
    steps = ({"episode": "a", "step": n, "executed": [n], "proposed": [n + 1]} for n in range(5))
    (log := tmp_path / "actions.jsonl").write_text("".join(json.dumps(step) + "\n" for step in steps))
    found = shadowing.shadow(log, limit="all=0:4")
    assert found.steps_outside == 1 and found.to_dict() == printed("shadow", log, "--limit", "all=0:4")


def test_a_session_that_cannot_be_read_is_listed_with_the_reason(tmp_path):
    filmed_session(tmp_path, most=0).folder.status.write_text("damaged")
    (listed,) = (found := folders.sessions(tmp_path)).sessions
    assert listed.error and found.to_dict() == printed("sessions", tmp_path)


@pytest.mark.parametrize(
    ("script", "timeout", "message"),
    [
        ("sleep 600", 0.5, "ended after 0.5 s"),
        ("yes 0.5", None, "printed over 200 bytes"),
        ("yes >&2", None, "over 10 MB of errors"),
        ("echo no such model >&2; exit 3", None, "status 3.*\nno such model"),
        (r"printf '\377\n0.5\n'", None, "must print 2 lines"),
    ],
)
def test_a_scoring_program_has_limits_and_leaves_nothing_behind(tmp_path, script, timeout, message):
    folder = filmed_session(tmp_path, trials_per_task_per_condition=1).folder
    with pytest.raises(CheckError, match=message):
        grading.prescore(folder.path, command=["sh", "-c", script], timeout=timeout)
    assert grading.grade_status(folder.path).disputed is None
    assert (folder.sealed / "prescore.log").stat().st_size <= 10_000_000


def test_a_scoring_programs_children_end_with_it(tmp_path):
    folder, pid = filmed_session(tmp_path, trials_per_task_per_condition=1).folder, tmp_path / "pid"
    with pytest.raises(CheckError, match="printed over"):
        grading.prescore(folder.path, command=["sh", "-c", f"sleep 600 & echo $! > {pid}; yes"])

    def ended():
        try:
            return ") Z " in Path(f"/proc/{pid.read_text().strip()}/stat").read_text()
        except OSError:
            return True

    assert until(ended)
