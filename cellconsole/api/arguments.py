"""Checking the arguments that several functions of the API take."""

import os
from collections.abc import Sequence

from cellconsole.util.errors import InputError
from cellconsole.util.text import count

AnyPath = str | os.PathLike[str]


def checked_numbers(
    name: str, given: Sequence[float] | None, size: int, most: float, prefix: str = ""
) -> list[float] | None:
    """`size` numbers from 0 to `most`, or else an error with the flag and any `prefix` before the numbers."""
    if given is None:
        return None
    if len(given) != size or not all(isinstance(each, int | float) and 0 <= each <= most for each in given):
        raise InputError(
            f"Cannot use --{name} {prefix[-40:]}{','.join(map(str, given))[:40]}. "
            f"Give {count(size, 'rate' if most == 1 else 'time')} from 0 to {most:g}."
        )
    return list(map(float, given))
