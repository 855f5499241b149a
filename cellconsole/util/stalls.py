"""Noticing that this process stood still: it was stopped or swapped out, or the PC was suspended."""

import time
from functools import cache
from threading import Event, Thread

from cellconsole.util import system

STALL = 1.0  # Seconds. After this long, what someone asked for may no longer be what they want.
_AFTERMATH = 0.5  # In which the threads take up whatever waited for them.
_PULSE = 0.05


class StallDetector:
    """A thread that only looks at the clock, and so finds the gaps in which nothing ran."""

    def __init__(self) -> None:
        self._pulse = system.elapsed()
        self._woke = float("-inf")  # On the monotonic clock.
        Thread(target=self._watch, name="stalls", daemon=True).start()

    def woke(self) -> float:
        """When the last stall ended. True even if this thread has woken before the detector's."""
        return time.monotonic() if system.elapsed() - self._pulse > STALL else self._woke

    def casts_doubt(self, at: float | None = None) -> bool:
        """Whether what was read at that time, by default now, may have waited through a stall."""
        return (time.monotonic() if at is None else at) < self.woke() + _AFTERMATH

    def _watch(self) -> None:
        pause = Event()
        while True:
            now = system.elapsed()
            if now - self._pulse > STALL:
                self._woke = time.monotonic()
            self._pulse = now
            pause.wait(_PULSE)


@cache
def stall_detector() -> StallDetector:
    """There is one, as there is one process. It sees no stall from before the first call."""
    return StallDetector()
