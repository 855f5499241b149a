"""Telling a deliberate key press from a held or double-tapped key."""

# Terminals report no key releases, only repeats. The first repeat can come 0.66 s after the press.
QUIET_GAP = 0.8


class KeyGuard:
    def __init__(self, gap: float = QUIET_GAP) -> None:
        self._gap = gap
        self._last: dict[str, float] = {}

    def deliberate(self, key: str, at: float) -> bool:
        """Call for every press. A refused one restarts the gap too, so a held key never gets through."""
        previous, self._last[key] = self._last.get(key), at
        return previous is None or at - previous >= self._gap
