"""The thread that keeps a fixed camera's reference frame and compares its view with it."""

from collections.abc import Callable
from pathlib import Path
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any

from cellconsole.video.feed import Feed

if TYPE_CHECKING:
    from cellconsole.video.landmarks import Landmarks

LOOK_EVERY = 0.5
# Somebody who walks past the lens has not moved the camera.
LOOKS_TO_AGREE = 3


class Watch:
    def __init__(self, feed: Feed, clips: Path, raw_log: Callable[[str], None]) -> None:
        self.thread = Thread(target=self._keep_looking, name=f"view {feed.camera.name}", daemon=True)
        self._feed, self._raw_log = feed, raw_log
        self._path = clips / f"reference.{feed.camera.name}.jpg"
        self._landmarks: Landmarks | None = None
        self._unsaved: Any = None  # A reference that a full disk has so far refused.
        self._lock = Lock()
        self._stopping = Event()
        self._accepting = False
        self._mismatches = 0

    @property
    def moved(self) -> bool:
        return self._mismatches >= LOOKS_TO_AGREE

    def accept(self) -> None:
        with self._lock:
            self._accepting, self._mismatches = True, 0

    def stop(self) -> None:
        self._stopping.set()

    def _keep_looking(self) -> None:
        reported = seen = None
        while not self._stopping.is_set():
            # A stop is followed by one more look, which saves a view that was only just accepted.
            self._stopping.wait(LOOK_EVERY if self._landmarks and not self._accepting else 0.05)
            sight = self._feed.sight
            try:
                if sight and not self._feed.problem() and (sight.picture is not seen or self._accepting):
                    self._look(seen := sight.picture)
            except Exception as error:
                if repr(error) != reported:
                    reported = repr(error)
                    self._raw_log(f"{self._path.name}: {reported}")

    def _look(self, picture: Any) -> None:
        from cellconsole.video.encode import write_still
        from cellconsole.video.landmarks import Landmarks
        from cellconsole.video.picture import read_jpeg

        with self._lock:
            accepting, self._accepting = self._accepting, False
        if accepting or self._landmarks is None:
            kept = None if accepting else read_jpeg(self._path)
            self._landmarks = Landmarks(picture if kept is None else kept)
            self._unsaved = picture if kept is None else None
        elif not self._feed.recording:
            moved = self._landmarks.moved(picture)
            with self._lock:
                self._mismatches = self._mismatches + 1 if moved and not self._accepting else 0
        if self._unsaved is not None:
            self._path.parent.mkdir(exist_ok=True)  # Never the session's own folder, if that has moved.
            write_still(self._path, self._unsaved)
            self._unsaved = None
