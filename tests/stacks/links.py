"""A TCP relay on loopback that spoils the link on request."""

import select
import socket
import time
from contextlib import suppress
from threading import Thread


class Relay:
    """`fault` spoils the next data that `when(data, upstream)` picks. While `cut`, nothing connects.

    All data waits for `delay` seconds.
    """

    def __init__(self, port):
        self._target, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.port, self.cut, self.fault, self.when = self._listener.getsockname()[1], False, None, None
        self.seen, self.delay, self._silenced_at = b"", 0, 0.0
        Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        """The links that are open now carry nothing more, and neither end is told."""
        self._silenced_at = time.monotonic()

    def close(self):
        self.cut = True
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, near):
        opened = time.monotonic()
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.cut:
                for source in select.select([near, far], [], [], 0.02)[0]:
                    data, sink, fault = source.recv(65536), far if source is near else near, None
                    if self.fault and self.when(data, source is near):
                        fault, self.fault = self.fault, None
                    if not data or fault == "dropped":
                        return
                    if opened < self._silenced_at:
                        continue
                    self.seen = (self.seen + data)[-100_000:]
                    time.sleep(self.delay + 1.2 * (fault == "late"))
                    sink.sendall(data * {"lost": 0, "duplicated": 2}.get(fault, 1))
