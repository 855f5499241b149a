"""Deciding which keys count: not those of a scanned text, nor answers to questions that were never asked."""

import time
from threading import Event

from cellconsole.runner.keyguard import FOLLOWED_UP, KeyGuard

_ANSWER_WITHIN = 5.0  # Seconds in which a key may be the answer to a question that was never asked.
_SCORES = ("failure", "void")
_LOOK = 0.01  # Seconds between looks for a further key.


class KeyFilter:
    """The key guard, and the memory of a key that was refused although it usually asks a question."""

    def __init__(self, quiet_gap: float) -> None:
        self.guard = KeyGuard(quiet_gap)
        self._refused: tuple[str, float] | None = None

    def wait_for_silence(self, at: float, *, moves: bool) -> None:
        """Block until it shows whether more keys follow. If it were awaited, a redraw could delay the key."""
        while wait := self.guard.wait_after(at, time.monotonic(), moves=moves):
            Event().wait(min(wait, _LOOK))

    def objection(
        self, key: str, action: str | None, at: float, *, stray: bool = False, moves: bool = False
    ) -> str | None:
        """Why this press is dropped, if it is. Call for every press; `action` is None in a dialog."""
        refused, self._refused = self._refused, None
        objection = self.guard.objection(key, at, stray=stray, moves=moves)
        if refused and action and at - refused[1] < _ANSWER_WITHIN:
            # After a score, the answers are digits or a pedal's. Any key may answer another question.
            answers = refused[0] not in _SCORES or key.isdigit() or action == "next"
            return objection or (FOLLOWED_UP if answers else None)
        return objection

    def refuse(self, action: str) -> None:
        """This key asks a question, but not now. Its answer must not turn into another action."""
        self._refused = action, time.monotonic()
