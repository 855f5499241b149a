"""An openpi router: the robot's client connects here, and each trial's requests go to that trial's server.

Outside an episode a request is refused, never held: its answer would be an action for an old observation.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from threading import Event, Lock, Thread

from websockets.sync.server import Server, ServerConnection, serve

from cellconsole.cell.driver import SelectsPolicy, Setup
from cellconsole.cell.drivers.openpi_link import LINK_ERRORS, ROUTER_HEADER, OpenpiLink, cut, full_url, quiet
from cellconsole.cell.drivers.shadow import Copy, Shadow
from cellconsole.cell.interfaces import Order, PolicyNotLoaded
from cellconsole.errors import Problem
from cellconsole.importers.actions_format import SHADOW_LOG

NAME = "policies"
_NO_METADATA = b"\x80"  # An empty msgpack map. A server's own could name its checkpoint.
_UNREACHABLE = Problem(NAME, "A policy's server does not answer.", "Check that every one is running.")
_SHARED = Problem(
    "openpi",
    "The shadow's address is also a policy's, so its work would delay the robot.",
    "Give the shadow a server of its own.",
)


@dataclass
class _Route:
    """One attempt's way to its server. Nothing of it outlives the attempt, so no reply can come late."""

    link: OpenpiLink
    order: Order
    began: float = 0.0
    failed: bool = False
    steps: Iterator[int] = field(default_factory=count)
    turn: Lock = field(default_factory=Lock)


class OpenpiRouter(SelectsPolicy):
    def __init__(self, setup: Setup) -> None:
        router, policies, sealed, raw_log = setup.wiring.cell.openpi, setup.policies, setup.sealed, setup.log
        self._router, self._raw_log = router, raw_log
        self._urls = [policy.url for policy in policies if policy.url]
        self._shadow = Shadow(router.shadow, sealed / SHADOW_LOG, raw_log) if router.shadow else None
        self._server: Server | None = None
        self._clients: set[ServerConnection] = set()
        self._selected: _Route | None = None
        self._live: _Route | None = None  # The selected route, while its episode runs.

    def connect(self) -> list[Problem]:
        problems, host, port = [], self._router.host, self._router.port
        try:
            self._server = self._server or self._listen()
        except OSError as error:
            remedy = "Free that port, or change `openpi` in the cell file."
            problems.append(Problem("openpi", f"Cannot listen on {host}:{port} ({error.strerror}).", remedy))
        if self._router.shadow and full_url(self._router.shadow) in map(full_url, self._urls):
            problems.append(_SHARED)
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(self._answers, self._urls))
        return problems if all(answers) else [*problems, _UNREACHABLE]

    def findings(self) -> list[str]:
        servers = "every server answers" if self._urls else "name the protocol to check its servers"
        found = [f"{servers}; the robot connects to {self._router.host}:{self._router.port}"]
        if url := self._router.shadow:
            silent = "does not answer, so trials would run without it"
            found.append(f"the shadow {'answers' if self._answers(url) else silent}")
        return found

    def select(self, order: Order, halt: Event) -> None:
        self.serve(False)
        link = self._dial(order.policy.url or "")
        self._selected = _Route(link, order) if link else None
        if link is None:
            raise PolicyNotLoaded(_UNREACHABLE)

    def serve(self, running: bool) -> None:
        route = self._selected
        if route and running:
            route.began = time.monotonic()
        self._live = route if running else None
        if route and not running:
            route.link.close()

    def withhold(self) -> None:
        self._live = None

    def policy_failed(self) -> bool:
        route = self._selected
        return route is not None and route.failed

    def close(self) -> None:
        self.serve(False)
        for client in list(self._clients):
            cut(client)
        if self._server:
            self._server.shutdown()
            self._server = None
        if self._shadow:
            self._shadow.close()

    def _listen(self) -> Server:
        server = serve(
            self._attend,
            self._router.host,
            self._router.port,
            origins=[None],  # A web page that is open on this PC sends an origin; a robot's client, none.
            server_header=ROUTER_HEADER,
            compression=None,
            max_size=None,
            ping_interval=None,
            close_timeout=0.05,
            logger=quiet,
        )
        Thread(target=server.serve_forever, name="openpi", daemon=True).start()
        return server

    def _dial(self, url: str) -> OpenpiLink | None:
        try:
            return OpenpiLink(url)
        except LINK_ERRORS as error:
            self._raw_log(f"{NAME}: {url}: {error!r}")
            return None

    def _answers(self, url: str) -> bool:
        if link := self._dial(url):
            link.close()
        return link is not None

    def _attend(self, client: ServerConnection) -> None:
        self._clients.add(client)
        with suppress(*LINK_ERRORS):
            client.send(_NO_METADATA)
            for request in client:
                route, asked = self._live, time.monotonic()
                reply = self._infer(route, request) if route else "No episode is running."
                client.send(reply)
                # Only now, so that the robot has its action before the shadow hears of the request.
                if self._shadow and route and isinstance(reply, bytes):
                    self._shadow.offer(
                        Copy(route.order, next(route.steps), asked - route.began, request, reply)
                    )
        self._clients.discard(client)

    def _infer(self, route: _Route, request: str | bytes) -> str | bytes:
        """To the client, text is an error."""
        try:
            with route.turn:
                reply = route.link.ask(request)
        except LINK_ERRORS as error:
            reply = repr(error)
        if self._live is not route:
            return "The episode has ended."
        if isinstance(reply, str):
            self._raw_log(f"{NAME}: {reply}")
            route.failed, self._live = True, None
            return "The policy failed."
        return reply
