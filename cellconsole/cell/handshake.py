"""The registers of the sequence-and-acknowledge handshake. `docs/handshake.md` gives its rules."""

from collections.abc import Sequence
from enum import IntEnum, IntFlag
from typing import NamedTuple

# Offsets from the profile's base.
COMMAND, ABORT, HEARTBEAT, PRESENCE, STATUS, END = 0, 10, 12, 13, 16, 32
SIGNATURE = 0xCC01
SIMULATED = 0x8000  # In the state register.


class Code(IntEnum):
    START = 1
    RESET = 2


class Ack(IntEnum):
    ACCEPTED = 1
    CANCELLED = 2
    BUSY = 3
    STOPPED = 4
    UNKNOWN_SLOT = 5
    STOPS_CHANGED = 6
    TOO_OLD = 7
    UNKNOWN_COMMAND = 8


class Done(IntEnum):
    FINISHED = 1
    SUCCEEDED = 2
    FAILED = 3
    ABORTED = 4
    SAFETY_STOP = 5
    ERROR = 6
    HEARTBEAT_LOST = 7


class ControllerState(IntEnum):
    IDLE = 0
    RUNNING = 1
    RESETTING = 2
    NOT_READY = 3


class Stop(IntFlag):
    EMERGENCY = 1
    PROTECTIVE = 2


class Command(NamedTuple):
    seq: int
    boot_echo: int
    stops_echo: int
    tick_echo: int
    code: int
    slot: int
    scene: int
    trial: int

    def block(self) -> list[int]:
        return [*self, checksum(self), self.seq]


class StatusRegisters(NamedTuple):
    revision: int
    signature: int
    boot: int
    tick: int
    ack_seq: int
    ack_result: int
    done_seq: int
    done_result: int
    loaded_slot: int
    state: int
    stop_bits: int
    stops: int
    emergency_stops: int
    protective_stops: int
    interventions: int
    revision_again: int


def spelled(register: str, value: float) -> str:
    """A status register as a person would read it."""
    named: dict[str, type[IntEnum]] = {"ack_result": Ack, "done_result": Done, "state": ControllerState}
    if register == "signature":
        return f"0x{int(value):04X}"
    if register not in named:
        return f"{value:.10g}"
    number = int(value) & ~SIMULATED if register == "state" else int(value)
    return next((f"{number}:{each.name.lower()}" for each in named[register] if each == number), str(number))


def checksum(words: Sequence[int]) -> int:
    """Weighted, so that two swapped words do not cancel."""
    return sum(weight * word for weight, word in enumerate(words, 1)) % 65536
