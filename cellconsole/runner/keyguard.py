"""Telling a deliberate key press from a held or double-tapped key, and from typed or scanned text."""

# Terminals report no key releases, only repeats. The first repeat can come 0.66 s after the press.
QUIET_GAP = 0.8
# Keys that are this close come from a scanner, a paste, or a glove on two of them.
_BURST = 0.05
# How long a key waits, to show that it does not begin such a burst. A USB scanner that is polled every
# 8 ms takes 16 ms over a character.
_LOOK_AHEAD = 0.02
_LONGEST_WAIT = 0.15
# A key that moves the robot must be this far from any other, which even a slow scanner's keys are not.
_CLEARANCE = 0.15

HELD = "That key was held or pressed twice, and was dropped."
TYPED = "That looked like typing, and was dropped. Wait a moment."
TYPED_ON = "That looked like typing. The key before it acted; the rest were dropped."
RETRACTED = "That looked like typing, so the motion that its first key began was stopped."
FOLLOWED_UP = "The key before was refused, so this one was dropped. Press it again if you meant it."

_NEVER = float("-inf")


class KeyGuard:
    def __init__(self, gap: float = QUIET_GAP) -> None:
        self._look_ahead = min(gap, _LOOK_AHEAD)
        self._gap = gap
        self._last: dict[str, float] = {}
        self._latest = self._typing_until = self._acted_at = _NEVER
        self._typing = TYPED
        self._moved_at = _NEVER
        self._opener = _NEVER  # The latest key that came out of silence.
        self._heard_at = _NEVER
        self._followed: set[float] = set()

    def hear(self, at: float) -> None:
        """Call for every press as it is read, on the thread that reads it, however late the screen is."""
        if at - self._heard_at >= self._look_ahead:
            self._opener = at
        else:
            self._followed.add(self._opener)
        self._heard_at = at

    def wait_after(self, at: float, now: float, *, moves: bool = True) -> float:
        """How much longer it takes to tell whether that key began a burst. Ask again after waiting.

        A key that moves nothing can be corrected, and waits half as long.
        """
        if at in self._followed:
            return 0.0
        silence = self._look_ahead if moves else self._look_ahead / 2
        return max(min(max(at, self._heard_at) + silence, at + _LONGEST_WAIT) - now, 0.0)

    def objection(self, key: str, at: float, *, stray: bool = False, moves: bool = False) -> str | None:
        """Call for every press, after the wait if it would act. `stray` is a character with no job.

        A refused press restarts the gap too, so neither a held key nor a sentence ever gets through.
        """
        held = key in self._last and at - self._last[key] < self._gap
        near = min(self._gap, _CLEARANCE if moves or self._latest == self._moved_at else _BURST)
        burst = at in self._followed or at - self._latest < (min(self._gap, _LOOK_AHEAD) if held else near)
        retracts = burst and self._latest == self._moved_at > _NEVER
        typed = stray or burst or at < self._typing_until
        self._followed.discard(at)
        follows_an_act = self._latest == self._acted_at > at - self._gap
        self._last[key] = self._latest = at
        if not typed:
            return HELD if held else None
        if at >= self._typing_until:
            self._typing = TYPED_ON if follows_an_act else TYPED
        self._typing_until = at + self._gap
        return RETRACTED if retracts else self._typing

    def acted(self, at: float, *, moves: bool = False) -> None:
        self._acted_at = at
        if moves:
            self._moved_at = at
