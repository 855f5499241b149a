"""The simulated controller, as a Modbus TCP server on loopback.

It builds its own frames, because it has to send wrong ones on request.
"""

import secrets
import socket
import struct
import time
from collections import deque
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Event, RLock, Thread
from typing import Literal

from cellconsole.cell.handshake import Done
from cellconsole.sim.programs import BitsProgram, Memory, SequenceProgram
from cellconsole.sim.robot import Robot

LinkFault = Literal[
    "lost_request",
    "lost_reply",
    "late_reply",
    "duplicated_reply",
    "wrong_function",
    "exception",
    "dropped_link",
]

_TABLES = {
    1: "coil",
    2: "discrete",
    3: "holding",
    4: "input",
    5: "coil",
    6: "holding",
    15: "coil",
    16: "holding",
}
_SCAN = 0.01


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


class SimPlc:
    def __init__(self, robot: Robot, port: int = 0) -> None:
        self.robot, self.lock = robot, RLock()
        self.faults: deque[LinkFault] = deque()  # Each spoils one request.
        self.only_on_writes = False  # Keep the faults for the requests that can move the robot.
        self.lateness = 0.7
        self.writes: deque[tuple[float, bytes]] = deque(maxlen=10_000)
        self._frozen_until = 0.0
        self._peers: set[socket.socket] = set()
        self._closed = Event()
        self._boot = secrets.randbelow(65535)
        self.reboot()
        plc = self

        class Handler(StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self) -> None:
                plc._peers.add(self.request)
                with suppress(OSError, struct.error):
                    while True:
                        number, _, length, unit = struct.unpack(">HHHB", self.rfile.read(7))
                        plc._serve(self.request, number, unit, self.rfile.read(max(length - 1, 1)))
                plc._peers.discard(self.request)

        self._server = _Server(("127.0.0.1", port), Handler)
        self.port: int = self._server.server_address[1]

    def start(self) -> None:
        Thread(target=self._server.serve_forever, args=(0.02,), name="sim-plc", daemon=True).start()
        Thread(target=self._cycle, name="sim-scan", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        self._drop_links()

    def reboot(self) -> None:
        """Everything is forgotten but the safety counters."""
        with self.lock:
            self.robot.end(Done.ABORTED)
            self._boot = self._boot % 65535 + 1
            self.memory = Memory()
            self._programs = (
                SequenceProgram(self.memory, self.robot, self._boot),
                BitsProgram(self.memory, self.robot),
            )
            self._scan()
        self._drop_links()

    def freeze(self, seconds: float) -> None:
        """The program stands still while Modbus goes on answering."""
        self._frozen_until = time.monotonic() + seconds

    def _drop_links(self) -> None:
        for peer in list(self._peers):
            with suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)

    def _cycle(self) -> None:
        while not self._closed.wait(_SCAN):
            self._scan()

    def _scan(self) -> None:
        with self.lock:
            if time.monotonic() >= self._frozen_until:
                self.robot.advance()
                for program in self._programs:
                    program.scan()

    def _serve(self, peer: socket.socket, number: int, unit: int, request: bytes) -> None:
        with self.lock:
            if not request:
                raise ConnectionError
            writes = request[0] > 4
            fault = self.faults.popleft() if self.faults and (writes or not self.only_on_writes) else None
            if fault == "lost_request":
                return
            if writes:
                self.writes.append((time.monotonic(), request))
            self._scan()
            reply = bytes([request[0] | 0x80, 6]) if fault == "exception" else self._answer(request)
            if writes:
                self._scan()
        if fault == "dropped_link":
            raise ConnectionError
        if fault == "late_reply":
            time.sleep(self.lateness)
        if fault == "wrong_function":
            reply = struct.pack(">BHH", 6, 0, 0) if writes else bytes([(request[0] - 1 ^ 1) + 1]) + reply[1:]
        frame = struct.pack(">HHHB", number, 0, len(reply) + 1, unit) + reply
        peer.sendall(b"" if fault == "lost_reply" else frame * (2 if fault == "duplicated_reply" else 1))

    def _answer(self, request: bytes) -> bytes:
        function = request[0]
        if function not in _TABLES:
            return bytes([function | 0x80, 1])
        address, count = struct.unpack(">HH", request[1:5])
        table: list[int] = getattr(self.memory, _TABLES[function])
        if address + (1 if function in (5, 6) else count) > len(table):
            return bytes([function | 0x80, 2])
        if function in (1, 2):
            packed = sum(bit << place for place, bit in enumerate(table[address : address + count]))
            return bytes([function, size := -(-count // 8)]) + packed.to_bytes(size, "little")
        if function in (3, 4):
            return struct.pack(f">BB{count}H", function, 2 * count, *table[address : address + count])
        if function == 15:
            bits = int.from_bytes(request[6:], "little")
            table[address : address + count] = (bits >> place & 1 for place in range(count))
        elif function == 16:
            table[address : address + count] = struct.unpack(f">{count}H", request[6:])
        else:
            table[address] = count if function == 6 else int(count != 0)
        return request[:5]
