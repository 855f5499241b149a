import errno
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from cellconsole.spec.camera import Camera
from cellconsole.util.system import POSIX
from cellconsole.video import seal
from cellconsole.video.encode import encode
from cellconsole.video.interfaces import Frame
from cellconsole.video.picture import to_planes
from cellconsole.video.recorder import open_recorder
from cellconsole.video.remux import playable_seconds
from tests.support import until
from tests.video.mjpeg import scene

pytestmark = pytest.mark.slow

CHILD = """
import sys
from pathlib import Path
from cellconsole.video.recorder import open_recorder
from cellconsole.spec.camera import Camera
from tests.support import until

url, folder, limit = sys.argv[1:]
raw = []
recorder = open_recorder([Camera(name="top", source=url, pre_roll=0, fixed=False)], Path(folder), raw.append)
recorder.open()
until(lambda: recorder.jpeg("top"))
if limit:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
recorder.begin("T1")
until(lambda: any("T1.top.mp4" in line and "jpg" not in line for line in raw))
print([clip.complete for clip in recorder.finish()])
recorder.close()
"""


def child(camera, folder, limit=""):
    command = [sys.executable, "-c", CHILD, camera.url, str(folder), str(limit)]
    return subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def recover(folder):
    return open_recorder([Camera(name="top", source="unopened")], folder, lambda _: None).recover("T1")


def test_a_killed_recording_plays_and_is_recovered_repeatably(camera, tmp_path):
    path = tmp_path / "T1.top.mp4"
    with child(camera, tmp_path) as process:
        try:
            until(lambda: path.exists() and path.read_bytes().count(b"moof") >= 3)
        finally:
            process.kill()
    assert playable_seconds(path)
    [clip] = recover(tmp_path)
    assert not clip.complete and clip.still and b"moof" not in path.read_bytes()
    assert playable_seconds(path) == pytest.approx(clip.seconds)
    assert recover(tmp_path) == [clip]


@pytest.mark.skipif(not POSIX, reason="needs RLIMIT_FSIZE")
@pytest.mark.parametrize(("limit", "outcome"), [(0, "[]\n"), (20_000, "[False]\n")])
def test_a_full_disk_is_quiet_and_keeps_what_fitted(camera, tmp_path, limit, outcome):
    with child(camera, tmp_path, limit) as process:
        assert process.communicate()[0] == outcome
    assert not list(tmp_path.glob("*.part"))
    assert [bool(playable_seconds(clip.path)) for clip in recover(tmp_path)] == [True] * bool(limit)


@pytest.mark.parametrize("room", [True, False], ids=["room for a copy", "no room"])
def test_a_clip_cut_anywhere_is_recovered_playable_or_not_at_all(tmp_path, capfd, monkeypatch, room):
    if not room:
        monkeypatch.setattr(seal, "remux", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    path = tmp_path / "T1.top.mp4"
    first, *rest = (Frame(index / 10, to_planes(scene(index, 32, 32))) for index in range(12))
    encode(path, first, rest, pre_roll=0.001)
    whole, lengths = path.read_bytes(), []
    for size in [*range(0, len(whole), 97), len(whole)]:
        path.write_bytes(whole[:size])
        clips = recover(tmp_path)
        lengths.append(clips[0].seconds if clips else 0)
        for clip in clips:
            assert playable_seconds(path) == pytest.approx(clip.seconds) and clip.pre_roll == 0.001
    assert lengths == sorted(lengths) and (lengths[0], lengths[-1]) == (0, 1.101)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("content", [None, b"", bytes(4096), b"junk" * 999, b"\0\0\0\x08moof"], ids=range(5))
def test_nothing_is_recovered_from_rubbish(tmp_path, content):
    if content is not None:
        (tmp_path / "T1.top.mp4").write_bytes(content)
    assert recover(tmp_path) == []
