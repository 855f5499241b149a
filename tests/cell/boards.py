"""Scripted serial devices on pseudo-terminals. They share no code with the drivers."""

import os
import select
import tty
from threading import Event, Thread


def with_crc(frame):
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return frame + crc.to_bytes(2, "little")


class Board:
    """`answer` is given each whole request. `port` keeps its name when it is plugged in again."""

    def __init__(self, port):
        self.port, self.received, self.resets = port, b"", 0
        self.moving = self.hangs = self.deaf = False  # One that is deaf does not obey a stop.
        self.plug()

    def plug(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.port.symlink_to(os.ttyname(self._theirs))
        self._unplugged, self._pending = Event(), b""
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        if not self._unplugged.is_set():
            self._unplugged.set()
            self._thread.join()
            self.port.unlink()
            os.close(self._ours)
            os.close(self._theirs)

    def say(self, data):
        os.write(self._ours, data)

    def length(self, pending):
        return pending.find(b"\n") + 1

    def answer(self, request):
        return b""

    def _serve(self):
        while not self._unplugged.is_set():
            if select.select([self._ours], [], [], 0.01)[0]:
                data = os.read(self._ours, 4096)
                self.received += data
                self._pending += data
                while self._pending and 0 < (length := self.length(self._pending)) <= len(self._pending):
                    request, self._pending = self._pending[:length], self._pending[length:]
                    self.say(self.answer(request))


class Nest(Board):
    def answer(self, request):
        match request.split():
            case [b"ID", seq]:
                return b"BUSY " * self.moving + b"CELLFIX 1 " + seq + b"\r\n"
            case [b"RESET", seq, _]:
                self.moving, self.resets = self.hangs, self.resets + 1
                return b"" if self.hangs else b"OK " + seq + b"\r\n"
            case [b"STOP"] if not self.deaf:
                self.moving = False
        return b""


class Grbl(Board):
    """GRBL 1.1 on one axis. `at` is where the stage truly stands, and `zero` where GRBL thinks 0 is."""

    held = homing = False
    switches = alarm = True
    at = zero = 0.0

    def reboot(self):
        self.zero, self.alarm, self.held, self.moving = self.at, self.switches, False, False

    def length(self, pending):
        return 1 if pending[:1] in b"?!\x18" else super().length(pending)

    def answer(self, request):
        if request == b"?":
            state = b"Alarm" if self.alarm else b"Hold:0" if self.held else b"Run" if self.moving else b"Idle"
            return b"" if self.homing else b"<" + state + b"|MPos:0.000,0.000,0.000|FS:0,0>\r\n"
        if request == b"!":
            if not (self.homing or self.alarm or self.deaf):
                self.held, self.moving = True, False
            return b""
        if request == b"\x18":
            self.alarm |= self.moving
            self.held = self.moving = self.homing = False
            return b"\r\nGrbl 1.1h ['$' for help]\r\n"
        if request.startswith(b"$H"):
            if not self.switches:
                return b"error:5\r\n"
            self.homing = self.moving = self.hangs == "homing"
            self.at, self.zero, self.alarm = 0.0, 0.0, self.homing
            return b"" if self.homing else b"ok\r\n"
        if self.alarm:
            return b"error:9\r\n"
        if request.startswith(b"G92"):
            self.zero = self.at
        if request.startswith(b"G90"):
            self.moving, self.resets = self.hangs, self.resets + 1
            self.at = self.zero + float(request.partition(b"X")[2])
        return b"" if request.startswith(b"G4") and self.moving else b"ok\r\n"


class Lcus(Board):
    def length(self, pending):
        return 4

    def answer(self, request):
        self.moving = bool(request[2])
        self.resets += request[2]
        return b""


class Waveshare(Board):
    def length(self, pending):
        return 8

    def answer(self, request):
        if request[1] == 1:
            return with_crc(bytes([request[0], 1, 1, self.moving]))
        self.resets += request[2] == 2
        self.moving = request[2] == 2 or (self.moving and self.deaf)
        return request
