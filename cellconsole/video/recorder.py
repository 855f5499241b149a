"""All the cameras of a cell. Importing this module loads neither OpenCV nor PyAV."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from cellconsole.spec.camera import Camera
from cellconsole.video.clip_writer import ClipWriter, clip_path
from cellconsole.video.feed import Feed, Sight
from cellconsole.video.interfaces import CameraHealth, Clip, Recorder
from cellconsole.video.watch import Watch

FINISH_PATIENCE = 60.0
# Longer than a stalled camera can hold its thread: one still inside OpenCV can crash Python's exit.
CLOSE_PATIENCE = 12.0


def _join(threads: Iterable[Thread], patience: float) -> None:
    deadline = time.monotonic() + patience
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0.0, deadline - time.monotonic()))


class CameraRecorder:
    def __init__(self, cameras: Sequence[Camera], clips: Path, raw_log: Callable[[str], None]) -> None:
        self._clips, self._raw_log = clips, raw_log
        self._feeds = {camera.name: Feed(camera, self._log) for camera in cameras}
        self._watches = {
            name: Watch(feed, clips, self._log) for name, feed in self._feeds.items() if feed.camera.fixed
        }
        self._workers: list[Feed | Watch] = [*self._feeds.values(), *self._watches.values()]
        self._writers: list[ClipWriter] = []
        self._overlay: tuple[Path | None, Any] = None, None

    def _log(self, text: str) -> None:
        # The log is on the same disk as the clips, so it fails just when there is most to say.
        with suppress(OSError, ValueError):
            self._raw_log(text)

    def open(self) -> None:
        for worker in self._workers:
            if worker.thread.ident is None:
                worker.thread.start()

    def health(self) -> list[CameraHealth]:
        return [
            CameraHealth(
                name, feed.fps(), feed.problem(), name in self._watches and self._watches[name].moved
            )
            for name, feed in self._feeds.items()
        ]

    def begin(self, ticket: str) -> None:
        writers = []
        for name, feed in self._feeds.items():
            feed.detach()
            writers.append(ClipWriter(feed.camera, clip_path(self._clips, ticket, name), self._log))
            feed.attach(writers[-1])
        for writer in writers:
            writer.thread.start()
        self._writers = writers

    def finish(self) -> list[Clip]:
        writers, self._writers = self._writers, []
        for feed in self._feeds.values():
            feed.detach()
        _join((writer.thread for writer in writers), FINISH_PATIENCE)
        return [writer.clip for writer in writers if writer.clip]

    def recover(self, ticket: str) -> list[Clip]:
        clips = (self._recover(name, clip_path(self._clips, ticket, name)) for name in self._feeds)
        return [clip for clip in clips if clip]

    def _recover(self, camera: str, path: Path) -> Clip | None:
        from cellconsole.video.seal import seal

        return seal(camera, path, False, lambda text: self._log(f"clip {path.name}: {text}"))

    def accept_view(self) -> None:
        for watch in self._watches.values():
            watch.accept()

    def preview(self, width: int, height: int, overlay: Path | None) -> Any:
        sight = next(map(self._looked_at, self._feeds), None)
        if sight is None or width < 1 or height < 1:
            return None
        from cellconsole.video.picture import preview, read_jpeg

        path, still = self._overlay
        if path != overlay or still is None:
            still = read_jpeg(overlay) if overlay else None
            self._overlay = overlay, still
        return preview(sight.picture, width, height, still)

    def jpeg(self, camera: str) -> bytes | None:
        sight = self._looked_at(camera) if camera in self._feeds else None
        if sight is None:
            return None
        from cellconsole.video.picture import to_jpeg

        return to_jpeg(sight.picture)

    def _looked_at(self, camera: str) -> Sight | None:
        self._feeds[camera].watched_at = time.monotonic()
        return self._feeds[camera].sight

    def close(self) -> None:
        self.finish()
        # The watches end first, because their last look needs a live feed.
        for workers in (self._watches.values(), self._feeds.values()):
            for worker in workers:
                worker.stop()
            _join((worker.thread for worker in workers), CLOSE_PATIENCE)


def open_recorder(cameras: Sequence[Camera], clips: Path, raw_log: Callable[[str], None]) -> Recorder:
    """Touches no camera and no file before `open`. `raw_log` is called from the recorder's threads."""
    return CameraRecorder(cameras, clips, raw_log)
