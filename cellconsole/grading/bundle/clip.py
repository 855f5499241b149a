"""A sealed clip as a bundle holds it: the same video, without its metadata and under another hash.

The recorder has already put the index first and left every date out. So only the container's boxes are
rewritten here, at the speed of a copy; passing each packet through FFmpeg takes several times as long.
"""

import secrets
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import BinaryIO

from cellconsole.video.remux import open_clip, whole_packets

_HEADER = 8


def salted(clip: Path) -> Iterator[bytes]:
    """The metadata becomes padding of the same size, so that the index stays true. The salt goes last."""
    with clip.open("rb") as file:
        start, end = _find(file, b"udta", *_find(file, b"moov", 0, clip.stat().st_size))
        file.seek(0)
        if start < end:
            yield file.read(start - _HEADER) + _padding(bytes(end - start))
            file.seek(end)
        while block := file.read(1 << 20):
            yield block
    yield _padding(secrets.token_bytes(16))


def frame_rate(clip: Path) -> float:
    """By the median gap between frames, since frames that were lost would lower the mean."""
    with open_clip(clip) as container:
        ticks = sorted(each.pts for each in islice(whole_packets(container), 60))
        gaps = [later - earlier for earlier, later in pairwise(ticks) if later > earlier]
        tick = container.streams.video[0].time_base
    return round(1 / (median(gaps) * float(tick)), 2) if gaps and tick else 30


def _find(file: BinaryIO, kind: bytes, start: int, end: int) -> tuple[int, int]:
    """Where the content of the first such box lies. It is empty if there is none."""
    while start + _HEADER <= end:
        file.seek(start)
        size = int.from_bytes(file.read(4))
        if file.read(4) == kind:
            return start + _HEADER, start + size
        start += size if size >= _HEADER else end
    return 0, 0


def _padding(content: bytes) -> bytes:
    return (_HEADER + len(content)).to_bytes(4) + b"free" + content
