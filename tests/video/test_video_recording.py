import gc
import hashlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from cellconsole.video import clip_writer as take
from cellconsole.video.encode import encode
from cellconsole.video.libraries import av
from cellconsole.video.picture import from_jpeg, read_jpeg, to_jpeg, to_planes
from cellconsole.video.remux import playable_seconds, remux_salted
from cellconsole.video.seal import seal
from tests.browser import chromium
from tests.support import until
from tests.video.mjpeg import MjpegCamera, scene

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def record(recorder, ticket="T1", seconds=0.05):
    recorder.begin(ticket)
    time.sleep(seconds)
    return recorder.finish()


def made(path, times, picture=None):
    planes = to_planes(scene() if picture is None else picture)
    first, *rest = (take.Frame(at, planes) for at in times)
    encode(path, first, rest, pre_roll=0.25)
    return seal("top", path, True, pytest.fail)


def frames(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def test_each_camera_gives_a_hashed_clip_and_a_still(camera, start, tmp_path):
    with MjpegCamera(scene(1, 161, 121)) as odd:
        clips = record(start(camera.declared(), odd.declared("side view")))
    assert [clip.path for clip in clips] == [tmp_path / "T1.top.mp4", tmp_path / "T1.side view.mp4"]
    for clip in clips:
        content = clip.path.read_bytes()
        assert clip.complete
        assert clip.sha256 == hashlib.sha256(content).hexdigest()
        assert clip.still_sha256 == hashlib.sha256(clip.still.read_bytes()).hexdigest()
        assert content.index(b"moov") < content.index(b"mdat") and b"moof" not in content
        assert playable_seconds(clip.path) == pytest.approx(clip.seconds)
        with av.open(str(clip.path)) as container:
            assert "creation_time" not in {**container.metadata, **container.streams.video[0].metadata}
    frame = frames(clips[1].path)[0]
    assert (frame.width, frame.height, frame.format.name) == (162, 122, "yuv420p")
    assert read_jpeg(clips[1].still).shape == (121, 161, 3)


def test_irregular_frames_keep_their_times(tmp_path):
    clip = made(tmp_path / "a.mp4", [100, 100.03, 100.03, 100.9, 102.5, 102.53])
    assert [round(frame.time, 3) for frame in frames(clip.path)] == [0, 0.03, 0.031, 0.9, 2.5, 2.53]
    assert (clip.seconds, clip.pre_roll) == (2.531, 0.25)


def test_the_clip_opens_with_the_pre_roll_and_the_still_is_from_begin(camera, start):
    camera.show(np.full((120, 160, 3), 60))
    recorder = start(camera.declared(pre_roll=10))
    camera.show(np.full((120, 160, 3), 200))
    until(lambda: from_jpeg(recorder.jpeg("top")).mean() > 150)
    [clip] = record(recorder)
    assert 0 < clip.pre_roll < clip.seconds
    assert frames(clip.path)[0].to_ndarray(format="bgr24").mean() < 100 < read_jpeg(clip.still).mean()


def test_an_instant_clip_without_pre_roll_has_a_frame(camera, start):
    [clip] = record(start(camera.declared(pre_roll=0)), seconds=0)
    assert clip.pre_roll == 0 and frames(clip.path)


def test_a_camera_that_dies_leaves_an_incomplete_clip_and_then_none(camera, start, tmp_path):
    recorder = start(camera.declared())
    recorder.begin("T1")
    camera.plugged = False
    until(lambda: recorder.jpeg("top") is None)
    [clip] = recorder.finish()
    assert not clip.complete and playable_seconds(clip.path)
    assert record(recorder, "T2") == [] and not list(tmp_path.glob("T2*"))


def test_a_camera_that_returns_at_another_size_continues_its_incomplete_clip(camera, start):
    recorder = start(camera.declared())
    recorder.begin("T1")
    camera.plugged = False
    until(lambda: recorder.jpeg("top") is None)
    camera.show(np.full((240, 320, 3), 230))
    camera.plugged = True
    until(lambda: recorder.jpeg("top"))
    [clip] = recorder.finish()
    last = frames(clip.path)[-1].to_ndarray(format="bgr24")
    assert not clip.complete and last.shape == (120, 160, 3) and last.mean() > 200


def test_an_encoder_that_falls_behind_drops_frames_and_says_so(camera, tmp_path, raw, monkeypatch):
    monkeypatch.setattr(take, "BACKLOG_BYTES", 100_000)
    late, picture = take.ClipWriter(camera.declared(), tmp_path / "a.mp4", raw.append), scene()
    late.prime([take.Frame(late.began, to_planes(picture))], picture)
    for index in range(10):
        late.add(take.Frame(late.began + index / 30, to_planes(picture)), picture)
    late.end(alive=True)
    late.thread.start()
    late.thread.join()
    assert not late.clip.complete and raw == ["clip a.mp4: 6 frames dropped"]


def test_no_cameras(start):
    recorder = start()
    recorder.accept_view()
    assert recorder.health() == record(recorder) == recorder.recover("T1") == []
    assert recorder.preview(80, 40, None) is None and recorder.jpeg("top") is None


def test_constructing_loads_no_video_library():
    code = (
        "import sys, cellconsole.video.check, cellconsole.video.recorder as r;"
        "r.open_recorder([r.Camera(name='a', source='unopened')], r.Path(), print).health();"
        "print({'av', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_clips_leave_no_threads_or_open_files(camera, start, tmp_path):
    recorder = start(camera.declared(pre_roll=0, fixed=False))
    assert all(record(recorder, f"T{index}", 0) for index in range(40))
    gc.collect()
    assert not [each for each in threading.enumerate() if each.name.startswith("encoder")]
    held = [os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()]
    assert not [each for each in held if each.startswith(str(tmp_path))]
    assert not [each for each in gc.get_objects() if type(each) is take.ClipWriter and each.clip]


def test_preview_fits_is_rgb_and_blends(camera, start, tmp_path):
    camera.show(np.full((120, 160, 3), (200, 100, 40)))
    recorder = start(camera.declared())
    (tmp_path / "white.jpg").write_bytes(to_jpeg(np.full((50, 50, 3), 255, np.uint8)))
    assert recorder.preview(80, 30, None).shape == (30, 40, 3)
    assert recorder.preview(0, 0, None) is None
    for overlay, colour in (("white.jpg", (147, 177, 227)), ("absent.jpg", (40, 100, 200))):
        assert recorder.preview(80, 80, tmp_path / overlay).mean(axis=(0, 1)) == pytest.approx(colour, abs=6)


def test_salting_changes_the_hash_and_not_the_video(tmp_path):
    clip = made(tmp_path / "a.mp4", [0, 0.1, 0.2])
    copies = [tmp_path / "b.mp4", tmp_path / "c.mp4"]
    for copy, salt in zip(copies, ("one", "two"), strict=True):
        remux_salted(clip.path, copy, salt)
        assert b"pre_roll" not in copy.read_bytes()
        for old, new in zip(frames(clip.path), frames(copy), strict=True):
            assert old.time == new.time and (old.to_ndarray() == new.to_ndarray()).all()
    assert len({path.read_bytes() for path in (clip.path, *copies)}) == 3


def test_a_damaged_clip_is_not_playable_and_cannot_be_salted(tmp_path):
    path = made(tmp_path / "a.mp4", [0, 1, 2]).path
    for content in (path.read_bytes()[:-50], b"", b"not a clip at all"):
        path.write_bytes(content)
        assert playable_seconds(path) is None
    with pytest.raises(OSError):
        remux_salted(path, tmp_path / "b.mp4", "salt")
    assert list(tmp_path.iterdir()) == [path] and playable_seconds(tmp_path / "b.mp4") is None


PLAY = """async () => {
    const video = document.querySelector("video");
    const next = name => new Promise((done, fail) => {
        video.addEventListener(name, done, {once: true});
        video.onerror = () => fail(video.error.message);
    });
    video.src = "a.mp4";
    await next("loadeddata");
    video.currentTime = 2.7;
    await next("seeked");
    const sought = video.currentTime;
    await Promise.all([next("ended"), video.play()]);
    return [video.videoWidth, video.duration, sought, video.getVideoPlaybackQuality().totalVideoFrames > 0];
}"""


def test_chromium_plays_and_seeks(tmp_path):
    clip = made(tmp_path / "a.mp4", [index / 30 for index in range(90)])
    (tmp_path / "page.html").write_text("<video muted></video>")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate(PLAY) == pytest.approx([160, clip.seconds, 2.7, True], abs=0.05)
