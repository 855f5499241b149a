"""An MJPEG server on loopback, which lets a simulation stand in for a network camera."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import cv2

CameraFault = Literal["stall", "frozen", "black", "moved", "gone"]

_HOST = "127.0.0.1"
_RESPONSE = (
    b"HTTP/1.0 200 OK\r\nCache-Control: no-store\r\n"
    b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
)
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
_LONGEST_REQUEST = 65536


class _Viewer:
    """One client. It never blocks: a slow one misses frames and holds up nobody else."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.connection = connection
        self._request = b""
        self._unsent = _RESPONSE

    def offer(self, part: bytes | None) -> bool:
        """Send a frame, if there is one and room for it. False once the client has left."""
        try:
            with suppress(BlockingIOError):
                received = self.connection.recv(_LONGEST_REQUEST)
                self._request += received
                if not received or len(self._request) > _LONGEST_REQUEST:
                    return False
            if part is not None and b"\r\n\r\n" in self._request:
                with suppress(BlockingIOError):
                    self._flush()
                    self._unsent = part
                    self._flush()
        except OSError:
            return False
        return True

    def _flush(self) -> None:
        while self._unsent:
            self._unsent = self._unsent[self.connection.send(self._unsent) :]


class MjpegServer:
    """Serves what `draw` gives at `url`. A change of `fault` takes effect with the next frame."""

    def __init__(self, draw: Callable[[CameraFault | None], Any], fps: float, port: int) -> None:
        self.fault: CameraFault | None = None
        self._draw, self._period, self._port = draw, 1 / fps, port
        self._listener: socket.socket | None = None
        self._viewers: list[_Viewer] = []
        self._last_part: bytes | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="sim-camera", daemon=True)

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self._port}/stream.mjpg"

    def start(self) -> None:
        self._listen()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()

    def _serve(self) -> None:
        due = time.monotonic()
        try:
            while not self._closing.wait(due - time.monotonic()):
                due = max(due + self._period, time.monotonic())
                self._tick(self.fault)
        finally:
            self._hang_up()

    def _tick(self, fault: CameraFault | None) -> None:
        if fault == "gone":
            self._hang_up()
            return
        # Either nobody else is waiting, or the port was taken during "gone": the next tick tries again.
        with suppress(OSError):
            listener = self._listener or self._listen()
            while True:
                self._viewers.append(_Viewer(listener.accept()[0]))
        fault = self.fault  # Again, so that whoever connected after a change sees nothing from before it.
        part = self._film(fault) if self._viewers and fault != "stall" else None
        for viewer in list(self._viewers):
            if not viewer.offer(part):
                viewer.connection.close()
                self._viewers.remove(viewer)

    def _film(self, fault: CameraFault | None) -> bytes:
        if fault != "frozen" or self._last_part is None:
            image = self._draw(fault)
            if fault == "moved":
                shift = image.shape[1] // 10
                image[:] = cv2.copyMakeBorder(image[:, :-shift], 0, 0, shift, 0, cv2.BORDER_REPLICATE)
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
            self._last_part = _PART % (len(jpeg), jpeg)
        return self._last_part

    def _listen(self) -> socket.socket:
        self._listener = socket.create_server((_HOST, self._port))
        self._listener.setblocking(False)
        self._port = self._listener.getsockname()[1]
        return self._listener

    def _hang_up(self) -> None:
        if self._listener is not None:
            self._listener.close()
            self._listener = None
        while self._viewers:
            self._viewers.pop().connection.close()
