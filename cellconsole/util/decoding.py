"""From the bytes of a user's file to its text."""

import codecs
from pathlib import Path

from cellconsole.util.errors import InputError

_REMEDY = (
    "Save it as CSV UTF-8, or give --encoding NAME: cp1252 for Western European Windows, "
    "cp1250 for Central European, mac-roman for an old Mac."
)
# Excel's plain "CSV" does not name its code page. These read alike in the Western, Central European and
# Turkish ones, so reading them is no guess. Any other byte, such as that of è and č, needs --encoding.
_UNAMBIGUOUS = bytes(range(128)) + "ÁÂÄÇÉËÍÎÓÔÖÚÜßáâäçéëíîóôöúü€‚„…‘’“”•–—™\xa0§©«®°±´µ·»×÷".encode("cp1252")


def _unambiguous(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8" or error.object.translate(None, _UNAMBIGUOUS):
        raise error
    return error.object[error.start :].decode("cp1252"), len(error.object)


codecs.register_error("unambiguous", _unambiguous)


def decode(path: Path, content: bytes, encoding: str | None = None, remedy: str = _REMEDY) -> str:
    """By default it is UTF-8, or UTF-16 if its byte-order mark says so."""
    default = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    try:
        return content.decode(encoding or default, "strict" if encoding else "unambiguous").lstrip("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}:{line}: not {(encoding or default).upper()} text. {remedy}") from None
    except (LookupError, ValueError):
        raise InputError(f"No encoding is called {encoding!r}. {remedy}") from None
