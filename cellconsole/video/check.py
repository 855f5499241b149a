"""Proving that a camera can be recorded, before any trial depends on it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cellconsole.spec.camera import Camera
from cellconsole.util.errors import Problem
from cellconsole.video.clip_writer import ClipWriter
from cellconsole.video.feed import FROZEN, Feed
from cellconsole.video.recorder import CLOSE_PATIENCE, FINISH_PATIENCE

FIRST_FRAME_PATIENCE = 30.0

_NO_ENCODER = (
    "This build of PyAV has no H.264 encoder (libx264), so nothing can be recorded.",
    "Install its own wheel: pip install --force-reinstall --only-binary av av",
)
_UNRECORDED = (
    "A test clip could not be recorded whole.",
    "Check the camera's connection and the free disk space, or choose a smaller picture.",
)


@dataclass(frozen=True)
class CameraCheck:
    problem: Problem | None
    fps: float = 0.0
    width: int = 0
    height: int = 0
    bytes_per_second: float = 0.0


def unrecorded(camera: str) -> Problem:
    """Why a test clip failed."""
    from cellconsole.video.encode import has_encoder

    return Problem(camera, *(_UNRECORDED if has_encoder() else _NO_ENCODER))


def check_camera(camera: Camera, raw_log: Callable[[str], None], seconds: float = 1.5) -> CameraCheck:
    feed = Feed(camera.model_copy(update={"pre_roll": 0.0}), raw_log)
    feed.thread.start()
    try:
        deadline = time.monotonic() + FIRST_FRAME_PATIENCE
        while not (feed.sight or feed.failed.wait(0.01)) and time.monotonic() < deadline:
            pass
        with TemporaryDirectory(prefix="cellconsole-") as folder:
            return _record(feed, Path(folder) / "check.mp4", raw_log, seconds)
    finally:
        feed.stop()
        feed.thread.join(CLOSE_PATIENCE)


def _record(feed: Feed, path: Path, raw_log: Callable[[str], None], seconds: float) -> CameraCheck:
    from cellconsole.video.remux import playable_seconds

    first = feed.sight
    if first is None:
        return CameraCheck(Problem(feed.camera.name, *feed.cause))
    writer = ClipWriter(feed.camera, path, raw_log)
    feed.attach(writer)
    writer.thread.start()
    try:
        time.sleep(seconds)
    finally:
        feed.detach()
        problem, last = feed.problem(), feed.sight
        writer.thread.join(FINISH_PATIENCE)
    height, width = first.picture.shape[:2]
    length = playable_seconds(path) if writer.clip and writer.clip.complete else None
    # The test is shorter than the wait after which a running session calls a picture frozen.
    if problem is None and last and last.changed_at == first.changed_at and seconds >= 1:
        problem = Problem(feed.camera.name, *FROZEN)
    if not length:
        return CameraCheck(problem or unrecorded(feed.camera.name), 0.0, width, height)
    return CameraCheck(problem, (writer.frames - 1) / length, width, height, path.stat().st_size / length)
