"""Telling a USB camera's colour picture from its other video nodes, on Linux.

A webcam has a second node for metadata. A RealSense has about six, and its first is often depth.
"""

from pathlib import Path

from cellconsole.util.system import video_formats
from cellconsole.video.interfaces import CameraError

DEV, SYS = Path("/dev"), Path("/sys/class/video4linux")
_COLOUR = {"MJPG", "YUYV", "NV12", "YU12", "RGB3", "BGR3"}  # Not UYVY, which infrared nodes offer too.


def require_colour(source: int | str) -> None:
    """Raises CameraError if that node gives no colour picture, and another node of the same camera does."""
    name = f"video{source}" if isinstance(source, int) else Path(source).resolve().name
    try:
        if _COLOUR & video_formats(DEV / name):
            return
        same_camera = [
            node.name for node in sorted(SYS.iterdir()) if _usb_device(node.name) == _usb_device(name)
        ]
        colour = [str(DEV / other) for other in same_camera if _COLOUR & video_formats(DEV / other)]
    except OSError:
        return  # It is missing, or this is not Linux.
    if colour:
        raise CameraError(
            f"{DEV / name} is this camera's depth, infrared or metadata node.",
            f"Its colour picture is at {' or '.join(colour)}. Give that as its `source`.",
        )


def _usb_device(name: str) -> Path:
    """A node belongs to one interface of the device."""
    return (SYS / name / "device").resolve().parent
