"""One websocket to a rosbridge server, which speaks version 2 of the rosbridge protocol.

Before release 2.2.0, rosbridge works through each client's messages in order, and a goal or a service
call holds up all that follow it. A rejected goal holds them up for ever. So whatever may block gets a
link of its own. Closing a link drops the messages that still wait in its queue.
"""

import json
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from cellconsole import drivers
from cellconsole.util.errors import needs_extra

with needs_extra("ros2"):
    from websockets.exceptions import WebSocketException
    from websockets.sync.client import connect

NAME = "ros2"
NO_LINK = drivers.Problem(NAME, "No link to rosbridge.", "Check that rosbridge_server runs, and its url.")
_PING = 0.5

Message = dict[str, Any]


class Link:
    """Raises DeviceError if it cannot be opened. It ends when a ping goes unanswered for `silence` seconds.

    It never reconnects, so nothing that is sent on it can arrive late or twice.
    """

    def __init__(self, url: str, silence: float, log: Callable[[str], None]) -> None:
        self._log = log
        self._replies: dict[str, Future[Message]] = {}
        self._listeners: dict[str, Callable[[Message], None]] = {}
        try:
            self._socket = connect(
                url,
                proxy=None,
                open_timeout=silence,
                ping_interval=_PING,
                ping_timeout=silence,
                close_timeout=0.1,
                max_size=None,
            )
        except (OSError, WebSocketException) as error:
            raise drivers.DeviceError(NO_LINK) from error
        self._reader = Thread(target=self._read, name="rosbridge", daemon=True)
        self._reader.start()

    @property
    def is_open(self) -> bool:
        return self._reader.is_alive()

    def close(self) -> None:
        self._socket.close()

    def send(self, op: str, **fields: object) -> None:
        with suppress(OSError, WebSocketException):  # `is_open` shows it.
            self._socket.send(json.dumps({"op": op, **fields}))

    def subscribe(self, topic: str, kind: str, listener: Callable[[Message], None]) -> None:
        self._listeners[topic] = listener
        self.send("subscribe", topic=topic, type=kind)

    def request(self, op: str, request_id: str | None = None, **fields: object) -> Future[Message]:
        """Send a service call or a goal. The reply is the whole message, and may never come."""
        request_id = request_id or secrets.token_hex(8)
        self._replies[request_id] = reply = Future[Message]()
        self.send(op, id=request_id, **fields)
        return reply

    def call(self, service: str, kind: str, values: Message, timeout: float) -> Future[Message]:
        """From release 2.2.0, rosbridge ends a call after 5 s unless it is given a timeout."""
        return self.request("call_service", service=service, type=kind, args=values, timeout=timeout)

    def await_reply(
        self, reply: Future[Message], timeout: float, halt: Event | None = None
    ) -> Message | None:
        """None if it did not come in time, the link ended, or `halt` was set."""
        deadline = time.monotonic() + timeout
        while self.is_open and time.monotonic() < deadline and not (reply.done() or (halt and halt.is_set())):
            wait([reply], 0.01)
        return reply.result() if reply.done() else None

    def _read(self) -> None:
        try:
            for message in map(json.loads, self._socket):
                if message["op"] == "publish" and message["topic"] in self._listeners:
                    self._listeners[message["topic"]](message["msg"])
                elif (
                    message["op"] in ("service_response", "action_result") and message["id"] in self._replies
                ):
                    self._replies.pop(message["id"]).set_result(message)
        except (OSError, WebSocketException, ValueError, LookupError, TypeError) as error:
            self._log(f"the link to rosbridge ended: {error!r}")
            self.close()
