"""A shadow policy: it is sent copies of the robot's requests, and its replies go to a log and nowhere else.

The router only ever calls `offer`, which returns nothing and waits for neither the network nor the disk.
"""

import json
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

import msgpack
import numpy as np

from cellconsole.cell.driver import RawLog
from cellconsole.cell.drivers.openpi_link import LINK_ERRORS, OpenpiLink
from cellconsole.cell.interfaces import Order
from cellconsole.cell.shadow_log_format import FORMAT

BACKLOG = 32  # Requests that may wait for a slow shadow. Each holds camera images.
_LARGEST_REPLY = 2**20  # Decoding more would keep the interpreter from the robot's requests.
_REPLY_TIMEOUT = 60.0  # A server's first inference can include compiling its model.
_LAST_CHANCE = 1.0  # For the backlog, when the console closes.


@dataclass(frozen=True)
class Copy:
    """One request, and the reply that the robot was given."""

    order: Order
    step: int
    seconds: float
    request: str | bytes
    executed: bytes


class Shadow:
    def __init__(self, url: str, api_key: str | None, log: Path, raw_log: RawLog) -> None:
        self._url, self._api_key, self._log, self._raw_log = url, api_key, log, raw_log
        self._waiting: SimpleQueue[Copy | None] = SimpleQueue()
        self._missed: Counter[tuple[str, str]] = Counter()
        self._counting, self._closed = Lock(), Event()
        self._link: OpenpiLink | None = None
        self._worker = Thread(target=self._work, name="shadow", daemon=True)
        self._worker.start()

    def offer(self, copy: Copy) -> None:
        if self._waiting.qsize() < BACKLOG:
            self._waiting.put(copy)
        else:
            self._miss(copy)

    def close(self) -> None:
        self._waiting.put(None)
        self._worker.join(_LAST_CHANCE)
        self._closed.set()
        while self._worker.is_alive():
            self._hang_up()
            self._worker.join(0.05)

    def _work(self) -> None:
        while copy := self._waiting.get():
            line = None if self._closed.is_set() else self._compare(copy)
            if line is None:
                self._miss(copy)
            self._write([line] if line else [])
        self._write([])
        self._hang_up()

    def _compare(self, copy: Copy) -> dict[str, Any] | None:
        try:
            link = self._link = self._link or OpenpiLink(self._url, self._api_key, _LARGEST_REPLY)
            reply = link.ask(copy.request, _REPLY_TIMEOUT)
            if isinstance(reply, str):
                raise ValueError(reply)
            actions = {"executed": _actions(copy.executed), "proposed": _actions(reply)}
        except (*LINK_ERRORS, LookupError, TypeError) as error:
            self._raw_log(f"shadow: {error!r}")
            self._hang_up()  # Or a late reply would be taken for the next request's.
            return None
        where = {"episode": copy.order.ticket, "policy": copy.order.policy.name}
        return where | {"step": copy.step, "seconds": round(copy.seconds, 3)} | actions

    def _miss(self, copy: Copy) -> None:
        with self._counting:
            self._missed[copy.order.ticket, copy.order.policy.name] += 1

    def _write(self, lines: list[dict[str, Any]]) -> None:
        with self._counting:
            missed, self._missed = self._missed, Counter()
        lines += [{"episode": ticket, "policy": name, "missed": n} for (ticket, name), n in missed.items()]
        if not lines:
            return
        text = "".join(json.dumps({"format": FORMAT} | line, separators=(",", ":")) + "\n" for line in lines)
        try:
            with self._log.open("a+b") as file:
                if file.tell():
                    file.seek(-1, 2)
                    # A crash may have cut the last line short; the next must not join it.
                    text = text if file.read(1) == b"\n" else "\n" + text
                file.write(text.encode())
        except OSError as error:
            self._raw_log(f"shadow: {error!r}")

    def _hang_up(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()


def _actions(reply: bytes) -> list[list[float | None]]:
    """A reply's chunk, one row to an action. JSON has no NaN or infinity, so those are null."""
    found = msgpack.unpackb(reply)["actions"]
    if isinstance(found, dict):
        found = np.frombuffer(found[b"data"], np.dtype(found[b"dtype"])).reshape(found[b"shape"])
    chunk = np.atleast_1d(np.asarray(found, float))
    rows = chunk.reshape(-1, chunk.shape[-1]).tolist()
    return [[float(f"{value:.7g}") if math.isfinite(value) else None for value in row] for row in rows]
