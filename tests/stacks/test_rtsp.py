"""Copying H.264 from MediaMTX into clips."""

import shutil
import time

import av
import cv2
import pytest

from cellconsole.spec.camera import Camera
from cellconsole.video.feed import FROZEN
from cellconsole.video.recorder import open_recorder
from cellconsole.video.remux import playable_seconds
from cellconsole.video.seal import seal
from tests.stacks.rtsp import Mediamtx, encoded
from tests.support import until

pytestmark = pytest.mark.stacks
SIZE = 320, 180


@pytest.fixture
def filming(tmp_path):
    with Mediamtx(tmp_path) as server:
        groups = [list(encoded(SIZE, 30, qp=qp)) for qp in ("20", "26")]
        camera = server.camera("front", SIZE, groups)
        recorder = open_recorder([Camera(name="front", source=camera.url, pre_roll=0.5)], tmp_path, print)
        server.callback(recorder.close)
        recorder.open()
        until(lambda: not recorder.health()[0].problem)
        frames(camera, 45)
        yield server, camera, recorder


def frames(camera, more):
    goal = camera.sent + more
    until(lambda: camera.sent >= goal)


def bar(picture):
    return int(picture.mean(axis=(0, 2)).argmax()) // 8


def test_the_cameras_own_packets_are_in_the_clip_with_their_timing(filming):
    _, camera, recorder = filming
    began = time.monotonic()
    recorder.begin("T")
    frames(camera, 60)
    took, (clip,) = time.monotonic() - began, recorder.finish()
    with av.open(str(clip.path)) as container:
        decoded = [(each.time, bar(each.to_ndarray(format="bgr24"))) for each in container.decode(video=0)]
    assert [number for _, number in decoded] == [each % 30 for each in range(len(decoded))]
    assert (
        clip.complete
        and clip.pre_roll >= 0.5
        and clip.seconds - clip.pre_roll == pytest.approx(took, abs=0.5)
    )
    # The pre-roll is timed by when frames arrive, and the clip by the camera's own clock.
    near_the_start = [number for at, number in decoded if abs(at - clip.pre_roll) <= 0.25]
    assert bar(cv2.imread(str(clip.still))) in near_the_start
    assert camera.groups[0][7][0][-40:] in clip.path.read_bytes()


def test_what_a_crash_leaves_plays(filming, tmp_path):
    _, camera, recorder = filming
    recorder.begin("T")
    frames(camera, 60)
    left = shutil.copy(tmp_path / "T.front.mp4", tmp_path / "left.mp4")
    left.write_bytes(left.read_bytes()[:-100])
    clip = seal("front", left, False, print)
    assert playable_seconds(left) > 1 and clip.pre_roll >= 0.5


@pytest.mark.parametrize("fault", ["stall", "restart"])
def test_a_gap_spoils_the_clip_which_still_plays_and_the_camera_comes_back(filming, fault):
    server, camera, recorder = filming
    recorder.begin("T")
    frames(camera, 10)
    camera.stalled = fault == "stall"
    if fault == "restart":
        server.process.kill()
    until(lambda: recorder.health()[0].problem and not recorder.jpeg("front"))
    camera.stalled = False
    if fault == "restart":
        server.start()
    until(lambda: not recorder.health()[0].problem)
    frames(camera, 10)
    (clip,) = recorder.finish()
    assert not clip.complete and playable_seconds(clip.path)


@pytest.mark.parametrize("shown_by", ["parameters", "timestamps"])
def test_b_frames_that_begin_in_mid_stream_end_the_clip_and_the_next_is_encoded_again(filming, shown_by):
    _, camera, recorder = filming
    recorder.begin("T")
    frames(camera, 10)
    if shown_by == "parameters":
        camera.groups = [list(encoded(SIZE, 30, bf="2", b_strategy="0"))]
    camera.reorders = shown_by == "timestamps"
    frames(camera, 150)
    (spoiled,) = recorder.finish()
    with av.open(str(spoiled.path)) as container:
        times = [frame.time for frame in container.decode(video=0)]
    assert not spoiled.complete and times and times == sorted(times)
    until(lambda: not recorder.health()[0].problem)
    recorder.begin("U")
    frames(camera, 30)
    (whole,) = recorder.finish()
    assert whole.complete and playable_seconds(whole.path)


def test_a_frozen_picture_is_noticed_from_its_keyframes(filming):
    _, camera, recorder = filming
    camera.groups = [list(encoded(SIZE, 30, moving=False))]
    assert until(lambda: recorder.health()[0].problem).message == FROZEN[0]


def test_a_preview_sees_every_frame(filming):
    seen = set()
    until(lambda: seen.add(bar(filming[2].preview(*SIZE, None))) or len(seen) > 10)
    assert len(seen) > 10
