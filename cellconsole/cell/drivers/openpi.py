"""An openpi router: the robot's client connects here, and each trial's requests go to that trial's server.

Outside an episode a request is refused, never held: its answer would be an action for an old observation.
"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from threading import Event, Lock, Thread

import msgpack
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from cellconsole.cell.driver import SelectsPolicy, Setup
from cellconsole.cell.drivers.openpi_identity import SERVERS_FILE, KnownServers
from cellconsole.cell.drivers.openpi_link import (
    LINK_ERRORS,
    ROUTER_HEADER,
    OpenpiLink,
    cut,
    listens,
    quiet,
    refused_login,
    server_of,
)
from cellconsole.cell.drivers.shadow import Copy, Shadow
from cellconsole.cell.interfaces import DeviceError, Order, PolicyNotLoaded
from cellconsole.cell.shadow_log_format import SHADOW_LOG
from cellconsole.spec.cellfile import Router
from cellconsole.spec.protocol import Policy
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
_LOCKED = Problem(
    NAME, "A policy's server refuses its API key, or wants one.", "Check each policy's `api_key`."
)
_ONE_SERVER = Problem(
    NAME, "Two policies have the same server.", "Give each policy's `url` a server of its own."
)
_REPLACED = Problem(
    NAME,
    "A policy's server has changed its metadata, so it may be serving another checkpoint.",
    "Call an engineer, who can restart it with its checkpoint. sealed/devices.log has the difference.",
)
_UNRECORDED = Problem(
    NAME, f"sealed/{SERVERS_FILE} cannot be read or written.", "Check the disk, or restore it."
)
_UNANSWERED = Problem(
    NAME, "The policy's server gave no action, so that was no trial.", "Check every server."
)
_UNASKED = Problem(
    "openpi",
    "The robot's client asked for no action, so that was no trial.",
    "Check that it connects to the router, and does not wait for typed input.",
)
_ALIKE = (
    "Two servers have the same metadata, so one that is restarted with the other's checkpoint would pass "
    "unnoticed. Put the checkpoint's name in each server's metadata."
)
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
    asked: bool = False
    answered: bool = False  # The robot has been given an action.
    failed: bool = False
    steps: Iterator[int] = field(default_factory=count)
    turn: Lock = field(default_factory=Lock)


def _health(connection: ServerConnection, request: Request) -> Response | None:
    """Launch scripts wait for this, as they do with a real server."""
    return connection.respond(200, "OK\n") if request.path == "/healthz" else None


class OpenpiRouter(SelectsPolicy):
    """It selects a policy by choosing the server that the robot's requests go to."""

    Settings = Router

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        router: Router = setup.settings
        policies, sealed, raw_log = setup.policies, setup.sealed, setup.log
        self._router, self._raw_log = router, raw_log
        self._policies = [policy for policy in policies if policy.url]
        self._known, self._alike = KnownServers(sealed), False
        self._shadow = (
            Shadow(router.shadow, router.shadow_api_key, sealed / SHADOW_LOG, raw_log)
            if router.shadow
            else None
        )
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
        problems += self._shared_servers(self._policies)
        with ThreadPoolExecutor() as pool:
            answers = list(
                pool.map(lambda policy: self._greeting(policy.url, policy.api_key), self._policies)
            )
        said = [each for each in answers if isinstance(each, dict)]
        self._alike = any(said.count(metadata) > 1 for metadata in said)
        for place, (policy, answer) in enumerate(zip(self._policies, answers, strict=True)):
            if isinstance(answer, dict) and not problems:
                answers[place] = self._identify(policy, answer) or answer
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
        servers = "every server answers" if self._policies else "name the protocol to check its servers"
        found = [f"{servers}; the robot connects to {self._router.host}:{self._router.port}"]
        if url := self._router.shadow:
            silent = "does not answer, so trials would run without it"
            answers = isinstance(self._greeting(url, self._router.shadow_api_key, 5), dict)
            found.append(f"the shadow {'answers' if answers else silent}")
        return found

    def warnings(self) -> list[str]:
        return [_ALIKE] if self._alike else []

    def select(self, order: Order, halt: Event) -> None:
        self.serve(False)
        self._selected, policy = None, order.policy
        if problems := self._shared_servers(order.policies):  # After an amendment.
            raise DeviceError(problems[0])
        link = self._dial(policy.url or "", policy.api_key, self._router.patience, halt)
        if isinstance(link, Problem):
            raise PolicyNotLoaded(link)
        if link.metadata.get(_POSE) != self._metadata.get(_POSE):
            link.close()
            raise PolicyNotLoaded(_POSES_DIFFER)
        if problem := self._identify(policy, link.metadata):
            link.close()
            raise DeviceError(problem)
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

    def unserved(self) -> Problem | None:
        route = self._selected
        if route is None or route.answered or route.failed:
            return None
        return _UNANSWERED if route.asked else _UNASKED

    def close(self) -> None:
        self.serve(False)
        for client in list(self._clients):
            cut(client)
        if self._server:
            self._server.shutdown()
            self._server = None
        if self._shadow:
            self._shadow.close()

    def _shared_servers(self, policies: Sequence[Policy]) -> list[Problem]:
        """A hosted address may lead to another server for each API key."""
        servers = [(server_of(policy.url), policy.api_key) for policy in policies if policy.url]
        problems = [_ONE_SERVER] if len(set(servers)) < len(servers) else []
        if (shadow := self._router.shadow) and (server_of(shadow), self._router.shadow_api_key) in servers:
            problems.append(_SHARED)
        return problems

    def _identify(self, policy: Policy, metadata: dict[object, object]) -> Problem | None:
        """What is wrong, unless the server says of itself what it did when the session first reached it."""
        try:
            if not self._known.knows(policy):
                if isinstance(again := self._greeting(policy.url, policy.api_key), Problem):
                    return again
                self._known.learn(policy, metadata, again)
            differences = self._known.differences(policy, metadata)
        except (OSError, ValueError, LookupError, TypeError) as error:
            self._raw_log(f"{NAME}: {SERVERS_FILE}: {error!r}")
            return _UNRECORDED
        for difference in differences:
            self._raw_log(f"{NAME}: {policy.url}: {difference}")
        return _REPLACED if differences else None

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

    def _dial(self, url: str, api_key: str | None, patience: float, halt: Event) -> OpenpiLink | Problem:
        """A server that is inferring takes the connection, and says nothing until it has finished."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return OpenpiLink(url, api_key, patience=min(patience, 5))
            except LINK_ERRORS as error:
                self._raw_log(f"{NAME}: {url}: {error!r}")
                if refused_login(error):
                    return _LOCKED
                if not (isinstance(error, TimeoutError) and listens(url)):
                    return _UNREACHABLE
                if time.monotonic() > deadline or halt.is_set():
                    return _BUSY

    def _greeting(
        self, url: str | None, api_key: str | None, patience: float | None = None
    ) -> dict[object, object] | Problem:
        link = self._dial(url or "", api_key, patience or self._router.patience, Event())
        if isinstance(link, Problem):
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
        route.asked = True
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
        route.answered = True
        return reply
