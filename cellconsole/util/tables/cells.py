"""The text of one cell, as a name or a number."""

import math
import re
from functools import lru_cache
from unicodedata import normalize

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z])")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A column's name without its case and punctuation: "Success rate (%)" is "success_rate"."""
    return _WORD_BREAK.sub("_", name).strip("_").casefold()


def fold(name: str) -> str:
    """What is equal in two spellings of one name: they may differ in case and in their Unicode form."""
    return normalize("NFKC", name).casefold()


def number(text: str) -> float | None:
    """A finite number, or None. A comma is a decimal mark, never a thousands mark, and "45%" is 0.45."""
    digits = text.strip().removesuffix("%")
    try:
        value = float(digits.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    if not math.isfinite(value) or "_" in digits:
        return None
    return value / 100 if "%" in text else value


def cell_text(value: object) -> str:
    """A value from a workbook or from JSON, as a CSV file would hold it."""
    return "" if value is None else str(value).replace("\0", "\ufffd").strip()
