"""Faults in the cell, and consoles that close and open again."""

import errno
import os

import pytest

from cellconsole.archive.verify.session import verify_session
from cellconsole.runner.commands import Press, ScoreTrial
from cellconsole.runner.steps import Action, Step
from cellconsole.session.events import Score
from cellconsole.util.errors import CheckError
from cellconsole.video.remux import playable_seconds
from tests.rig import ENDLESS, Rig
from tests.support import until
from tests.video.mjpeg import MjpegCamera

pytestmark = pytest.mark.slow


def test_closing_in_an_episode_stops_it_and_the_resume_moves_nothing(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        ticket = rig.start()
        rig.close()
        assert rig.robot.moving is None
        rig.open()
        rig.wait(Step.CONFIRM)
        assert "dropped" in rig.send(Press(Action.RESET))
        assert rig.state.attempts[ticket].score == Score(outcome="void", void_reason="interrupted")
        assert len(rig.robot.motions) == 2
        rig.confirm()
        assert rig.start() != ticket
    assert rig.episodes[0].slot == rig.episodes[1].slot


def test_an_episode_that_had_ended_is_scored_on_resuming(tmp_path):
    with Rig(tmp_path) as rig:
        ticket = rig.start()
        rig.wait(Step.SCORE)
        rig.close()
        rig.open()
        assert rig.score("success") == ticket
        assert rig.wait(Step.CONFIRM).status["trials_done"] == 1


def test_a_controller_reboot_voids_the_episode_and_never_replays_it(tmp_path):
    with Rig(tmp_path, pace=ENDLESS) as rig:
        ticket = rig.start()
        rig.inject("reboot")
        assert "restarted" in rig.wait(Step.CONFIRM).alert
        assert rig.state.attempts[ticket].score.void_reason == "interrupted"
    assert len(rig.episodes) == 1


def test_a_crashed_policy_is_a_failure(tmp_path):
    with Rig(tmp_path) as rig:
        rig.inject("policy_crash")
        rig.start()
        view = rig.wait(Step.SCORE)
        assert (view.ending, view.outcomes) == ("policy_error", ("failure",))


def test_a_stop_shorter_than_a_poll_still_needs_confirming(tmp_path):
    with Rig(tmp_path) as rig:
        rig.ready()
        rig.inject("short_stop")
        rig.press(Action.START)
        assert rig.wait(Step.CONFIRM).status["safety"]["protective_stop"] == 1
    assert rig.episodes == []


def test_a_black_camera_blocks_the_start(tmp_path):
    with Rig(tmp_path, cameras=1) as rig:
        rig.ready()
        rig.sim.cameras[0].fault = "black"
        assert "front" in rig.wait(Step.FAULT).blockers[0]
        assert "dropped" in rig.send(Press(Action.START))
        rig.sim.cameras[0].fault = None
        rig.wait(Step.START)
    assert rig.episodes == []


def test_a_camera_that_dies_in_an_episode_is_shown_and_logged(tmp_path):
    with Rig(tmp_path, cameras=2, pace=ENDLESS) as rig:
        ticket = rig.start()
        rig.sim.cameras[0].fault = "gone"
        until(lambda: "front" in (rig.view.alert or ""))
        rig.press(Action.ABORT)
        rig.score("failure")
    clips = {clip.camera: clip for clip in rig.state.attempts[ticket].footage.clips}
    assert (clips["front"].complete, clips["side"].complete) == (False, True)
    assert all(playable_seconds(rig.folder.clips / clip.file) for clip in clips.values())
    assert any("front" in getattr(each, "message", "") for each in rig.state.remarks)


def test_a_moved_camera_is_flagged(tmp_path):
    with Rig(tmp_path, cameras=1, pace=ENDLESS) as rig:
        rig.wait(Step.RESET)
        until((rig.folder.clips / "reference.front.jpg").exists)
        rig.sim.cameras[0].fault = "moved"
        assert rig.wait(Step.CONFIRM).alert == "The camera front has moved or been swapped."
        rig.confirm()
        rig.ready()
    assert [each.type for each in rig.state.remarks].count("camera_moved") == 1


@pytest.fixture
def full_disk(monkeypatch):
    """While it holds an item, nothing can be made durable."""
    full, fsync = [], os.fsync

    def failing(descriptor):
        if full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", failing)
    return full


def test_nothing_moves_unrecorded(tmp_path, full_disk):
    with Rig(tmp_path) as rig:
        rig.ready()
        full_disk.append(True)
        rig.press(Action.START)
        assert "No space left" in rig.wait(Step.FAULT).blockers[0]
        full_disk.clear()
        rig.confirm()
        assert rig.episodes == []
        rig.trial()
    assert verify_session(rig.folder).ok


def test_a_score_that_was_not_saved_is_asked_for_again(tmp_path, full_disk):
    with Rig(tmp_path) as rig:
        ticket = rig.start()
        rig.wait(Step.SCORE)
        full_disk.append(True)
        assert rig.send(ScoreTrial(ticket, Score(outcome="success"))).startswith("Not saved")
        assert rig.view.status["trials_done"] == 0
        full_disk.clear()
        until(lambda: not rig.view.blockers)
        assert rig.score("success") == ticket


def test_an_internal_error_stops_the_robot_and_keeps_its_text_sealed(tmp_path, monkeypatch):
    with pytest.raises(CheckError) as raised, Rig(tmp_path, pace=ENDLESS) as rig:
        rig.start()
        monkeypatch.setattr(rig.console_run.recorder, "health", lambda: {}["candidate"])
        until(lambda: rig.runner.finished)
    assert rig.robot.moving is None
    assert "candidate" not in str(raised.value)
    assert "candidate" in (rig.folder.sealed / "crash.log").read_text()


def test_a_camera_far_below_its_frame_rate_fails_the_check_before_the_first_trial(tmp_path):
    with MjpegCamera(fps=10) as camera:
        declared = {"name": "top", "source": camera.url, "fps": 30}
        with Rig(tmp_path, cell={"cameras": [declared]}) as rig:
            assert "frames a second. Add light" in rig.wait(Step.FAULT).blockers[0]
