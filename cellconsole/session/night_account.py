"""The account of unattended running, as `status.json` holds it."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

# Bounded, so that whatever is read can be shown.
Count = Annotated[int, Field(ge=0, lt=10**15)]
UnixTime = Annotated[float, Field(ge=0, lt=1e10)]


class Halt(TypedDict):
    at: UnixTime
    cause: str


class NightAccount(TypedDict):
    """What ran unattended since a person last started an episode."""

    running: bool
    began: UnixTime
    last_active: UnixTime
    trials: Count
    crashes: Count
    timeouts: Count
    failed_loads: Count
    put_off: Count
    changeovers: Count
    halt_count: Count
    halts: list[Halt]  # The last few.
