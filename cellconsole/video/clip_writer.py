"""One camera's clip in the making, and the thread that writes it."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

from cellconsole.spec.camera import Camera
from cellconsole.video.interfaces import Clip, Frame

STALE_AFTER = 2.0
BACKLOG_BYTES = 256 * 2**20
TOLERATED_DROPS = 0.01
_HEAD_START = 0.25  # For the start command: encoding the pre-roll takes every core that there is.


def clip_path(clips: Path, ticket: str, camera: str) -> Path:
    return clips / f"{ticket}.{camera}.mp4"


class ClipWriter:
    """`prime`, `add`, `spoil` and `end` are called under the feed's lock, and never wait."""

    def __init__(self, camera: Camera, path: Path, raw_log: Callable[[str], None]) -> None:
        self.began = time.monotonic()
        self.frames = 0
        self.dropped = 0
        self.clip: Clip | None = None
        self.thread = Thread(target=self._run, name=f"encoder {camera.name}", daemon=True)
        self._camera, self._path, self._raw_log = camera, path, raw_log
        self._queue: SimpleQueue[Frame | None] = SimpleQueue()
        self._ended = Event()
        self._primed = 0
        self._before: list[Frame] = []
        self._first_picture: Any = None
        self._latest: Frame | None = None
        self._whole = True

    def prime(self, recent: Sequence[Frame], picture: Any) -> None:
        self._first_picture = picture
        # The frame that was showing when the pre-roll starts counts from that moment.
        start = self.began - self._camera.pre_roll
        earlier = [Frame(start, frame.planes) for frame in recent if frame.at <= start]
        # Encoded frames can begin only at a keyframe, so their pre-roll is longer.
        self._before = list(recent) if recent and recent[0].encoded else []
        for frame in self._before or earlier[-1:] + [frame for frame in recent if frame.at > start]:
            self._put(frame)
        self._primed = self.frames

    def add(self, frame: Frame, picture: Any) -> None:
        if self._latest is None and not frame.stands_alone:
            return
        if self._latest and self._latest.encoded != frame.encoded:
            self.spoil()  # The stream can no longer be copied, or now can. This clip cannot change its kind.
            return
        if self._latest is None:
            self._first_picture = picture
        if self._latest is None or frame.at - max(self._latest.at, self.began) > STALE_AFTER:
            self.spoil()
        if (self._queue.qsize() - self._primed) * frame.planes.nbytes > BACKLOG_BYTES:
            self.dropped += 1
            self._whole &= not frame.encoded
        else:
            self._put(frame)

    def spoil(self) -> None:
        self._whole = False

    def end(self, alive: bool) -> None:
        if alive and self._latest and not self._latest.encoded:
            # Showing the last frame again makes the clip last until now, however slow the camera.
            self._queue.put(Frame(time.monotonic(), self._latest.planes))
        if not alive or self.dropped > TOLERATED_DROPS * self.frames:
            self.spoil()
        self._queue.put(None)
        self._ended.set()

    def _put(self, frame: Frame) -> None:
        self.frames += 1
        self._latest = frame
        self._queue.put(frame)

    def _log(self, text: str) -> None:
        self._raw_log(f"clip {self._path.name}: {text}")

    def _run(self) -> None:
        self._ended.wait(_HEAD_START)
        frames = iter(self._queue.get, None)
        first = next(frames, None)
        if first is None:
            return
        if self._path.exists():
            self._log("it exists already, and is not written over")
            for _ in frames:
                pass
            return
        # Imported on this thread, so that the console does not wait for PyAV to load.
        from cellconsole.video.seal import seal

        written = self._write(first, frames)
        for _ in frames:
            self.dropped += 1
        if self.dropped:
            self._log(f"{self.dropped} frames dropped")
        self.clip = seal(self._camera.name, self._path, written and self._whole, self._log)

    def _write(self, first: Frame, rest: Iterator[Frame]) -> bool:
        from cellconsole.video.encode import encode, write_still
        from cellconsole.video.packets import last_picture

        if (picture := last_picture(frame.planes for frame in self._before)) is not None:
            self._first_picture = picture  # The feed's own may be as old as the last keyframe.

        try:
            self._path.parent.mkdir(exist_ok=True)  # Never the session's own folder, if that has moved.
            write_still(self._path.with_suffix(".jpg"), self._first_picture)
        except OSError as error:
            self._log(repr(error))
        try:
            encode(self._path, first, rest, pre_roll=max(0.0, self.began - first.at))
        except Exception as error:
            self._log(repr(error))
            return False
        return True
