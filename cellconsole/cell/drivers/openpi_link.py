"""The client's end of an openpi connection."""

import logging
import socket
from contextlib import ExitStack, suppress

import msgpack
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect
from websockets.sync.connection import Connection
from websockets.uri import parse_uri

from cellconsole.util.errors import InputError
from cellconsole.util.passwords import from_environment, resolve

LINK_ERRORS = (OSError, ValueError, WebSocketException, InputError)
ROUTER_HEADER = "cellconsole-router"
_CONNECT_TIMEOUT = 5.0

# The library's own log lines hold addresses, and so name policies.
quiet = logging.getLogger("cellconsole.openpi")
quiet.setLevel(logging.CRITICAL + 1)


def full_url(url: str) -> str:
    return (url if "://" in url else f"ws://{url}").rstrip("/")


def server_of(url: str) -> object:
    """Equal for two spellings of one address, such as localhost and 127.0.0.1."""
    with suppress(*LINK_ERRORS):
        address = parse_uri(full_url(resolve(url)))
        found = socket.getaddrinfo(address.host, address.port, socket.AF_INET)
        # Elsewhere, one machine may serve several names, each with a server of its own.
        here = all(str(entry[4][0]).startswith(("127.", "0.0.0.0")) for entry in found)
        return "this PC" if here else address.host, address.port, address.resource_name, address.user_info
    return full_url(url)


def refused_login(error: Exception) -> bool:
    return isinstance(error, InvalidStatus) and error.response.status_code in (401, 403)


def listens(url: str) -> bool:
    with suppress(*LINK_ERRORS):
        address = parse_uri(full_url(resolve(url)))
        socket.create_connection((address.host, address.port), 1).close()
        return True
    return False


def cut(connection: Connection) -> None:
    """Wake whoever waits on it. A polite close would queue behind a send that the peer is not reading."""
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)


def _unpacked(frame: str | bytes) -> dict[object, object]:
    found = msgpack.unpackb(frame, strict_map_key=False) if isinstance(frame, bytes) else None
    return found if isinstance(found, dict) else {}


class OpenpiLink:
    """A connection to a policy server. Raises one of LINK_ERRORS."""

    def __init__(
        self,
        url: str,
        api_key: str | None,
        largest_reply: int | None = None,
        patience: float = _CONNECT_TIMEOUT,
    ) -> None:
        """`api_key` names the variable that holds the key, which is sent as openpi's own client sends it."""
        key = from_environment(api_key).strip() if api_key else ""
        if not (key.isascii() and key.isprintable()):  # The library's own error would quote it.
            raise ValueError(f"{api_key} holds a character that no API key has")
        opening = connect(
            full_url(resolve(url)),
            additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
            compression=None,
            max_size=largest_reply,
            proxy=None,
            ping_interval=None,  # A server that is busy inferring answers no ping.
            open_timeout=patience,
            close_timeout=0.05,
            logger=quiet,
        )
        with ExitStack() as stack:
            self._connection = stack.enter_context(opening)
            response = self._connection.response
            if response and ROUTER_HEADER in response.headers.get_all("Server"):
                raise ValueError("this is the router's own address, not a policy server's")
            self.metadata = _unpacked(self._connection.recv(patience))
            self._open = stack.pop_all()

    def ask(self, request: str | bytes, timeout: float | None = None) -> str | bytes:
        self._connection.send(request)
        return self._connection.recv(timeout)

    def close(self) -> None:
        cut(self._connection)
        self._open.close()
