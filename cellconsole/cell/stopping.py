"""What every built-in driver does about a stop that its device has not confirmed."""

import time

from cellconsole.util.errors import Problem

# Seconds that a device has to confirm a stop. The driver then gives up waiting and says so, and the
# console calls `settle` until the device confirms. Nothing is started meanwhile.
TO_CONFIRM = 3.0


def unconfirmed_stop(device: str) -> Problem:
    return Problem(device, "It has not confirmed the stop.", "If the robot moves, stop it yourself.")


class StopTimer:
    """Tells a driver that waits for the end of a motion when a stop has gone unconfirmed for too long."""

    def __init__(self) -> None:
        self._asked_at: float | None = None

    def overdue(self, stop_asked: bool) -> bool:
        if not stop_asked:
            self._asked_at = None
            return False
        self._asked_at = self._asked_at or time.monotonic()
        return time.monotonic() - self._asked_at > TO_CONFIRM
