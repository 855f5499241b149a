"""The gate does not pass a fleet on a part of what happened, or on grades by its own operators."""

import pytest

from cellconsole import api
from cellconsole.api import fleet, grading
from cellconsole.session import events as ev
from tests.evidence.footage import export, filming, saved_file
from tests.fleet.cells import Fleet, second_wins
from tests.sessions import play

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


def blocked_by(opened):
    gate = opened.gate(allow_simulated=True, unblind_by="qa")
    kinds = [doubt.kind for doubt in gate.doubts if doubt.withholds_a_pass]
    assert gate.result == ("fail" if kinds else "pass")
    return kinds


def test_a_cell_that_died_in_an_episode_blocks_the_gate_until_the_episode_is_ended(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    (dead := study.join("dead")).talk()
    attempt = dead.log.open_attempt(dead.scheduler.next(), practice=False)
    dead.session.record(ev.MotionRequested(ticket=attempt.ticket, motion="episode", receipt={}))
    study.expire(dead)
    study.join("live").run(trials=40)
    fleet.sync([dead.session], study.url)
    study.expire(dead)
    assert blocked_by(study.opened(verified=True)) == ["events_lost"]
    dead.session.record(ev.EpisodeEnded(ticket=attempt.ticket, ending="finished", seconds=None))
    fleet.sync([dead.session], study.url)
    assert blocked_by(study.opened(verified=True)) == []


def test_a_failed_study_cannot_be_rebuilt_without_the_cell_that_saw_the_harm(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    harmed, clean = study.join("harmed"), study.join("clean")
    for _ in range(2):
        harmed.run(lambda order: (False, "emergency_stop") if second_wins(order) else False)
    harmed.talk()
    study.expire(harmed)
    clean.run(trials=60)
    assert "riskier" in blocked_by(study.opened(verified=True))
    clean.talk()
    fleet.sync([clean.session], again := str(tmp_path / "again.db"))
    doubts = api.open_fleet(again).results().doubts
    assert [doubt.kind for doubt in doubts if "rebuilt without 1 cell" in doubt.text] == ["events_lost"]
    fleet.sync([harmed.session], again)
    assert "events_lost" not in [doubt.kind for doubt in api.open_fleet(again).results().doubts]


@pytest.mark.parametrize(("grader", "doubted"), [("West  Hand", True), ("outsider", False)])
def test_the_operator_of_another_cell_is_no_independent_grader(tmp_path, grader, doubted):
    keys = {"trials_per_task_per_condition": 1, "scoring": {"grader": "independent"}}
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"), **keys)
    (east := study.join("east")).talk()
    play(east.session, second_wins, 2, trial_log=east.log, clips=filming(east.session))
    study.join("west").session.record(ev.SignedIn(operator="west hand"))
    grading.import_grades(east.session.folder.path, saved_file(east.session, export(east.session), grader))
    assert ("not_graded" in [doubt.kind for doubt in study.results().doubts]) is doubted
