"""MediaMTX on loopback, and a camera that publishes H.264 to it."""

import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import count
from threading import Event, Thread

import av
import numpy as np

from tests.support import free_port, need, until


def encoded(size, frames, *, moving=True, **options):
    """One group of pictures. A bright bar's place tells each frame's number."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = *size, "yuv420p", Fraction(1, 30)
    encoder.options = {
        "preset": "veryfast",
        "tune": "zerolatency",
        "g": "1000",
        "sc_threshold": "0",
    } | options
    draw = np.random.default_rng(0)
    scene = draw.integers(60, 160, (size[1] // 4, size[0] // 4, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    for number in range(frames):
        picture = np.roll(scene, 2 * number * moving, 0)
        picture[:, 8 * number * moving :][:, :8] = 255
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        frame.pts = number
        yield from ((bytes(each), each.is_keyframe) for each in encoder.encode(frame))
    yield from ((bytes(each), each.is_keyframe) for each in encoder.encode(None))


class Mediamtx(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.port, self._file = free_port(), folder / "mediamtx.yml"
        off = "".join(f"{each}: false\n" for each in ("rtmp", "hls", "webrtc", "srt"))
        self._file.write_text(
            f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n{off}paths: {{all_others: }}\n"
        )
        self.start()

    def start(self):
        def listens():
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        self.process = self.enter_context(
            subprocess.Popen([need("mediamtx"), self._file], stdout=subprocess.DEVNULL)
        )
        self.callback(self.process.kill)
        until(listens)

    def camera(self, name, size, groups):
        made = Publisher(f"rtsp://127.0.0.1:{self.port}/{name}", size, groups)
        self.callback(made.close)
        return made


class Publisher:
    """It sends `groups` of packets in turn at 30 a second, and connects again when it must."""

    def __init__(self, url, size, groups):
        self.url, self.groups, self.stalled, self.sent, self._size = url, groups, False, 0, size
        self.reorders = False  # Whether its timestamps say that frames are shown in another order.
        self._closed = Event()
        self._thread = Thread(target=self._keep_sending, daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    def _keep_sending(self):
        while not self._closed.wait(0.1):
            options = {"rtsp_transport": "tcp"}
            with suppress(av.FFmpegError), av.open(self.url, "w", format="rtsp", options=options) as out:
                stream = out.add_mux_stream(
                    "h264", width=self._size[0], height=self._size[1], time_base=Fraction(1, 30)
                )
                began = time.monotonic()
                packets = (each for lap in count() for each in self.groups[lap % len(self.groups)])
                for number, (content, key) in enumerate(packets):
                    if self._closed.wait(max(began + number / 30 - time.monotonic(), 0)):
                        return
                    packet = av.Packet(content)
                    packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 30), key
                    packet.pts, packet.dts = number + 2 * (self.reorders and number % 2), number
                    if not self.stalled:
                        out.mux(packet)
                        self.sent += 1
