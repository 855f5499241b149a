"""What a cell has reported can only grow, and what it changes after the study's unblinding says so."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from cellconsole.api import fleet, folders, grading
from cellconsole.fleet.copies import CellLog, CopiedCell
from cellconsole.fleet.database import DatabaseError
from cellconsole.fleet.store import open_store
from cellconsole.runner.steps import Step
from cellconsole.session import events as ev
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.spec.cellfile import FleetCell
from tests.evidence.footage import export, filming, opposite, saved_file
from tests.fleet.cells import Cell, Fleet, second_wins
from tests.sessions import cli, play

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unsynced")]


def copied(cell, name="copy"):
    path = cell.session.folder.path
    return Session(Folder(shutil.copytree(path, path.with_name(name))))


def opened(session):
    cell = Cell(session, FleetCell(), None)
    session.record(ev.ConsoleOpened(software="test", simulated=True, blind=True, sampled=False, cameras=()))
    return cell


def pooled(study):
    counts = study.store.standing()["pooled"]
    return counts["successes"], counts["trials"]


def test_a_longer_log_from_a_copy_cannot_take_a_reported_failure_away(tmp_path, url):
    study = Fleet(tmp_path, url)
    (cell := study.join("a")).talk()
    study.expire(cell)
    (twin := Cell(copied(cell), FleetCell(), None)).talk()
    study.expire(twin)
    cell.run(lambda order: False)
    twin.run(lambda order: True, trials=2, talks=False)
    assert twin.talk() is None and "--session NEW_FOLDER" in twin.scheduler.waits_for()
    assert twin.scheduler.waits_on_others() is None
    with pytest.raises(CopiedCell):
        fleet.sync([twin.session], url)
    assert pooled(study) == (0, 1) and cell.run(trials=3) == 3


def test_a_copy_never_takes_over_from_a_console_that_is_open(tmp_path, url):
    (cell := opened(Fleet(tmp_path, url).join("a").session)).run()
    with pytest.raises(CopiedCell, match="running from another copy"):
        opened(copy := copied(cell))
    copy.record(ev.Maintenance(note="work that the open console lacks"))
    with pytest.raises(CopiedCell, match="running from another copy"):
        fleet.sync([copy], url)
    assert cell.run(trials=3) == 3


@pytest.mark.parametrize("cloned_disks", [False, True])
def test_of_two_copies_that_open_together_only_one_gets_a_trial_even_in_mid_block(
    tmp_path, url, monkeypatch, cloned_disks
):
    if cloned_disks:
        real = CellLog.of
        monkeypatch.setattr(CellLog, "of", lambda session: replace(real(session), place="the same"))
    (cell := Fleet(tmp_path, url).join("a")).run()
    cell.talk(Step.CLOSED)
    first, second = opened(copied(cell, "first")), opened(copied(cell, "second"))
    assert (first.talk(), second.talk()) == (1, None)


def test_a_cell_may_crash_move_to_another_pc_and_be_synced_from_a_copy(tmp_path, url):
    study = Fleet(tmp_path, url)
    (cell := opened(study.join("a").session)).run()
    (cell := opened(Session(cell.session.folder))).run()
    cell.talk(Step.CLOSED)
    opened(copied(cell, "looked at")).talk(Step.CLOSED)
    (cell := opened(copied(cell, "moved"))).run()
    study.opened().unblind(by="qa", reason="early")
    fleet.sync([copied(cell, "gathered")], url)
    assert cell.run() == 1 and pooled(study)[1] == 4


def test_a_recovered_log_cannot_shrink_the_report_but_can_rebuild_a_database(tmp_path, new_url):
    study = Fleet(tmp_path, new_url())
    (cell := study.join("a")).run(lambda order: True)
    older, folder = cell.session.folder.events.read_bytes(), cell.session.folder
    cell.run(lambda order: False)
    folder.events.write_bytes(older + b"\0\0\0\n")
    folders.recover(folder.path, by="qa", reason="restored")
    with pytest.raises(CopiedCell):
        fleet.sync([Session(folder)], None)
    assert pooled(study) == (1, 2)
    assert fleet.sync([Session(folder)], new_url()).standing()["trials_done"] == 1


def test_a_consoles_older_report_does_not_undo_what_a_command_has_reported(tmp_path, url):
    study = Fleet(tmp_path, url)
    (cell := study.join("a")).run(lambda order: True, trials=2)
    other = Session(cell.session.folder)
    ticket = next(iter(other.state.attempts))
    other.record(ev.Corrected(ticket=ticket, score=ev.Score(outcome="failure"), reason="slip"))
    fleet.sync([other], None)
    for _ in range(2):
        cell.member.exchange()
        snapshot, records = study.store.read()
        assert sum(trial.success for trial in snapshot.counting[1].run.trials.values()) == 1
        assert records[cell.member.cell].deviations and cell.member.trouble is None


def test_the_command_refuses_a_copy_and_says_how_to_join(tmp_path):
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"))
    copy = copied(cell := study.join("a")).folder.path
    cell.run()
    refused = cli("simulate", tmp_path / "protocol.yaml", "--fleet", study.url, "--session", copy)
    assert (refused.returncode, "as a new cell" in refused.stderr) == (2, True), refused.stderr


def test_the_cells_of_release_2_still_report_to_their_database(tmp_path):
    home = shutil.copytree(Path(__file__).parents[1] / "samples/2/fleet", tmp_path / "fleet")
    before = open_store(url := str(home / "fleet.db"), None).standing()
    after = fleet.sync([Session(Folder(home / name)) for name in ("east", "west")], url).standing()
    assert (after["decision"], after["pooled"]) == ("difference", before["pooled"])


@pytest.fixture
def graded(tmp_path):
    """A fleet whose one cell has closed its console, and a grader's file that is not yet imported."""
    keys = {"trials_per_task_per_condition": 1, "scoring": {"grader": "independent"}}
    study = Fleet(tmp_path, str(tmp_path / "fleet.db"), **keys)
    (cell := study.join("a")).talk()
    play(cell.session, second_wins, 2, trial_log=cell.log, clips=filming(cell.session))
    cell.talk(Step.CLOSED)
    return study, cell.session.folder, saved_file(cell.session, export(cell.session), "grader", opposite)


def test_grades_that_come_after_the_fleets_unblinding_are_logged_after_it(graded):
    study, folder, file = graded
    study.opened().unblind(by="qa", reason="a look")
    assert grading.import_grades(folder.path, file).unreported is None
    state = Session(folder).state
    assert state.unblindings[0].event.n < state.imports[0].event.n
    (record,) = study.store.read()[1].values()
    assert "graded_after_unblinding" in [deviation.kind for deviation in record.deviations]


def test_grades_wait_for_the_database_wherever_it_has_moved(graded):
    study, folder, file = graded
    study.store.database.close()
    moved = shutil.copy(study.url, f"{study.url}.moved")
    Path(study.url).write_text("not a database " * 20)
    with pytest.raises(DatabaseError, match="Nothing was stored"):
        grading.import_grades(folder.path, file)
    assert not Session(folder).state.imports
    assert grading.import_grades(folder.path, file, db=moved).imported.stored == 2
    assert not Session(folder).state.unblindings
