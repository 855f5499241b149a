"""Noticing another console on a controller, by the two registers that a console keeps changing."""

import secrets
import time
from collections import deque
from collections.abc import Sequence

from cellconsole.cell.drivers.controller import NAME
from cellconsole.util.errors import Problem

BEAT = 0.2  # Seconds between a console's writes.
_GONE_AFTER = 5 * BEAT
OTHER_CONSOLE = Problem(
    NAME, "Another console is using it, perhaps on another PC.", "Close that console. This one sends nothing."
)


class Presence:
    """Who is writing `heartbeat` and `presence`. A console that closes leaves `presence` at zero."""

    def __init__(self) -> None:
        self._own: deque[int] = deque(maxlen=8)  # A write whose reply was lost may have happened.
        self._seen: Sequence[int] | None = None
        self._clear_at = float("inf")
        self.contested = False

    @property
    def alone(self) -> bool:
        """False until the registers have stood still for long enough to tell."""
        return time.monotonic() >= self._clear_at

    def see(self, heartbeat: int, presence: int, own_heartbeats: Sequence[int]) -> None:
        before, self._seen, now = self._seen, (heartbeat, presence), time.monotonic()
        if before is None:
            self._clear_at = now + (_GONE_AFTER if presence else 0)
        elif any(
            new not in (0, old, *own)
            for new, old, own in zip(self._seen, before, (own_heartbeats, self._own), strict=True)
        ):
            # By chance one of two that have both given way comes back first, and stays.
            self._clear_at, self.contested = now + _GONE_AFTER * (1 + secrets.randbelow(100) / 100), True
        elif self.alone:
            self.contested = False

    def next_mark(self) -> int:
        self._own.append(1 + secrets.randbelow(65535))
        return self._own[-1]

    @property
    def marked(self) -> bool:
        return bool(self._own) and self.alone
