"""A camera's reading thread, its recent frames and its health."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from threading import Event, Lock, Thread
from typing import Any

from cellconsole.spec.camera import Camera
from cellconsole.util.errors import Problem
from cellconsole.video.clip_writer import STALE_AFTER, ClipWriter
from cellconsole.video.interfaces import CameraError, Frame

IDENTICAL_FOR = 3.0
RETRY_AFTER = 0.5
PRE_ROLL_BYTES = 512 * 2**20

MISSING = "The camera gives no picture.", "Check its cable and power, and that no other program uses it."
FROZEN = "The picture is frozen.", "Check the camera's cable, or switch it off and on."
BLACK = "The picture is black.", "Uncover the lens, or turn on the lights."
_NO_KEYFRAMES = "It sends too few keyframes.", "Set its keyframe interval to one or two seconds."
_MOST_PACKETS = 5000


@dataclass(frozen=True)
class Sight:
    """The latest frame. It is replaced whole, so that other threads can read it without a lock."""

    picture: Any
    at: float
    changed_at: float
    black: bool
    fps: float

    def frozen(self, now: float) -> bool:
        return now - self.at > STALE_AFTER or self.at - self.changed_at > IDENTICAL_FOR


class Feed:
    def __init__(self, camera: Camera, raw_log: Callable[[str], None]) -> None:
        self.camera = camera
        self.sight: Sight | None = None
        self.thread = Thread(target=self._keep_reading, name=f"camera {camera.name}", daemon=True)
        self.failed = Event()  # Set once any connection has failed.
        self.cause = MISSING  # Why there is no picture.
        self.watched_at = 0.0  # When someone last asked for a live picture.
        self._raw_log = raw_log
        self._stopping = Event()
        self._lock = Lock()
        self._recent: deque[Frame] = deque()
        self._arrivals: deque[float] = deque(maxlen=60)
        self._writer: ClipWriter | None = None

    def problem(self) -> Problem | None:
        sight, now = self.sight, time.monotonic()
        if sight is None:
            return Problem(self.camera.name, *self.cause)
        # A black picture is often identical too, and then the lens is the better advice.
        if sight.black and now - sight.at <= STALE_AFTER:
            return Problem(self.camera.name, *BLACK)
        return Problem(self.camera.name, *FROZEN) if sight.frozen(now) else None

    def fps(self) -> float:
        sight = self.sight
        return sight.fps if sight and time.monotonic() - sight.at <= STALE_AFTER else 0.0

    @property
    def recording(self) -> bool:
        return self._writer is not None

    def attach(self, writer: ClipWriter) -> None:
        with self._lock:
            if self.sight and writer.began - self.sight.at <= STALE_AFTER:
                writer.prime(self._recent, self.sight.picture)
            self._writer = writer

    def detach(self) -> None:
        with self._lock:
            writer, self._writer = self._writer, None
            if writer:
                writer.end(alive=self.sight is not None and not self.sight.frozen(time.monotonic()))

    def stop(self) -> None:
        self._stopping.set()

    def _keep_reading(self) -> None:
        reported = None
        while not self._stopping.is_set():
            try:
                self._read()
            except Exception as error:
                self.cause = error.args if isinstance(error, CameraError) else MISSING
                # A camera that stays unplugged is logged once, not at every retry.
                if self.sight or repr(error) != reported:
                    reported = repr(error)
                    self._raw_log(f"camera {self.camera.name} ({self.camera.source}): {reported}")
            with self._lock:
                self.sight = None
                self._recent.clear()
                self._arrivals.clear()
                if self._writer:
                    self._writer.spoil()
            self.failed.set()
            self._stopping.wait(RETRY_AFTER)

    def _read(self) -> None:
        # Imported on this thread, so that the console does not wait for OpenCV to load.
        from cellconsole.video.capture import frames
        from cellconsole.video.picture import is_black

        with closing(frames(self.camera, lambda: time.monotonic() - self.watched_at < STALE_AFTER)) as source:
            for content, picture in source:
                if self._stopping.is_set():
                    return
                self._receive(
                    Frame(time.monotonic(), content), picture, picture is not None and is_black(picture)
                )

    def _receive(self, frame: Frame, picture: Any, black: bool) -> None:
        before, recent, arrivals = self.sight, self._recent, self._arrivals
        if before and picture is None:  # It was not decoded, so what the last picture showed still holds.
            picture, black, still = before.picture, before.black, before.changed_at < before.at
        else:
            still = before is not None and _identical(before.picture, picture)
        changed_at = before.changed_at if before and still else frame.at
        arrivals.append(frame.at)
        span = frame.at - arrivals[0]
        sight = Sight(picture, frame.at, changed_at, black, (len(arrivals) - 1) / span if span else 0.0)
        with self._lock:
            self.sight, self.cause = sight, MISSING
            if recent and recent[-1].encoded != frame.encoded:
                recent.clear()  # A clip holds the camera's packets or pixels, and never both.
            recent.append(frame)
            oldest = frame.at - self.camera.pre_roll
            while (second := next((e for e in islice(recent, 1, None) if e.stands_alone), None)) and (
                second.at <= oldest or len(recent) * frame.planes.nbytes > PRE_ROLL_BYTES
            ):
                while recent[0] is not second:
                    recent.popleft()
            if len(recent) > _MOST_PACKETS:
                raise CameraError(*_NO_KEYFRAMES)
            if self._writer:
                self._writer.add(frame, picture)
                if sight.frozen(frame.at):
                    self._writer.spoil()


def _identical(one: Any, other: Any) -> bool:
    # A live picture nearly always differs within a sparse sample, which spares the full comparison.
    return bool(
        one.shape == other.shape and (one[::16, ::16] == other[::16, ::16]).all() and (one == other).all()
    )
