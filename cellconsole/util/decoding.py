"""From the bytes of a user's file to its text."""

import json
from pathlib import Path

from cellconsole.util.errors import InputError

REMEDY = (
    "Save it as CSV UTF-8, or give --encoding NAME: cp1252 for Western European Windows, "
    "cp1250 for Central European, mac-roman for an old Mac."
)


def decode(path: Path, content: bytes, encoding: str | None = None, remedy: str = REMEDY) -> str:
    """By default it is UTF-8, UTF-16 or UTF-32, which can be told apart. A code page must be named."""
    try:
        return content.decode(encoding or json.detect_encoding(content)).lstrip("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        name = encoding or getattr(error, "encoding", "utf-8")
        raise InputError(f"{path}:{line}: not {name.upper()} text. {remedy}") from None
    except (LookupError, ValueError):
        raise InputError(f"No encoding is called {encoding!r}. {remedy}") from None
