"""One connection to a camera."""

import socket
import ssl
import sys
import time
from collections.abc import Callable, Generator
from typing import Any
from urllib.parse import urlsplit

from cellconsole.spec.camera import Camera
from cellconsole.util.passwords import resolve
from cellconsole.video.device_nodes import require_colour
from cellconsole.video.interfaces import CameraError
from cellconsole.video.libraries import cv2
from cellconsole.video.packets import packets
from cellconsole.video.picture import Picture, from_jpeg, to_planes

OPEN_TIMEOUT = 5.0
READ_TIMEOUT = 3.0
CATCH_UP = 1.0
SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
# Windows' default, Media Foundation, takes up to 20 s to open a camera.
_BACKENDS = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_DSHOW}
_UNTRUSTED = (
    "Its certificate is not trusted, as when it is self-signed.",
    "Use its rtsp:// or http:// address on the cell's own network, or give it a trusted certificate.",
)


def _open_stream(address: str) -> cv2.VideoCapture:
    if not address.lower().startswith(SCHEMES):
        raise ConnectionError(f"the address starts with none of {', '.join(SCHEMES)}")
    # The timeouts are refused once the capture exists. Each decoding thread would add a frame of delay.
    settings = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: int(OPEN_TIMEOUT * 1000),
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: int(READ_TIMEOUT * 1000),
        cv2.CAP_PROP_N_THREADS: 1,
    }
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, [each for pair in settings.items() for each in pair])


def _open_device(camera: Camera, source: int | str) -> cv2.VideoCapture:
    linux = sys.platform == "linux"
    capture = cv2.VideoCapture(source, _BACKENDS.get(sys.platform, cv2.CAP_ANY))
    # Uncompressed 720p at 30 frames a second does not fit through USB 2.
    mjpeg = cv2.VideoWriter.fourcc(*"MJPG")
    wishes = {
        cv2.CAP_PROP_FOURCC: mjpeg,
        cv2.CAP_PROP_FRAME_WIDTH: camera.width,
        cv2.CAP_PROP_FRAME_HEIGHT: camera.height,
        cv2.CAP_PROP_FPS: camera.fps,
    }
    for setting, value in wishes.items():
        if value is not None:
            capture.set(setting, value)
    if linux and capture.get(cv2.CAP_PROP_FOURCC) == mjpeg:
        # Take the JPEG undecoded, for the reason given in `from_jpeg`.
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    return capture


def _skip_backlog(capture: cv2.VideoCapture) -> None:
    """Frames that piled up while the stream was probed come all at once, and would be timed wrongly."""
    deadline = time.monotonic() + CATCH_UP
    while (asked := time.monotonic()) < deadline:
        worked = time.thread_time()
        if not capture.grab() or time.monotonic() - asked > time.thread_time() - worked + 0.005:
            return


def _require_trust(address: str) -> None:
    """OpenCV does not say why it could not open a stream."""
    parts = urlsplit(address)
    if port := {"https": 443, "rtsps": 322}.get(parts.scheme):
        try:
            with socket.create_connection((parts.hostname, parts.port or port), OPEN_TIMEOUT) as link:
                ssl.create_default_context().wrap_socket(link, server_hostname=parts.hostname).close()
        except ssl.SSLCertVerificationError as error:
            raise CameraError(*_UNTRUSTED) from error


def frames(camera: Camera, watched: Callable[[], bool]) -> Generator[tuple[Any, Picture | None], None, None]:
    """What to record of each frame as it arrives, and its picture if that was decoded.

    Raises once the camera is gone.
    """
    source = resolve(camera.source) if isinstance(camera.source, str) else camera.source
    if str(source).lower().startswith("rtsp://"):
        yield from packets(str(source), (OPEN_TIMEOUT, READ_TIMEOUT), watched)
    capture = (
        _open_stream(source) if isinstance(source, str) and "://" in source else _open_device(camera, source)
    )
    try:
        if not capture.isOpened():
            _require_trust(str(source))
            require_colour(source)
            raise ConnectionError("it could not be opened")
        _skip_backlog(capture)
        while True:
            asked = time.monotonic()
            delivered, picture = capture.read()
            # After a timeout, a stalled RTSP stream still hands over the old frames in its decoder.
            if not delivered or time.monotonic() - asked >= READ_TIMEOUT:
                raise ConnectionError("it stopped sending frames")
            if (whole := picture if picture.ndim == 3 else from_jpeg(picture.tobytes())) is not None:
                yield to_planes(whole), whole
    finally:
        capture.release()
