"""Deciding which keys count: not those of a scanned text, nor answers to questions that nobody asked."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

from cellconsole.runner.keyguard import FOLLOWED_UP, KeyGuard
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.tui.keys import LOOKS, is_function_key

# In seconds.
_ANSWER_WITHIN = 5.0  # In which a key may be the answer to a question that was never asked.
_SLIP_WITHIN = 2.0  # In which it may be one answer too many, or a note that is typed too early.
_LOOK = 0.01  # Between looks for a further key.

STRAY_DIGIT = "That looked like part of the score, and was dropped. Press it again if you meant it."
NOTE_LATER = "The note comes afterwards, so that key was dropped. Press it again if you meant it."

# Whether a key, with the action that it has on the cell's screen, could be meant as an answer.
CouldAnswer = Callable[[str, str], bool]


def _choice(*keys: str) -> CouldAnswer:
    """Of a question with these keys, which a pedal answers too."""
    return lambda key, action: key in keys or action == "next"


def _text(key: str, action: str) -> bool:
    """Of a form. A key that only shows something is let through, since it does no harm."""
    return action not in LOOKS and key != "click" and not is_function_key(key)


_DIGITS = tuple("0123456789")
# The actions that ask a question, and the keys that answer it.
ANSWERS: dict[str, CouldAnswer] = {
    "success": _choice(*_DIGITS, ".", "-", "enter"),  # Where a measurement is asked for.
    "failure": _choice(*_DIGITS),
    "void": _choice(*_DIGITS, "n", "m"),
    "intervention": _choice(*_DIGITS),
    "take_back": _choice("y", "n", "l"),
    "correct": _choice(*"sfvnitpm", "enter"),
    "history": _choice("enter", "/"),
    "note": _text,
    "sign_in": _text,
    "maintenance": _text,
    "unblind": _text,
}


@dataclass(frozen=True)
class _Suspicion:
    """Which key would be a slip if it came next, until when, and what to say if it does."""

    could_answer: CouldAnswer
    until: float
    notice: str


class KeyFilter:
    """The key guard, and the memory of a key after which the next one may be a slip."""

    def __init__(self, quiet_gap: float) -> None:
        self.guard = KeyGuard(quiet_gap)
        self._suspicion: _Suspicion | None = None

    def wait_for_silence(self, at: float, *, weighty: bool) -> None:
        """Block until it shows whether more keys follow. If it were awaited, a redraw could delay the key."""
        while wait := self.guard.wait_after(at, time.monotonic(), weighty=weighty):
            Event().wait(min(wait, _LOOK))

    def objection(
        self, key: str, action: str | None, at: float, *, stray: bool = False, weighty: bool = False
    ) -> str | None:
        """Why this press is dropped, if it is. Call for every press; `action` is None in a dialog."""
        suspicion, self._suspicion = self._suspicion, None
        objection = self.guard.objection(key, at, stray=stray, weighty=weighty)
        if suspicion and action and at < suspicion.until and suspicion.could_answer(key, action):
            return objection or suspicion.notice
        return objection

    def refuse(self, action: str) -> None:
        """If this key asks a question, it does not now. Its answer must not turn into another action."""
        if action in ANSWERS:
            self._suspicion = _Suspicion(ANSWERS[action], time.monotonic() + _ANSWER_WITHIN, FOLLOWED_UP)

    def scored(self) -> None:
        """In a guarded cell the reset follows at once, and a digit too many would be logged against it."""
        self._suspicion = _Suspicion(
            lambda key, action: key in _DIGITS and action in SAFETY_KINDS,
            time.monotonic() + _SLIP_WITHIN,
            STRAY_DIGIT,
        )

    def marked(self) -> None:
        """A moment was marked for a note. The first letter of that note must not end the episode."""
        self._suspicion = _Suspicion(
            lambda key, action: len(key) == 1 and action in ("success", "failure", "void"),
            time.monotonic() + _SLIP_WITHIN,
            NOTE_LATER,
        )
