"""Conversions of single frames. A picture is a BGR array."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellconsole.video.libraries import av, cv2

Picture = NDArray[Any]

BLACK_LEVEL = 20  # of 255


def to_planes(picture: Picture) -> Picture:
    """As yuv420p, which needs even sides: an odd one repeats its last row or column."""
    height, width = picture.shape[:2]
    if height % 2 or width % 2:
        picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)


def is_black(picture: Picture) -> bool:
    """A bright fiftieth is allowed, because a covered camera may still print its clock on the frame."""
    step = max(1, picture.shape[1] // 64)
    sample = picture[::step, ::step]
    return bool(np.count_nonzero(sample > BLACK_LEVEL) < sample.size / 50)


def to_jpeg(picture: Picture) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def from_jpeg(content: bytes) -> Picture | None:
    # Not OpenCV: its libjpeg reports damaged data on stderr, and no setting stops that.
    try:
        frames = av.CodecContext.create("mjpeg", "r").decode(av.Packet(content))
        return frames[0].to_ndarray(format="bgr24") if frames else None
    except av.FFmpegError:
        return None


def as_photo(content: bytes, longest: int = 1280) -> bytes | None:
    """Any picture that OpenCV reads, as an upright JPEG without its metadata."""
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    if picture is None:
        return None
    scale = min(longest / max(picture.shape[:2]), 1)
    return to_jpeg(resized(picture, *(max(round(side * scale), 1) for side in picture.shape[1::-1])))


def read_jpeg(path: Path) -> Picture | None:
    try:
        return from_jpeg(path.read_bytes())
    except OSError:
        return None


def resized(picture: Picture, width: int, height: int) -> Picture:
    # Averaging by area is slow at uneven ratios, so it is left only the last step.
    if picture.shape[1] > 4 * width:
        picture = cv2.resize(picture, (4 * width, 4 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def preview(picture: Picture, width: int, height: int, overlay: Picture | None) -> Picture:
    rows, columns = picture.shape[:2]
    scale = min(width / columns, height / rows)
    size = max(1, round(columns * scale)), max(1, round(rows * scale))
    small = resized(picture, *size)
    if overlay is not None:
        small = cv2.addWeighted(small, 0.5, resized(overlay, *size), 0.5, 0)
    return cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
