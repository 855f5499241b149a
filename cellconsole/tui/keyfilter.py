"""Deciding which input counts: not what waited through a stall, was scanned, or answers no question."""

import time
from threading import Event

from cellconsole.runner.keyguard import FOLLOWED_UP, KeyGuard
from cellconsole.tui.keys import MOVES

_ANSWER_WITHIN = 5.0  # Seconds in which a key may be the answer to a question that was never asked.
_SCORES = ("failure", "void")


class KeyFilter:
    """The key guard, and the memory of a key that was refused although it usually asks a question."""

    def __init__(self, quiet_gap: float) -> None:
        self.guard = KeyGuard(quiet_gap)
        self._refused: tuple[str, float] | None = None

    def wait_out(self, action: str | None, at: float) -> None:
        """Until it shows whether more keys follow. Not awaited, or a redraw could make the key later."""
        while wait := self.guard.wait_after(at, time.monotonic(), moves=action in MOVES):
            Event().wait(wait)

    def objection(self, key: str, action: str | None, at: float, *, stray: bool) -> str | None:
        """Call for every press. `action` is None for one that a dialog takes."""
        refused, self._refused = self._refused, None
        objection = self.guard.objection(key, at, stray=stray, moves=action in MOVES)
        if refused and action and at - refused[1] < _ANSWER_WITHIN:
            # After a score, the answers are digits or a pedal's. Any key may answer another question.
            answers = refused[0] not in _SCORES or key.isdigit() or action == "next"
            return objection or (FOLLOWED_UP if answers else None)
        return objection

    def refuse(self, action: str) -> None:
        """This key asks a question, but not now. Its answer must not turn into another action."""
        self._refused = action, time.monotonic()
