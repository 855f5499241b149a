"""Turning what the encoder left on disk into a finished, hashed clip."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from cellconsole.util.files import draft_of, file_hash, sync_file
from cellconsole.video.encode import PRE_ROLL_TAG
from cellconsole.video.interfaces import Clip
from cellconsole.video.libraries import av
from cellconsole.video.remux import open_clip, remux, whole_packets


def _boxes(path: Path) -> Iterator[tuple[bytes, int]]:
    """Each top-level box's type, and where its header says that it ends."""
    with path.open("rb") as file:
        while len(header := file.read(8)) == 8:
            yield header[4:], file.seek(max(0, int.from_bytes(header[:4]) - 8), 1)


def _fragmented(path: Path) -> bool:
    return next((kind for kind, _ in _boxes(path) if kind in (b"moof", b"mdat")), None) == b"moof"


def _drop_torn_fragment(path: Path) -> None:
    """In place, which needs no room."""
    size = path.stat().st_size
    os.truncate(path, max((end for kind, end in _boxes(path) if kind == b"mdat" and end <= size), default=0))


def _measure(path: Path) -> tuple[float, float]:
    """The clip's length and its pre-roll."""
    with open_clip(path) as container:
        ends = ((each.pts + each.duration) * each.time_base for each in whole_packets(container))
        seconds = float(max(ends, default=0))
        comment = container.metadata.get("comment", "")
    if not seconds:
        raise ValueError("it holds no whole frame")
    pre_roll = float(comment.removeprefix(PRE_ROLL_TAG)) if comment.startswith(PRE_ROLL_TAG) else 0.0
    return seconds, min(pre_roll, seconds)


def seal(camera: str, path: Path, complete: bool, log: Callable[[str], None]) -> Clip | None:
    """None if nothing can be played. A sealed clip is left as it is, so its hash holds."""
    still = path.with_suffix(".jpg")
    try:
        draft_of(still).unlink(missing_ok=True)  # A console that was killed may have left one.
        if _fragmented(path):
            try:
                remux(path, path, {"comment": f"{PRE_ROLL_TAG}{_measure(path)[1]:.3f}"})
            except OSError as error:
                # There may be no room for the copy. The whole fragments play as they are.
                log(repr(error))
                _drop_torn_fragment(path)
                sync_file(path)
                complete = False
        seconds, pre_roll = _measure(path)
        kept = (still, file_hash(still)) if still.is_file() else (None, None)
        return Clip(camera, path, file_hash(path), seconds, pre_roll, complete, *kept)
    except (av.FFmpegError, OSError, ValueError) as error:
        log(repr(error))
        return None
