"""An RTSP camera's H.264, taken as it comes. Only keyframes are decoded, unless someone is looking."""

from collections.abc import Callable, Generator, Iterable
from contextlib import suppress

from cellconsole.video.interfaces import Packet
from cellconsole.video.libraries import av
from cellconsole.video.picture import Picture

_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "300000"}


def packets(
    address: str, timeouts: tuple[float, float], watched: Callable[[], bool]
) -> Generator[tuple[Packet, Picture | None], None, None]:
    """Ends as soon as the stream cannot be copied: it is not H.264, or its frames come out of order.

    A camera can switch B-frames on at any keyframe. Its parameters may say so; its timestamps always do.
    """
    with av.open(address, format="rtsp", options=_OPTIONS, timeout=timeouts) as container:
        stream = container.streams.video[0]
        decoder = stream.codec_context
        if decoder.name != "h264" or decoder.has_b_frames:
            return
        decoder.thread_count = 1  # Each further thread would add a frame of delay.
        parameters, size, unbroken = bytes(decoder.extradata or b""), None, False
        latest = None
        for packet in container.demux(stream):
            if not packet.size:
                break
            unbroken, picture = packet.is_keyframe or (unbroken and watched()), None
            with suppress(av.InvalidDataError):
                for frame in decoder.decode(packet) if unbroken else ():
                    picture, size = frame.to_ndarray(format="bgr24"), (frame.width, frame.height)
            stepped_back = latest is not None and packet.pts is not None and packet.pts < latest
            if decoder.has_b_frames or (stepped_back and not packet.is_keyframe):
                return
            latest = packet.pts
            if size:
                yield (
                    Packet(parameters * packet.is_keyframe + bytes(packet), packet.is_keyframe, size),
                    picture,
                )
    raise ConnectionError("it stopped sending frames")


def last_picture(run: Iterable[Packet]) -> Picture | None:
    """`run` begins with a keyframe."""
    decoder, frames = av.CodecContext.create("h264", "r"), list[av.VideoFrame]()
    with suppress(av.FFmpegError):
        for packet in run:
            frames = decoder.decode(av.Packet(packet.content)) or frames
    return frames[-1].to_ndarray(format="bgr24") if frames else None
