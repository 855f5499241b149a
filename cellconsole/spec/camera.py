"""A camera, as a cell file declares it."""

import re
from typing import Annotated, Any
from unicodedata import category

from pydantic import AfterValidator, Field, PlainValidator

from cellconsole.spec.model import Model
from cellconsole.spec.typed import plain


def _name(written: str) -> str:
    # Marks are allowed, since many scripts write their vowels with them.
    letters = "".join(each for each in written.strip() if not category(each).startswith("M"))
    if len(written.strip()) > 40 or not re.fullmatch(r"\w[\w -]*", letters):
        raise ValueError("this becomes part of a file name. Use up to 40 letters, digits, spaces, - and _.")
    return written.strip()


DeviceName = Annotated[str, AfterValidator(_name)]


def _source(written: Any) -> int | str:
    if isinstance(written, str) and written.strip():
        return int(written) if written.strip().isdecimal() else written.strip()
    if type(written := plain(written)) is int and written >= 0:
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
