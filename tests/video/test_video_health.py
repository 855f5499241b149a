import numpy as np
import pytest

from cellconsole.spec.camera import Camera
from cellconsole.util.errors import Problem
from cellconsole.video import capture, feed, watch
from cellconsole.video.check import check_camera
from cellconsole.video.landmarks import Landmarks
from cellconsole.video.libraries import cv2
from cellconsole.video.picture import from_jpeg, to_jpeg
from tests.support import until
from tests.video.mjpeg import noisy, scene, shifted

pytestmark = pytest.mark.slow

MISSING, FROZEN, BLACK = (Problem("top", *text) for text in (feed.MISSING, feed.FROZEN, feed.BLACK))


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(feed, "RETRY_AFTER", 0.02)
    monkeypatch.setattr(watch, "LOOK_EVERY", 0.02)


def becomes(recorder, problem):
    return until(lambda: recorder.health()[0].problem == problem)


def test_a_missing_camera_is_found_again_and_its_address_stays_in_the_raw_log(camera, start, raw, capfd):
    camera.plugged = False
    source = camera.url.replace("//", "//user:secret@")
    recorder = start(Camera(name="top", source=source), healthy=False)
    until(lambda: raw)
    assert (recorder.health()[0].problem, recorder.health()[0].fps) == (MISSING, 0)
    camera.plugged = True
    until(lambda: recorder.health()[0].fps)
    assert recorder.health()[0].problem is None
    assert len(raw) == 1 and source in raw[0]
    assert capfd.readouterr() == ("", "")


def test_a_stalled_stream_is_frozen_and_then_dropped(camera, start, monkeypatch, capfd):
    monkeypatch.setattr(feed, "STALE_AFTER", 0.1)
    monkeypatch.setattr(capture, "READ_TIMEOUT", 1.5)
    recorder = start(camera.declared())
    camera.stalled = True
    assert becomes(recorder, FROZEN) and becomes(recorder, MISSING)
    camera.stalled = False
    assert becomes(recorder, None) and capfd.readouterr() == ("", "")


def test_identical_frames_are_frozen_and_spoil_the_clip(camera, start, monkeypatch):
    monkeypatch.setattr(feed, "IDENTICAL_FOR", 0.2)
    recorder = start(camera.declared())
    recorder.begin("T1")
    camera.show(scene(), variants=1)
    becomes(recorder, FROZEN)
    camera.show(scene())
    becomes(recorder, None)
    assert [clip.complete for clip in recorder.finish()] == [False]


def test_a_black_picture_blocks_and_never_becomes_the_reference(camera, start, tmp_path):
    camera.show(np.full((120, 160, 3), 4))
    recorder = start(camera.declared(), healthy=False)
    becomes(recorder, BLACK)
    camera.show(scene())
    reference = tmp_path / "reference.top.jpg"
    until(reference.exists)
    assert from_jpeg(reference.read_bytes()).mean() > 100


def test_damaged_frames_print_nothing(camera, start, capfd):
    recorder = start(camera.declared())
    whole, sent = camera.frames[0], camera.sent
    damaged = [whole[:1500], whole[:900] + bytes(300) + whole[1200:], b"no picture"]
    camera.frames = camera.frames + damaged
    until(lambda: camera.sent > sent + 10)
    camera.show(scene())
    becomes(recorder, None)
    assert [from_jpeg(each) is None for each in (*damaged[1:], b"")] == [False, True, True]
    assert capfd.readouterr() == ("", "")


def test_a_move_is_noticed_after_recording_and_cleared_by_accepting(camera, start, tmp_path):
    recorder = start(camera.declared(), camera.declared("wrist", fixed=False))
    reference = tmp_path / "reference.top.jpg"
    until(reference.exists)
    before = reference.read_bytes()
    recorder.begin("T1")
    camera.show(shifted(scene(), 0.04))
    shown = camera.sent
    until(lambda: camera.sent > shown + 24)  # Both cameras have had 12 moved frames.
    assert not recorder.health()[0].moved
    recorder.finish()
    until(lambda: recorder.health()[0].moved)
    assert not recorder.health()[1].moved
    recorder.accept_view()
    assert not recorder.health()[0].moved
    recorder.close()
    assert reference.read_bytes() != before and not recorder.health()[0].moved
    assert not (tmp_path / "reference.wrist.jpg").exists()


def test_the_reference_of_an_earlier_sitting_counts(camera, start, tmp_path):
    (tmp_path / "reference.top.jpg").write_bytes(to_jpeg(scene(7)))
    recorder = start(camera.declared())
    assert until(lambda: recorder.health()[0].moved)


def with_arm(picture, reach):
    picture = picture.copy()
    cv2.line(picture, (320, 0), (reach, 220), (235, 235, 235), 70)
    cv2.circle(picture, (reach, 220), 45, (20, 20, 20), -1)
    cv2.rectangle(picture, (640 - reach, 280), (690 - reach, 330), (30, 30, 200), -1)
    return picture


def lit(picture, gain):
    return np.clip(picture * gain, 0, 255).astype(np.uint8)


CHANGES = {
    "arm and part": (False, lambda view: with_arm(view, 480)),
    "dimmer": (False, lambda view: lit(with_arm(view, 480), 0.4)),
    "brighter": (False, lambda view: lit(with_arm(view, 160), 1.5)),
    "side light": (False, lambda view: lit(with_arm(view, 160), np.linspace(0.4, 1.3, 640)[:, None])),
    "shadow": (False, lambda view: lit(with_arm(view, 160), np.repeat([0.5, 1], 320)[:, None])),
    "vibration": (False, lambda view: shifted(with_arm(view, 160), 0.005, 0.005)),
    "panned": (True, lambda view: shifted(with_arm(view, 480), 0.025)),
    "tilted": (True, lambda view: shifted(with_arm(view, 160), 0, -0.025)),
    "swung": (True, lambda view: shifted(with_arm(view, 160), 0.3)),
    "other camera": (True, lambda _: scene(99, 640, 360)),
    "other shape": (True, lambda view: view[:, :480]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_a_moved_camera_is_a_moved_view(change):
    moved, alter = CHANGES[change]
    for seed in range(3):
        view = scene(seed, 640, 360)
        assert Landmarks(noisy(with_arm(view, 160))).moved(noisy(alter(view), 1)) == moved


def test_an_arm_over_a_blank_table_is_not_a_move():
    table = np.full((360, 640, 3), 120, np.uint8)
    landmarks = Landmarks(noisy(with_arm(table, 160)))
    assert not any(landmarks.moved(noisy(with_arm(table, reach), 1)) for reach in (180, 220, 320, 480))


def test_check_measures_a_working_camera(camera, raw):
    check = check_camera(camera.declared(), raw.append, seconds=0.3)
    assert (check.problem, check.width, check.height, raw) == (None, 160, 120, [])
    assert check.fps > 0 and check.bytes_per_second > 0


def test_check_names_the_problem(camera, raw, tmp_path, capfd):
    camera.show(np.zeros((120, 160, 3)))
    assert check_camera(camera.declared(), raw.append, seconds=0.05).problem == BLACK
    camera.show(scene(), variants=1)
    assert check_camera(camera.declared(), raw.append, seconds=1).problem == FROZEN
    (tmp_path / "photo.jpg").write_bytes(camera.frames[0])
    for source in (tmp_path / "absent", tmp_path / "photo.jpg", (tmp_path / "photo.jpg").as_uri()):
        assert check_camera(Camera(name="top", source=str(source)), raw.append).problem == MISSING
    assert capfd.readouterr() == ("", "")
