"""A network camera on the loopback interface, and scenes for it to show."""

import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread

import numpy as np

from cellconsole.spec.camera import Camera
from cellconsole.video.libraries import cv2
from cellconsole.video.picture import to_jpeg


def scene(seed=0, width=160, height=120):
    """A table with things strewn over it."""
    random = np.random.default_rng(seed)
    picture = np.full((height, width, 3), 120, np.uint8)
    for _ in range(60):
        centre = random.uniform(0, 1, 2) * (width, height)
        box = (centre.tolist(), (random.uniform(0.03, 0.2, 2) * width).tolist(), random.uniform(0, 90))
        cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(int), random.integers(30, 220, 3).tolist())
    return picture


def noisy(picture, seed=0, sigma=2.5):
    noise = np.random.default_rng(seed).normal(0, sigma, picture.shape)
    return np.clip(picture + noise, 0, 255).astype(np.uint8)


def shifted(picture, across, down=0.0):
    """Both distances are shares of the width."""
    height, width = picture.shape[:2]
    move = np.float32([[1, 0, across * width], [0, 1, down * width]])
    return cv2.warpAffine(picture, move, (width, height), borderMode=cv2.BORDER_REFLECT)


class _Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        if not camera.plugged:
            self.send_error(503)
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        due = time.monotonic()
        with suppress(OSError):
            for index in count():
                if not camera.plugged:
                    return
                if not camera.stalled:
                    frames = camera.frames
                    frame = frames[index % len(frames)]
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(frame)
                    self.wfile.write(head + frame + b"\r\n")
                    camera.sent += 1
                due += 1 / camera.fps
                time.sleep(max(0, due - time.monotonic()))

    def log_message(self, *_):
        pass


class MjpegCamera(ThreadingHTTPServer):
    def __init__(self, picture=None, fps=30):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        self.fps, self.plugged, self.stalled, self.sent = fps, True, False, 0
        self.show(scene() if picture is None else picture)
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def show(self, picture, variants=5):
        self.frames = [to_jpeg(noisy(picture, seed)) for seed in range(variants)]

    def declared(self, name="top", **settings):
        return Camera(name=name, source=self.url, **settings)

    def __exit__(self, *_):
        self.plugged = False
        self.shutdown()
        self.server_close()
