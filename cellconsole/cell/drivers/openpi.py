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

import msgpack
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from cellconsole.cell.driver import SelectsPolicy, Setup
from cellconsole.cell.drivers.openpi_link import (
    LINK_ERRORS,
    ROUTER_HEADER,
    OpenpiLink,
    cut,
    full_url,
    listens,
    quiet,
)
from cellconsole.cell.drivers.shadow import Copy, Shadow
from cellconsole.cell.interfaces import Order, PolicyNotLoaded
from cellconsole.cell.shadow_log_format import SHADOW_LOG
from cellconsole.util.errors import Problem

NAME = "policies"
_POSE = "reset_pose"  # The robot's client takes its start pose from this key of the metadata.
_BUSY = Problem(NAME, "A policy's server is too busy to answer.", "Wait while it compiles, or restart it.")
_POSES_DIFFER = Problem(
    NAME,
    "The servers give different reset poses, and the robot can be told only one.",
    "Serve every policy with the same `reset_pose`.",
)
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


def _health(connection: ServerConnection, request: Request) -> Response | None:
    """Launch scripts wait for this, as they do with a real server."""
    return connection.respond(200, "OK\n") if request.path == "/healthz" else None


class OpenpiRouter(SelectsPolicy):
    def __init__(self, setup: Setup) -> None:
        router, policies, sealed, raw_log = setup.wiring.cell.openpi, setup.policies, setup.sealed, setup.log
        self._router, self._raw_log = router, raw_log
        self._urls = [policy.url for policy in policies if policy.url]
        self._shadow = Shadow(router.shadow, sealed / SHADOW_LOG, raw_log) if router.shadow else None
        self._server: Server | None = None
        self._metadata: dict[object, object] = {}  # What every server says. The rest could name a policy.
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
            answers = list(pool.map(self._greeting, self._urls))
        said = [each for each in answers if isinstance(each, dict)]
        self._metadata = {
            key: value
            for each in said
            for key, value in each.items()
            if all(o.get(key) == value for o in said)
        }
        if any(each.get(_POSE) != self._metadata.get(_POSE) for each in said):
            problems.append(_POSES_DIFFER)
        return [*problems, *dict.fromkeys(each for each in answers if isinstance(each, Problem))]

    def findings(self) -> list[str]:
        servers = "every server answers" if self._urls else "name the protocol to check its servers"
        found = [f"{servers}; the robot connects to {self._router.host}:{self._router.port}"]
        if url := self._router.shadow:
            silent = "does not answer, so trials would run without it"
            found.append(f"the shadow {'answers' if isinstance(self._greeting(url, 5), dict) else silent}")
        return found

    def select(self, order: Order, halt: Event) -> None:
        self.serve(False)
        self._selected, link = None, self._dial(order.policy.url or "", self._router.patience, halt)
        if isinstance(link, Problem):
            raise PolicyNotLoaded(link)
        if link.metadata.get(_POSE) != self._metadata.get(_POSE):
            link.close()
            raise PolicyNotLoaded(_POSES_DIFFER)
        self._selected = _Route(link, order)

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
            process_request=_health,
            compression=None,
            max_size=None,
            ping_interval=None,
            close_timeout=0.05,
            logger=quiet,
        )
        Thread(target=server.serve_forever, name="openpi", daemon=True).start()
        return server

    def _dial(self, url: str, patience: float, halt: Event) -> OpenpiLink | Problem:
        """A server that is inferring takes the connection, and says nothing until it has finished."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return OpenpiLink(url, patience=min(patience, 5))
            except LINK_ERRORS as error:
                self._raw_log(f"{NAME}: {url}: {error!r}")
                if not (isinstance(error, TimeoutError) and listens(url)):
                    return _UNREACHABLE
                if time.monotonic() > deadline or halt.is_set():
                    return _BUSY

    def _greeting(self, url: str, patience: float | None = None) -> dict[object, object] | Problem:
        if isinstance(link := self._dial(url, patience or self._router.patience, Event()), Problem):
            return link
        link.close()
        return link.metadata

    def _attend(self, client: ServerConnection) -> None:
        self._clients.add(client)
        with suppress(*LINK_ERRORS):
            client.send(msgpack.packb(self._metadata))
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
