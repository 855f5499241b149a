"""An openpi router: the robot's client connects here, and each trial's requests go to that trial's server.

Outside an episode a request is refused, never held: its answer would be an action for an old observation.
"""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.sync.server import Server, ServerConnection, serve

from cellconsole.cell.driver import Driver, RawLog
from cellconsole.cell.interfaces import DeviceError, Order, Problem
from cellconsole.spec.cellfile import Router
from cellconsole.spec.protocol import Policy

NAME = "policies"
_NO_METADATA = b"\x80"  # An empty msgpack map. A server's own could name its checkpoint.
_CONNECT_TIMEOUT = 5.0
_ERRORS = (OSError, ValueError, WebSocketException)
_UNREACHABLE = Problem(NAME, "A policy's server does not answer.", "Check that every one is running.")

_quiet = logging.getLogger("cellconsole.openpi")
_quiet.addHandler(logging.NullHandler())
_quiet.propagate = False


def dial(url: str) -> ClientConnection:
    """Connect to a policy server and take its metadata. Raises OSError, ValueError or WebSocketException."""
    link = connect(
        url if "://" in url else f"ws://{url}",
        compression=None,
        max_size=None,
        proxy=None,
        ping_interval=None,  # A server that is busy inferring answers no ping.
        open_timeout=_CONNECT_TIMEOUT,
        close_timeout=0.05,
        logger=_quiet,
    )
    try:
        link.recv(_CONNECT_TIMEOUT)
    except BaseException:
        link.close()
        raise
    return link


class OpenpiRouter(Driver):
    def __init__(self, router: Router, policies: Sequence[Policy], sealed: Path, raw_log: RawLog) -> None:
        self._router, self._raw_log = router, raw_log
        self._urls = [policy.url for policy in policies if policy.url]
        self._server: Server | None = None
        self._clients: set[ServerConnection] = set()
        self._selected: ClientConnection | None = None
        self._live: ClientConnection | None = None  # The selected server, while its episode runs.
        self._turn = Lock()
        self._failed = False

    def connect(self) -> list[Problem]:
        problems, host, port = [], self._router.host, self._router.port
        try:
            if self._server is None:
                self._server = serve(
                    self._attend,
                    host,
                    port,
                    compression=None,
                    max_size=None,
                    ping_interval=None,
                    logger=_quiet,
                )
                Thread(target=self._server.serve_forever, name="openpi", daemon=True).start()
        except OSError as error:
            remedy = "Free that port, or change `openpi` in the cell file."
            problems.append(Problem("openpi", f"Cannot listen on {host}:{port} ({error.strerror}).", remedy))
        with ThreadPoolExecutor() as pool:
            links = list(pool.map(self._dial, self._urls))
        for link in filter(None, links):
            link.close()
        return problems if all(links) else [*problems, _UNREACHABLE]

    def findings(self) -> list[str]:
        return [
            f"{len(self._urls)} servers answer; the robot connects to {self._router.host}:{self._router.port}"
        ]

    def select(self, order: Order, halt: Event) -> None:
        self.serve(False)
        self._selected, self._failed = self._dial(order.policy.url or ""), False
        if self._selected is None:
            raise DeviceError(_UNREACHABLE)

    def serve(self, running: bool) -> None:
        self._live = self._selected if running else None
        if not running and (link := self._selected):
            self._selected = None
            link.close()

    def policy_failed(self) -> bool:
        return self._failed

    def abort(self) -> None:
        self._live = None

    def close(self) -> None:
        self.serve(False)
        if self._server:
            self._server.shutdown()
        for client in list(self._clients):
            client.close_socket()

    def _dial(self, url: str) -> ClientConnection | None:
        try:
            return dial(url)
        except _ERRORS as error:
            self._raw_log(f"{NAME}: {url}: {error!r}")
            return None

    def _attend(self, client: ServerConnection) -> None:
        self._clients.add(client)
        with suppress(*_ERRORS):
            client.send(_NO_METADATA)
            for request in client:
                client.send(self._infer(request))
        self._clients.discard(client)

    def _infer(self, request: str | bytes) -> str | bytes:
        """To the client, text is an error."""
        link = self._live
        if link is None:
            return "No episode is running."
        try:
            with self._turn:
                link.send(request)
                reply = link.recv()
        except _ERRORS as error:
            reply = repr(error)
        if self._live is not link:
            return "The episode has ended."
        if isinstance(reply, str):
            self._raw_log(f"{NAME}: {reply}")
            self._failed = True
            return "The policy failed."
        return reply
