"""Passwords in addresses: taking them from the environment, and taking them out of text.

A driver calls `resolve` on an address just as it connects, and keeps and logs only the address as written.
Text that is shown, logged or exported goes through `redact`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from cellconsole.util.errors import InputError

_NO_LOGIN, WITHHELD = "(login withheld)", "(withheld)"

_NAMED = r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}"
# Only as a whole part of the address, so that a password such as pa${ss}word is still just a password.
_VARIABLE = re.compile(rf"(?<![^:/@=]){_NAMED}(?![^:/@?&])")
_LOGIN_FROM_VARIABLE = re.compile(rf"([^:@]*:)?{_NAMED}")
_LOGIN = re.compile(
    r"""
    (?P<before>://) (?P<login>
        [^\s/:@\[]*+ : (?:
            (?!\d{1,5}[/?,"']|\$\{) (?:(?!://)\S){1,200}  # No port, so a password, even with a slash,
          | [^\s/]{0,2000}
          | (?![\d$]) [^\n/@]{1,64}                       # or with a space.
        )
    ) @(?!sha256:)                                        # That would be a container image.
    """,
    re.VERBOSE,
)
# On the web a name alone is often a token. Elsewhere, as in s3://bucket@v2, it is none.
_LONE_NAME = re.compile(r"(?P<before>(?:http|ws|rtsp)s?://)(?P<login>[^\s/]{1,2000})@", re.IGNORECASE)
# A policy's address may leave out ws://.
_BARE_LOGIN = re.compile(
    r"""(?P<before>^|[\s"'=\[,])(?P<login>[\w.%-]{1,64}:[^\s/]{1,200})@(?=[\w.-]{1,253}:\d{1,5}\b)"""
)
_TOKEN = re.compile(
    rf"""
    (?P<before> [?&;] (?:
        [\w.-]{{0,40}} (?:token|secret|password|passwd|pwd|api-?key|signature|credentials?)
      | (?:[\w.-]{{0,40}}[_.-])? (?:key|pass|pw|auth|authorization|sig|jwt)
    ) = )
    (?! \(withheld\) | {_NAMED} (?![^\s&"',)\]}}]) )
    [^\s&]* [^\s&"',)\]}}]                                # Not the quote or bracket around the address.
    """,
    re.VERBOSE | re.IGNORECASE,
)


def redact(text: str) -> str:
    """The text without the logins and query tokens of its addresses. A `${NAME}` is no secret, and stays."""
    if "@" in text:
        for pattern in (_LOGIN, _LONE_NAME, _BARE_LOGIN):
            text = pattern.sub(_without_login, text)
    return _TOKEN.sub(rf"\g<before>{WITHHELD}", text)


def _without_login(found: re.Match[str]) -> str:
    return found[0] if _LOGIN_FROM_VARIABLE.fullmatch(found["login"]) else f"{found['before']}{_NO_LOGIN}@"


def was_redacted(text: str) -> bool:
    return _NO_LOGIN in text or WITHHELD in text


@contextmanager
def redacting_errors() -> Iterator[None]:
    """For code whose messages quote a user's file. The cause is dropped, since it quotes the file too."""
    try:
        yield
    except InputError as error:
        if (message := redact(str(error))) == str(error):
            raise
        raise InputError(message) from None


def names_variable(value: str) -> bool:
    """Whether the whole value is a `${NAME}`."""
    return re.fullmatch(_NAMED, value) is not None


def from_environment(value: str) -> str:
    """The value with each `${NAME}` replaced by that variable, as it is."""
    require_variables(values=[value])
    return re.sub(_NAMED, lambda found: os.environ[found[1]], value)


def require_variables(addresses: Iterable[str] = (), values: Iterable[str] = ()) -> None:
    """The message does not say what needs a variable, since that could name a policy."""
    names = {name for address in addresses for name in _VARIABLE.findall(address)}
    names |= {name for value in values for name in re.findall(_NAMED, value)}
    if unset := sorted(name for name in names if not os.environ.get(name)):
        raise InputError(
            f"Not set in the environment: {', '.join(unset)}. The cell file or the protocol "
            f"needs {'it' if len(unset) == 1 else 'them'}. Run `export {unset[0]}=...` in this shell first."
        )


def resolve(address: str) -> str:
    """The address with its variables filled in. In a login or a query, a value is percent-encoded."""

    def value(found: re.Match[str]) -> str:
        given, before, after = os.environ[found[1]], address[: found.start()], address[found.end() :]
        encoded = before.endswith("=") or re.match("[^/]*@", after)
        return quote(os.fsencode(given), safe=":") if encoded else given

    require_variables([address])
    return _VARIABLE.sub(value, address)
