"""A camera, as a cell file declares it."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, StringConstraints

from cellconsole.spec.model import Model

# It becomes part of a file name.
DeviceName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w -]{0,39}$")]


def _source(written: Any) -> int | str:
    if isinstance(written, str) and written.strip():
        return int(written) if written.strip().isdecimal() else written.strip()
    if type(written) is int and written >= 0:
        return written
    raise ValueError("expected a camera's index such as 0, its path, or an rtsp:// or http:// address.")


class Camera(Model):
    name: DeviceName
    source: Annotated[int | str, PlainValidator(_source)]
    # Asked of a USB camera. A stream is recorded as it comes.
    width: Annotated[int, Field(ge=16, le=7680)] | None = None
    height: Annotated[int, Field(ge=16, le=4320)] | None = None
    fps: Annotated[float, Field(gt=0, le=240)] | None = None
    pre_roll: Annotated[float, Field(ge=0, le=10)] = 1.0  # seconds
    fixed: bool = True  # False for a camera on the wrist, whose view is meant to change.
