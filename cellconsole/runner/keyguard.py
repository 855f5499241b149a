"""Telling a deliberate key press from a held or double-tapped key, and from typed or scanned text."""

from collections import deque

# All in seconds.
# Terminals report no key releases, only repeats. The first repeat can come 0.66 s after the press.
QUIET_GAP = 0.8
# A text key moves the robot, or scores, only with this much silence on both sides. A scanner leaves less.
MOTION_SILENCE = 0.2
# Any other key is dropped this soon after the last, as from a scanner, a paste, or a glove on two keys.
_SILENCE_BEFORE = 0.05
# It is also dropped if the next comes this soon. A USB scanner that is polled every 8 ms takes 16 ms.
_SILENCE_AFTER = 0.02

HELD = "That key was held or pressed twice, and was dropped."
TYPED = "That looked like typing, and was dropped. Wait a moment."
TYPED_ON = "That looked like typing. The key before it acted; the rest were dropped."
FOLLOWED_UP = "The key before was refused, so this one was dropped. Press it again if you meant it."

_NEVER = float("-inf")
_REMEMBERED = 4096  # Key presses that may be read before the screen has taken up the first of them.


class KeyGuard:
    """Accepts or drops each key press by how much time separates it from the others.

    Times are on the monotonic clock. It never asks for a silence longer than `gap`, so a gap of 0 lets every
    key through.
    """

    def __init__(self, gap: float = QUIET_GAP) -> None:
        self._gap = gap
        self._heard: deque[float] = deque(maxlen=_REMEMBERED)  # When each press was read.
        self._last_press: dict[str, float] = {}  # By key.
        self._latest_press = self._typing_until = self._acted_at = _NEVER
        self._typing_notice = TYPED

    def hear(self, at: float) -> None:
        """Note the time of a press.

        Call it on the thread that reads the keys, even if the screen is behind.
        """
        self._heard.append(at)

    def wait_after(self, at: float, now: float, *, weighty: bool) -> float:
        """Seconds still to wait before we can tell whether the key pressed at `at` began a run of typing.

        Ask again after waiting. Only a `weighty` key, which moves the robot or gives a score, waits long.
        """
        silence = min(self._gap, MOTION_SILENCE if weighty else _SILENCE_AFTER / 2)
        return 0.0 if self._followed(at, silence) else max(at + silence - now, 0.0)

    def objection(self, key: str, at: float, *, stray: bool = False, weighty: bool = False) -> str | None:
        """The message that says why this press is dropped, or None if it may act.

        Call it for every press, and for one that would act, only after `wait_after`. `stray` marks a
        character that is bound to no action, and `weighty` is as for `wait_after`. A dropped
        press restarts the gap too, so no part of a held key or a typed sentence gets through.
        """
        held = at - self._last_press.get(key, _NEVER) < self._gap
        before = _SILENCE_AFTER if held else MOTION_SILENCE if weighty else _SILENCE_BEFORE
        after = MOTION_SILENCE if weighty and not held else _SILENCE_AFTER
        crowded = at - self._latest_press < min(self._gap, before) or self._followed(
            at, min(self._gap, after)
        )
        typed = stray or crowded or at < self._typing_until
        follows_an_act = self._latest_press == self._acted_at > at - self._gap
        self._last_press[key] = self._latest_press = at
        if not typed:
            return HELD if held else None
        if at >= self._typing_until:
            self._typing_notice = TYPED_ON if follows_an_act else TYPED
        self._typing_until = at + self._gap
        return self._typing_notice

    def acted(self, at: float) -> None:
        """Note that this press was carried out, so that a later notice can say so."""
        self._acted_at = at

    def _followed(self, at: float, within: float) -> bool:
        """Whether another press was read that soon after this one.

        On a coarse clock, both may have one time.
        """
        return sum(at <= heard < at + within for heard in self._heard.copy()) > 1
