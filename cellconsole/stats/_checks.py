"""Argument checks. Each raises ValueError, and returns a plain Python value."""

import operator
from math import inf
from typing import Any, Literal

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


def amount(name: str, value: float, *, zero: bool = False) -> float:
    """A finite number above 0. `zero` allows 0 itself."""
    try:
        inside = 0 <= value < inf if zero else 0 < value < inf
    except TypeError:
        inside = False
    if not inside:
        raise ValueError(
            f"{name} must be a finite number {'of 0 or more' if zero else 'above 0'}, not {value!r}"
        )
    return float(value)


def outcome(name: str, value: Any) -> bool:
    """A success or a failure. A missing or partial score must not pass for either."""
    if value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)
