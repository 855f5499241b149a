"""Telling a deliberate key press from a held or double-tapped key, and from typed or scanned text."""

# Terminals report no key releases, only repeats. The first repeat can come 0.66 s after the press.
QUIET_GAP = 0.8
# Keys that are this close come from a scanner, a paste, or a glove on two of them.
_BURST = 0.05

HELD = "That key was held or pressed twice, and was dropped."
TYPED = "That looked like typing, and was dropped. Wait a moment."


class KeyGuard:
    def __init__(self, gap: float = QUIET_GAP) -> None:
        self._gap = gap
        self._last: dict[str, float] = {}
        self._latest = self._typing_until = float("-inf")

    def objection(self, key: str, at: float, *, stray: bool = False) -> str | None:
        """Call for every press; `stray` for a character that has no job.

        A refused press restarts the gap too, so neither a held key nor a sentence ever gets through.
        """
        held = key in self._last and at - self._last[key] < self._gap
        typed = stray or at < self._typing_until or (not held and at - self._latest < min(self._gap, _BURST))
        self._last[key] = self._latest = at
        if typed:
            self._typing_until = at + self._gap
        return TYPED if typed else HELD if held else None
