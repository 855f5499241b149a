"""Copying a clip's packets into a new MP4, and reading a clip back."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cellconsole.util.files import replacing
from cellconsole.video.libraries import av


def open_clip(path: Path) -> av.container.InputContainer:
    # Naming the format keeps FFmpeg from taking the file for a playlist and opening what that lists.
    return av.open(str(path.absolute()), "r", format="mp4", metadata_errors="replace")


def whole_packets(container: av.container.InputContainer) -> Iterator[Any]:
    """The video's packets, up to where the file was cut off."""
    if not container.streams.video:
        return
    whole = True
    with suppress(av.InvalidDataError, av.EOFError):
        for packet in container.demux(video=0):  # To its end: PyAV leaks a packet if it is left early.
            whole = whole and not packet.is_corrupt and packet.size > 0
            if whole:
                yield packet


def remux(source: Path, target: Path, metadata: Mapping[str, str]) -> None:
    """With its index first, so that a browser can seek at once. `target` may be `source`.

    Raises OSError, and leaves `target` as it was.
    """
    options = {"movflags": "+faststart", "fflags": "+bitexact"}
    try:
        with (
            replacing(target) as draft,
            open_clip(source) as old,
            av.open(str(draft.absolute()), "w", format="mp4", container_options=options) as new,
        ):
            new.metadata.update(metadata)
            stream = None
            for packet in whole_packets(old):
                stream = stream or new.add_stream_from_template(packet.stream)
                packet.stream = stream
                new.mux(packet)
            if stream is None:
                raise OSError(f"{source} holds no video")
    except (av.FFmpegError, ValueError) as error:
        if isinstance(error, OSError):
            raise
        raise OSError(f"{source} is not a readable clip: {error}") from error


def remux_salted(source: Path, target: Path, salt: str) -> None:
    """The same video under another hash, with none of the original's metadata. Raises OSError."""
    remux(source, target, {"comment": salt})


def playable_seconds(path: Path) -> float | None:
    """The clip's length, or None unless every frame that it lists can be decoded."""
    try:
        with open_clip(path) as container:
            if not container.streams.video:
                return None
            stream = container.streams.video[0]
            count, seconds = 0, 0.0
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    return None
                count += 1
                seconds = frame.time + float(frame.duration * (frame.time_base or 0))
            return seconds if count >= max(1, stream.frames) else None
    except (av.FFmpegError, OSError, ValueError):
        return None


def last_frame(path: Path, width: int, height: int) -> Any:
    """As an RGB array of that size. Raises OSError."""
    try:
        with open_clip(path) as container:
            container.seek(container.duration or 0)
            (frame,) = deque(container.decode(video=0), 1)
            return frame.to_ndarray(format="rgb24", width=width, height=height, interpolation="AREA")
    except (av.FFmpegError, ValueError, IndexError) as error:
        raise OSError(f"{path} is not a readable clip") from error
