"""A disk that fills while a console runs."""

import errno
import shutil

import pytest

from cellconsole.cell.milestone_notes import write_note
from cellconsole.runner.commands import LogMaintenance
from cellconsole.runner.steps import Step
from cellconsole.session import attachments, log
from cellconsole.video import encode
from tests.evidence.attached import attach, collect
from tests.rig import ENDLESS, Rig
from tests.sessions import new_session, play
from tests.support import until
from tests.torture.night import Site, tasks


def log_is_full(content):
    raise log.StorageError("No space left.")


def test_the_disk_may_fill_again_before_the_operator_confirms(tmp_path, monkeypatch):
    with Rig(tmp_path) as rig:
        rig.wait(Step.RESET)
        for _ in range(2):
            with monkeypatch.context() as patched:
                patched.setattr(rig.session.log, "_write", log_is_full)
                rig.runner.send(LogMaintenance("Oiled."))
                rig.wait(Step.FAULT)
            rig.wait(Step.CONFIRM)
        rig.confirm()
        rig.trial()


def test_the_operator_is_told_of_a_clip_that_found_no_room(tmp_path, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Rig(tmp_path, cameras=1) as rig:
        rig.wait(Step.RESET)
        monkeypatch.setattr(encode, "encode", no_room)
        rig.trial()
        assert rig.wait(Step.CONFIRM).alert.startswith("front: The clip was not saved whole.")


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["crash", "hang"])
def test_a_program_that_meets_a_full_disk_is_not_charged_with_it(tmp_path, monkeypatch, fate):
    """It crashes, or its word of success is lost. The log still has room in its last block."""
    site, usage = Site(tmp_path, episodes=[fate]), shutil.disk_usage(tmp_path)

    def full_once_an_episode_begins(path):
        return usage._replace(free=0) if "episode" in (tmp_path / "motions").read_text() else usage

    with site.rig(tasks=[tasks(1)[0] | {"time_limit": 3}]) as rig:
        with monkeypatch.context() as patched:
            patched.setattr(shutil, "disk_usage", full_once_an_episode_begins)
            rig.wait(Step.RESET)
            rig.go_on()
            attempt = until(lambda: next((one for one in rig.state.attempts.values() if one.score), None))
            assert (attempt.episode.ending, attempt.score.outcome) == ("interrupted", "void")
            assert "disk" in rig.wait(Step.FAULT).blockers[0]
        assert not rig.wait(Step.CONFIRM).autoplay


def test_a_trace_that_finds_no_room_in_the_record_still_breaks_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(attachments, "ROOM_FOR_TRIALS", 10**18)
    peak = {"name": "peak", "max": 40, "trace": {"column": "force", "take": "max"}}
    session = new_session(tmp_path, measurements=[peak])
    play(session, lambda order: bool(attach(order, "arm.csv", "time,force\n0,1\n1,99\n")), 1)
    collect(session)
    (attempt,) = session.state.attempts.values()
    assert not attachments.manifest_of(session, attempt).files and list(attempt.past_limit) == ["peak"]


def test_a_milestone_that_the_cell_reported_waits_for_room_in_the_log(tmp_path, monkeypatch):
    with Rig(tmp_path, pace=ENDLESS, rubric="---\nmilestones: [grasp, lift]\n---\nPlace it.\n") as rig:
        ticket = rig.start()
        with monkeypatch.context() as patched:
            patched.setattr(rig.session.log, "_write", log_is_full)
            write_note(rig.folder.milestone_notes(ticket), "grasp")
            rig.wait(Step.FAULT)
        rig.wait(Step.CONFIRM)
        assert rig.state.attempts[ticket].milestones_reached == 1
