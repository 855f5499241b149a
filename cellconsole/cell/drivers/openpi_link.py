"""The client's end of an openpi connection."""

import logging
import socket
from contextlib import ExitStack, suppress

import msgpack
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect
from websockets.sync.connection import Connection
from websockets.uri import parse_uri

from cellconsole.util.passwords import resolve

LINK_ERRORS = (OSError, ValueError, WebSocketException)
ROUTER_HEADER = "cellconsole-router"
_CONNECT_TIMEOUT = 5.0

# The library's own log lines hold addresses, and so name policies.
quiet = logging.getLogger("cellconsole.openpi")
quiet.setLevel(logging.CRITICAL + 1)


def full_url(url: str) -> str:
    return (url if "://" in url else f"ws://{url}").rstrip("/")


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
        self, url: str, largest_reply: int | None = None, patience: float = _CONNECT_TIMEOUT
    ) -> None:
        opening = connect(
            full_url(resolve(url)),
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
