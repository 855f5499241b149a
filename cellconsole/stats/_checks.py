"""Argument checks. Each raises ValueError, and returns a plain Python value."""

import operator
from typing import Literal

Sided = Literal["two", "one"]


def whole(name: str, value: int, least: int = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be a whole number, not {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def tally(successes: int, trials: int) -> tuple[int, int]:
    successes, trials = whole("successes", successes), whole("trials", trials)
    if successes > trials:
        raise ValueError(f"{successes} successes is more than {trials} trials")
    return successes, trials


def share(name: str, value: float, *, ends: bool = False) -> float:
    """A number between 0 and 1. `ends` allows 0 and 1 themselves."""
    try:
        inside = 0 <= value <= 1 if ends else 0 < value < 1
    except TypeError:
        inside = False
    if not inside:
        raise ValueError(f"{name} must be between 0 and 1{'' if ends else ', exclusive'}, not {value!r}")
    return float(value)
