"""All that the runner knows of the cameras."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from cellconsole.util.errors import Problem


class Packet(NamedTuple):
    """A frame as the camera encoded it. A keyframe carries the stream's parameters."""

    content: bytes
    key: bool
    size: tuple[int, int]

    @property
    def nbytes(self) -> int:
        return len(self.content)


class Frame(NamedTuple):
    at: float  # On the monotonic clock.
    planes: Any  # Pixels, or a Packet.

    @property
    def encoded(self) -> bool:
        return isinstance(self.planes, Packet)

    @property
    def stands_alone(self) -> bool:
        """Whether a clip can begin with it."""
        return not self.encoded or bool(self.planes.key)


class CameraError(ConnectionError):
    """Its cause is known. The arguments are a message and a remedy."""


@dataclass(frozen=True)
class CameraHealth:
    name: str
    fps: float
    problem: Problem | None = None  # Missing, frozen or black: it blocks the next start.
    moved: bool = False  # It no longer sees what the session's reference frame shows.


@dataclass(frozen=True)
class Clip:
    camera: str
    path: Path
    sha256: str
    seconds: float
    pre_roll: float  # Seconds of the clip before `begin` was called.
    complete: bool  # False if the camera or the disk failed part-way, or the clip was recovered.
    still: Path | None = None  # The attempt's first frame, as a JPEG.
    still_sha256: str | None = None


class Recorder(Protocol):
    """All the cameras of a cell. Only `finish`, `recover` and `close` block."""

    def open(self) -> None: ...

    def health(self) -> list[CameraHealth]: ...

    def begin(self, ticket: str) -> None:
        """Start one clip per camera, from its pre-roll."""

    def finish(self) -> list[Clip]:
        """End the clips, make them durable and hash them. A camera that gave no frame has no clip."""

    def recover(self, ticket: str) -> list[Clip]:
        """The clips that a crashed console left for this ticket, repaired. Safe to repeat."""

    def accept_view(self) -> None:
        """What the cameras see now becomes the reference against which a move is noticed."""

    def preview(self, width: int, height: int, overlay: Path | None) -> Any:
        """The first camera as an RGB array that fits, blended with the still `overlay`. None if no frame."""

    def jpeg(self, camera: str) -> bytes | None:
        """A camera's latest frame at full size."""

    def close(self) -> None: ...
