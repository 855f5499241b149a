"""The time of one episode, which no driver can stop or set wrong."""

import time


class EpisodeClock:
    """It runs from the start command, until the driver says when the robot began.

    So the time limit holds for a driver that never says so, or that gives the time on another clock.
    """

    def __init__(self) -> None:
        self.began: float | None = None  # On the monotonic clock, once the driver has said so.
        self._commanded = time.monotonic()

    @property
    def zero(self) -> float:
        """The time from which the episode's length and its limit are counted."""
        return self._commanded if self.began is None else self.began

    def begin(self, at: float | None = None) -> float:
        """Note that the robot began, and give when. Only the first call counts, and only a possible time."""
        if self.began is None:
            now = time.monotonic()
            self.began = at if at is not None and self._commanded <= at <= now else now
        return self.began

    def wait_for_person(self) -> None:
        """Call while the driver shows a prompt. Until the robot has begun, that time is not the policy's."""
        self._commanded = time.monotonic()
