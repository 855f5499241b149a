"""Small pieces of wording, and making users' text safe to show."""

import re
from collections.abc import Sequence
from itertools import accumulate
from unicodedata import combining, east_asian_width

# Control characters drive terminals; bidirectional overrides reorder the text around them. XML
# forbids most of the first, and the surrogates, U+FFFE and U+FFFF.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LISTED = 12


def inert(text: str) -> str:
    """One line that a terminal shows and does not obey, and that XML can hold."""
    return _UNSAFE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def mentions(text: str, word: str) -> bool:
    """As a whole word, in any letter case."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text, re.IGNORECASE))


def percent(share: float, digits: int | None = None) -> str:
    """By default it has one decimal, or as many as keep it from rounding to none or to all."""
    return f"{share:.{decimals(min(share, 1 - share)) if digits is None else digits}%}"


def decimals(share: float) -> int:
    """The fewest at which this does not round to 0%."""
    return next((digits for digits in range(1, 11) if abs(share) * 100 > 0.501 * 10**-digits), 1)


def some(names: Sequence[str], total: int | None = None) -> str:
    """The first few, and the number of the rest."""
    more = (total or len(names)) - _LISTED
    return ", ".join(names[:_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def spoken(identifier: str) -> str:
    return identifier.replace("_", " ")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02d} min"


def fit(text: str, room: int) -> str:
    """Inert text, cut or padded to exactly this many terminal columns."""
    text = inert(text)
    widths = list(map(_width, text))
    if sum(widths) <= room:
        return text + " " * (room - sum(widths))
    kept = sum(used < room for used in accumulate(widths))
    return text[:kept] + "…" + " " * (room - 1 - sum(widths[:kept]))


def columns(text: str) -> int:
    """How many columns of a terminal it takes."""
    return len(text) if text.isascii() else sum(map(_width, text))


def _width(character: str) -> int:
    return 0 if combining(character) else 2 if east_asian_width(character) in "WF" else 1
