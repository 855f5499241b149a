"""The gate does not pass a fleet on a part of what happened, or on grades by its own operators."""

import pytest

from cellconsole import api
from cellconsole.api import fleet, grading
from cellconsole.fleet.database import DatabaseError
from cellconsole.runner.steps import Step
from cellconsole.session import events as ev
from tests.evidence.footage import export, filming, saved_file
from tests.fleet.cells import Fleet, second_wins
from tests.measurements.measured_sessions import FORCE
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


def begin_an_episode(cell):
    """As a console does it: the database hears of the step, and gets no new report."""
    cell.talk()
    attempt = cell.log.open_attempt(cell.scheduler.next(), practice=False)
    cell.session.record(ev.MotionRequested(ticket=attempt.ticket, motion="episode", receipt={}))
    cell.member.tick(Step.RUNNING)
    cell.member.exchange()
    return attempt.ticket


def test_without_the_folders_a_cell_that_fell_silent_blocks_until_it_is_synced(tmp_path, url):
    study = Fleet(tmp_path, url)
    ticket = begin_an_episode(dead := study.join("dead"))
    study.expire(dead)
    study.join("live").run(trials=20)
    assert blocked_by(study.opened()) == ["events_lost"]
    fleet.sync([dead.session], url)
    assert blocked_by(study.opened()) == ["events_lost"]  # Now for the episode that has no end.
    dead.session.record(ev.EpisodeEnded(ticket=ticket, ending="finished", seconds=None))
    fleet.sync([dead.session], url)
    assert blocked_by(study.opened()) == []


def test_a_lost_cell_can_be_accepted_and_one_that_had_stopped_needs_nothing(tmp_path, url):
    study = Fleet(tmp_path, url)
    (lost := study.join("lost")).talk()
    study.expire(lost)
    live, spare = study.join("live"), study.join("spare")
    live.run(trials=4)
    spare.talk()
    study.expire(spare)
    live.run(trials=20)
    for switched_off in (live, spare):
        switched_off.talk(Step.STOP)
        study.expire(switched_off)
    assert blocked_by(study.opened()) == ["events_lost"]
    assert study.opened().accept("events_lost", by="qa", reason="lost", allow_simulated=True).result == "pass"


def test_the_gate_waits_for_a_live_cell_whose_trial_is_unreported(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    begin_an_episode(slow := study.join("slow"))
    study.expire(slow)
    study.join("live").run(trials=20)
    slow.member.tick(Step.SCORE)  # Its operator has gone home.
    slow.member.exchange()
    assert study.opened().gate(allow_simulated=True, unblind_by="qa").result == "no_answer"


def test_a_value_is_missing_if_its_console_died_just_after_the_episode(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"), measurements=[FORCE])
    ticket = begin_an_episode(dead := study.join("dead"))
    dead.session.record(ev.EpisodeEnded(ticket=ticket, ending="finished", seconds=1))
    (force,) = study.results().measurements
    assert sum(policy.in_all.missing for policy in force.policies) == 1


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


def test_after_the_unblinding_too_no_grade_is_stored_behind_the_databases_back(tmp_path):
    keys = {"trials_per_task_per_condition": 1, "scoring": {"grader": "independent"}}
    study = Fleet(tmp_path, str(database := tmp_path / "fleet.db"), **keys)
    (east := study.join("east")).talk()
    play(east.session, second_wins, 2, trial_log=east.log, clips=filming(east.session))
    grades = saved_file(east.session, export(east.session), "outsider")
    study.results()
    database.write_text("no database" * 100)
    logged = east.session.folder.events.read_bytes()
    with pytest.raises(DatabaseError, match="Nothing was stored"):
        grading.import_grades(east.session.folder.path, grades)
    assert east.session.folder.events.read_bytes() == logged


@pytest.mark.parametrize(("grader", "doubted"), [("West  Hand", True), ("outsider", False)])
def test_the_operator_of_another_cell_is_no_independent_grader(tmp_path, grader, doubted):
    keys = {"trials_per_task_per_condition": 1, "scoring": {"grader": "independent"}}
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"), **keys)
    (east := study.join("east")).talk()
    play(east.session, second_wins, 2, trial_log=east.log, clips=filming(east.session))
    study.join("west").session.record(ev.SignedIn(operator="west hand"))
    grading.import_grades(east.session.folder.path, saved_file(east.session, export(east.session), grader))
    assert ("not_graded" in [doubt.kind for doubt in study.results().doubts]) is doubted
