"""What each release stored still opens. `tests/samples/N` is from release 0.N.0."""

import shutil
from pathlib import Path

import pytest

from cellconsole import api
from cellconsole.api import fleet
from cellconsole.archive.verify.fleet import verify_fleet
from cellconsole.fleet.store import open_store
from cellconsole.grading.grades.importing import import_grades
from cellconsole.grading.prescore.stored import read_prescores
from cellconsole.runner.trial_log import TrialLog
from cellconsole.session.folder import Folder
from cellconsole.session.recordings import recorded_episodes
from cellconsole.session.store import Session
from tests.sessions import cli, play

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def copied(tmp_path):
    return lambda name: shutil.copytree(SAMPLES / name, tmp_path / name)


def test_an_unfinished_session_of_release_1_is_resumed_and_closed(copied):
    folder = Folder(copied("1/session"))
    folder.events.write_bytes(b"".join(folder.events.read_bytes().splitlines(keepends=True)[:40]))
    cli("recover", folder.path, "--by", "qa", "--reason", "the sample had ended", check=True)
    session = Session(folder)
    if session.state.current:
        TrialLog(session).void(session.state.current)
    before = set(session.state.attempts)
    play(session, lambda order: True, 2)
    study = api.open_session(folder.path)
    study.close(by="qa", reason="enough")
    assert [each.success for key, each in Session(folder).state.attempts.items() if key not in before] == [
        True
    ] * 2
    assert study.status().decision == "halted" and api.verify(folder.path).ok


def test_a_session_of_release_2_opens_whole(copied):
    home = copied("2")
    study, session = api.open_session(home / "session"), Session(Folder(home / "session"))
    found = study.results()
    assert (found.decision, found.no_worse[0].standing, len(found.amendments)) == ("halted", "open", 1)
    assert found.attempts["warm_up"] == 2 and all(each.sha256_checked for each in found.policies[1:])
    assert read_prescores(session).labelled_by == "model" and recorded_episodes(session.folder)
    assert import_grades(session, home / "grades.json").stored == 4
    assert all(api.verify(home / name).ok for name in ("session", "bundle", "archive.zip"))


def test_a_fleet_of_release_2_opens_whole(copied):
    home = copied("2/fleet")
    store, folders = (
        open_store(str(home / "fleet.db"), None),
        [Folder(home / name) for name in ("east", "west")],
    )
    assert verify_fleet(store.read()[0], store.heads(), folders).ok
    rebuilt = fleet.sync(list(map(Session, folders)), str(home / "new.db"))
    assert rebuilt.standing()["decision"] == store.standing()["decision"] == "difference"
    assert "2 cells shared the study" in " ".join(api.verify(home / "archive.zip").verdict)


def test_a_session_of_release_3_opens_whole(copied):
    home = copied("3")
    assert import_grades(Session(Folder(home / "session")), home / "grades.json").stored == 4
    (study := api.open_session(home / "session")).unblind(by="qa", reason="finished")
    rows = study.trials()
    assert [row["peak_force"] for row in rows] == [31.25] * 4
    assert all((home / "session" / row["attachments"] / "arm.csv").is_file() for row in rows)
    found = study.results()
    assert list(map(str, found.coverage)) == ["2 of 2 start states"] and found.policies[1].sha256_checked
    assert [step.timed for step in found.milestones if step.milestone == "grasp"] == [2, 2]
    assert all(api.verify(home / name).ok for name in ("session", "bundle", "archive.zip"))


def test_a_fleet_of_release_3_opens_whole(copied):
    home = copied("3/fleet")
    study = api.open_fleet(str(home / "fleet.db"), cells=[home / "east", home / "west"])
    gate = study.gate(allow_simulated=True)
    assert gate.passed and gate.candidate == study.results().race.pick == "ck20"
    assert [doubt.kind for doubt in gate.doubts if doubt.accepted] == ["riskier"]
    assert study.verify().ok and api.verify(home / "archive.zip").ok
