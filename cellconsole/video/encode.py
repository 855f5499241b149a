"""Writing frames as H.264 in a fragmented MP4, which stays playable wherever it is cut off."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, Final

from cellconsole.util.files import replacing, sync_file
from cellconsole.util.system import sync_folder
from cellconsole.video.interfaces import Frame
from cellconsole.video.libraries import av
from cellconsole.video.picture import Picture, to_jpeg

MILLISECOND = Fraction(1, 1000)
KEYFRAME_EVERY = 1000  # ms
SYNC_EVERY = 5000  # ms
PRE_ROLL_TAG = "pre_roll="

ENCODER: Final = "libx264"
CONTAINER = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "250000",
    "flush_packets": "1",
    "fflags": "+bitexact",
}
# A fixed quantiser spares x264 its analysis of every frame for rate control.
# OpenCV converts by BT.601, and a player would assume BT.709 of an untagged 720p clip.
CODEC = {"preset": "ultrafast", "tune": "zerolatency", "qp": "27", "colorspace": "smpte170m"}


def has_encoder() -> bool:
    return ENCODER in av.codecs_available


def write_still(path: Path, picture: Picture) -> None:
    with replacing(path) as draft:
        draft.write_bytes(to_jpeg(picture))


def encode(path: Path, first: Frame, rest: Iterable[Frame], pre_roll: float) -> None:
    # A copied stream's header waits for the first keyframe, which has its parameters.
    options = CONTAINER | {"movflags": CONTAINER["movflags"] + "+delay_moov" * first.encoded}
    with av.open(str(path.absolute()), "w", format="mp4", container_options=options) as container:
        # Kept in the clip itself, so that recovery after a crash can still tell.
        container.metadata["comment"] = f"{PRE_ROLL_TAG}{pre_roll:.3f}"
        synced = 0
        for packet in (_copied if first.encoded else _encoded)(container, first, _stamped(first, rest)):
            # The muxer stretches each frame to the next, so this is the length of the last alone.
            packet.duration, stamp = 1, packet.pts
            container.mux(packet)
            if stamp - synced >= SYNC_EVERY:
                sync_file(path)
                sync_folder(path.parent)
                synced = stamp


def _stamped(first: Frame, rest: Iterable[Frame]) -> Iterator[tuple[int, Any]]:
    stamp = -1
    for frame in chain([first], rest):
        stamp = max(stamp + 1, round((frame.at - first.at) * 1000))
        yield stamp, frame.planes


def _encoded(container: Any, first: Frame, frames: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    stream = container.add_stream(ENCODER, rate=30, options=CODEC)
    stream.width, stream.height = first.planes.shape[1], first.planes.shape[0] * 2 // 3
    stream.pix_fmt = "yuv420p"
    stream.time_base = stream.codec_context.time_base = MILLISECOND
    stream.codec_context.thread_count = 1
    keyed = 0
    for stamp, planes in frames:
        image = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        image.pts, image.time_base = stamp, MILLISECOND
        if stamp - keyed >= KEYFRAME_EVERY:
            image.pict_type, keyed = av.video.frame.PictureType.I, stamp
        yield from stream.encode(image)
    yield from stream.encode(None)


def _copied(container: Any, first: Frame, frames: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    width, height = first.planes.size
    stream = container.add_mux_stream("h264", width=width, height=height, time_base=MILLISECOND)
    for stamp, given in frames:
        packet = av.Packet(given.content)
        packet.stream, packet.time_base, packet.is_keyframe = stream, MILLISECOND, given.key
        packet.pts = packet.dts = stamp
        yield packet
