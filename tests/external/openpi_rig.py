"""Policy servers that speak openpi's protocol on loopback, and a cell whose router stands before them."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread

import numpy as np
from openpi_client import msgpack_numpy
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from cellconsole.cell.assembly import assemble
from cellconsole.cell.interfaces import Order
from cellconsole.cell.rawlog import RawFile
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import load_wiring
from tests.support import free_port, until


class PolicyServer:
    """Its actions are `mark` plus the request's `tick`. It answers only while `gate` is set."""

    def __init__(self, name, mark):
        self.name, self.mark, self.fault, self.api_key = name, mark, None, None
        self.asked, self.gate, self._links = [], Event(), []
        self.gate.set()
        self.metadata, self.free = {}, Event()  # While it compiles, a real one answers no handshake.
        self.free.set()
        self._server = serve(
            self._attend,
            "127.0.0.1",
            0,
            process_request=self._wait,
            compression=None,
            max_size=None,
            close_timeout=0.1,
        )
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        Thread(target=self._server.serve_forever, daemon=True).start()

    def _wait(self, link, request):
        self.free.wait()
        if self.api_key and request.headers.get("Authorization") != f"Api-Key {self.api_key}":
            return link.respond(401, "Unauthorized")
        return None

    def _attend(self, link):
        self._links.append(link)
        with suppress(ConnectionClosed):
            link.send(msgpack_numpy.packb({"checkpoint": f"{self.name}-checkpoint"} | self.metadata))
            for request in link:
                self.asked.append(seen := msgpack_numpy.unpackb(request))
                self.gate.wait()
                actions = np.full((4, 3), self.mark + seen["tick"], np.float32)
                link.send(self.fault or msgpack_numpy.packb({"actions": actions}))

    def crash(self):
        for link in self._links:
            with suppress(OSError):
                link.socket.shutdown(socket.SHUT_RDWR)
        self.gate.set()
        self.free.set()
        self._server.shutdown()


class Rig(ExitStack):
    patience = 120

    def __init__(self, folder):
        super().__init__()
        self.folder, self.port, self.attempts = folder, free_port(), 0
        self.pool = self.enter_context(ThreadPoolExecutor())
        self.servers = [self.server("zebra", 100), self.server("quokka", 200)]
        self.policies = [Policy(name=each.name, url=each.url) for each in self.servers]

    def server(self, name, mark):
        server = PolicyServer(name, mark)
        self.callback(server.crash)
        return server

    def cell_file(self, shadow=None, episode=None):
        keys = {
            "drivers": {"select": "openpi"},
            "openpi": {"port": self.port, "shadow": shadow, "patience": self.patience},
        }
        if episode:
            keys["drivers"]["start"], keys["commands"] = "command", {"episode": episode}
        (self.folder / "cell.yaml").write_text(json.dumps(keys | {"simulated": True}))
        return self.folder / "cell.yaml"

    def wire(self, shadow=None, episode=None, sealed=None):
        sealed = sealed or self.folder
        wiring = load_wiring(self.cell_file(shadow, episode))
        self.cell = assemble(wiring, self.policies, sealed, RawFile(sealed / "devices.log"))
        self.callback(self.cell.close)
        return self.cell.connect()

    def client(self):
        return WebsocketClientPolicy("127.0.0.1", self.port)

    def select(self, policy):
        self.attempts += 1
        ticket = f"K7Q-{self.attempts}"
        order = Order(ticket, self.attempts, 1, "tray", "", {}, {}, 600, self.policies[policy])
        self.cell.select(order, Event())
        return order

    @contextmanager
    def episode(self, policy):
        """An episode that a person starts, and that runs until the block ends. Gives its future ending."""
        order, halt, started = self.select(policy), Event(), Event()
        ending = self.pool.submit(
            self.cell.run, order, self.cell.reserve("episode"), halt, lambda at=None: started.set()
        )
        try:
            until(lambda: self.cell.reading().prompt)
            self.cell.acknowledge()
            until(started.is_set)
            yield ending
        finally:
            halt.set()
            ending.result(30)

    def act(self, client, tick, **observation):
        """The one value that fills the chunk which the robot is given."""
        reply = self.pool.submit(client.infer, {"tick": tick, **observation}).result(30)
        (value,) = np.unique(reply["actions"])
        return value

    def shadow_log(self):
        log = self.folder / "shadow.jsonl"
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
