"""Device profiles: how one kind of controller or fixture is spoken to."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from cellconsole.spec.measurements import MAX_MEASUREMENTS, MeasurementName
from cellconsole.spec.model import AnyCase, KeyProblem, Model, nearest, plain_key
from cellconsole.spec.terms import ReportedKind
from cellconsole.spec.yamlfile import Document, Source

ModbusTable = Literal["coil", "discrete", "input", "holding"]
Word = Annotated[int, Field(ge=0, le=65535, strict=True)]
Address = Annotated[int, Field(ge=0, le=465_536, strict=True)]
Unit = Annotated[int, Field(ge=0, le=255)]
Seconds = Annotated[float, Field(gt=0, le=3600)]
Baud = Annotated[int, Field(ge=50, le=4_000_000)]
Parity = Literal["none", "even", "odd"]

_REFERENCE_DIGIT = {"coil": 0, "discrete": 1, "input": 3, "holding": 4}
_HANDSHAKE_REGISTERS = 32
_WRITTEN = ("program", "start", "stop", "reset", "scene")


def _none(written: Any) -> Any:
    if written is None:
        raise ValueError("say how the device identifies itself, or write 'none' if it cannot.")
    if isinstance(written, str):
        return None if plain_key(written) == "none" else plain_key(written)
    return written


def _signature(written: Any) -> "Signature | Literal['handshake'] | None":
    """Told apart here, since a union would add one message for each of its members."""
    written = _none(written)
    if isinstance(written, dict):
        return Signature.model_validate(written)
    if written not in (None, "handshake"):
        raise ValueError("write 'handshake', 'none', or a table, an address and the value found there.")
    return "handshake" if written else None


class Point(Model):
    """One value in a Modbus device. It is on when it is one of `when`, or else when it is not zero."""

    table: ModbusTable
    address: Address
    type: Literal["uint16", "int16", "uint32", "int32", "float32"] = "uint16"
    bit: Annotated[int, Field(ge=0, le=15)] | None = None
    when: tuple[int, ...] = ()

    @model_validator(mode="after")
    def _can_be_on(self) -> Self:
        # A stop input that can never be on would fail in silence.
        is_bit = self.table in ("coil", "discrete")
        if is_bit and self.bit is not None:
            raise KeyProblem("only a register has bits. Remove this, or change the table.", "bit")
        if (is_bit or self.bit is not None) and not set(self.when) <= {0, 1}:
            raise KeyProblem("a bit is 0 or 1. Give one of those.", "when")
        return self

    @property
    def width(self) -> int:
        return 2 if self.type.endswith("32") and self.table in ("input", "holding") else 1


Inputs = Annotated[
    tuple[Point, ...],
    Field(min_length=1, max_length=32),
    BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
]


class Signature(Point):
    value: int


class MeasuredPoint(Point):
    """Where a measurement stands at the end of an episode. What is read there is multiplied by `scale`."""

    scale: float = 1


class Signals(Model):
    """The plain-bits handshake."""

    program: Point
    program_echo: Point
    start: Point
    stop: Point
    busy: Point
    done: Point
    fault: Point
    reset: Point | None = None
    scene: Point | None = None
    success: Point | None = None

    @model_validator(mode="after")
    def _writable(self) -> Self:
        for name in _WRITTEN:
            point = getattr(self, name)
            if point and (point.table not in ("coil", "holding") or point.bit is not None or point.when):
                raise KeyProblem("the console writes this. Give a coil or a whole holding register.", name)
        for name in ("program", "program_echo", "scene"):
            point = getattr(self, name)
            if point and (point.table not in ("holding", "input") or point.bit is not None):
                raise KeyProblem("this carries a number. Give a whole register.", name)
        written: dict[tuple[ModbusTable, int], str] = {}
        for name in _WRITTEN:
            point = getattr(self, name)
            for offset in range(point.width if point else 0):
                if (other := written.setdefault((point.table, point.address + offset), name)) != name:
                    raise KeyProblem(f"`{other}` is written to this address too. Give each its own.", name)
        return self


class Described(Model):
    format: Literal[1] = 1
    description: str = ""
    tested_against: str = "nothing that is on record"


class ControllerProfile(Described):
    driver: Literal["modbus"]
    handshake: Literal["sequence", "bits", "none"]
    notation: Literal["wire", "one_based", "reference"]
    unit: Unit
    word_order: Literal["high_first", "low_first"]
    identify: Annotated[Signature | Literal["handshake"] | None, PlainValidator(_signature)]
    base: Address | None = None
    intervention_kind: ReportedKind = "shield_veto"
    signals: Signals | None = None
    stop_inputs: dict[Annotated[ReportedKind, AnyCase], Inputs] = Field(default_factory=dict)
    counters: dict[Annotated[ReportedKind, AnyCase], Point] = Field(default_factory=dict)
    measurements: dict[MeasurementName, MeasuredPoint] = Field(
        default_factory=dict, max_length=MAX_MEASUREMENTS
    )

    def wire(self, address: int, table: ModbusTable, width: int = 1) -> int:
        """The 0-based address that goes on the wire."""
        if self.notation == "reference":
            scale = 100_000 if address >= 100_000 else 10_000
            found = address - _REFERENCE_DIGIT[table] * scale - 1
            fits = 0 <= found < min(scale - 1, 65536)
        else:
            found = address - (self.notation == "one_based")
            fits = 0 <= found < 65536
        if not fits or found + width > 65536:
            raise ValueError(f"{address} is no {table} address in {self.notation} notation. Check both.")
        return found

    def wire_base(self, instead: int | None) -> int:
        """Where the sequence handshake's registers begin. A cell file may move them."""
        return self.wire((self.base or 0) if instead is None else instead, "holding", _HANDSHAKE_REGISTERS)

    def points(self) -> dict[tuple[str | int, ...], Point]:
        """Every point, by its place in the file."""
        found: dict[tuple[str | int, ...], Point] = {}
        if isinstance(self.identify, Signature):
            found["identify",] = self.identify
        found |= {("signals", name): point for name, point in self.signals or () if point}
        for kind, inputs in self.stop_inputs.items():
            found |= {("stop_inputs", kind, index): point for index, point in enumerate(inputs)}
        found |= {("measurements", name): point for name, point in self.measurements.items()}
        return found | {("counters", kind): point for kind, point in self.counters.items()}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        sequence = self.handshake == "sequence"
        if sequence != (self.identify == "handshake"):
            raise KeyProblem("must be 'handshake' with the sequence handshake, and only there.", "identify")
        if sequence != (self.base is not None):
            raise KeyProblem("give `base` with the sequence handshake, and only there.", "handshake")
        if (self.handshake == "bits") != (self.signals is not None):
            raise KeyProblem("give `signals` with the bits handshake, and only there.", "handshake")
        for kind, point in self.counters.items():
            if point.table not in ("holding", "input") or point.bit is not None or point.when:
                raise KeyProblem(
                    "a count needs a whole register. List a bit under stop_inputs.", "counters", kind
                )
        addresses = {place: (each.address, each.table, each.width) for place, each in self.points().items()}
        if self.base is not None:
            addresses["base",] = (self.base, "holding", _HANDSHAKE_REGISTERS)
        for place, address in addresses.items():
            try:
                self.wire(*address)
            except ValueError as error:
                raise KeyProblem(str(error), *place) from error
        return self


class Exchange(Model):
    """A line to send, and the reply that says it is done. In `expect`, * stands for any text."""

    send: str
    expect: str
    timeout: Seconds = 5
    terminate: bool = True


class Origin(Model):
    """For a stage that forgets where it is. The first reset after a restart or a stop finds its origin."""

    lost: str  # A reply to `identify` that is as good as `idle`.
    held: str  # The reply once `abort` has brought it to rest.
    restart: str  # Drops its queued moves, and moves nothing. Sent as written.
    home: Exchange
    no_switches: str  # The reply to `home` of a stage that cannot home. The operator then sets it by hand.
    zero: Exchange  # Makes the place where it stands the origin.


class LineProfile(Described):
    driver: Literal["line"]
    baud: Baud
    terminator: Literal["lf", "cr", "crlf"] = "lf"
    identify: Annotated[Exchange | None, BeforeValidator(_none)]
    idle: str | None = None  # What the reply to `identify` looks like while nothing moves.
    banner: str | None = None  # Sent unasked after a reboot.
    errors: tuple[str, ...] = ()
    reset: tuple[Exchange, ...] = ()
    abort: str | None = None  # Sent as written, with no terminator.
    origin: Origin | None = None


def _frame(written: str) -> str:
    if not re.fullmatch(r"((\{channel\}|\{sum\}|[0-9A-Fa-f]{2}) ?)+", written) or written.count("{sum}") > 1:
        raise ValueError("write bytes in hex, with {channel} and at most one {sum}: A0 {channel} 01 {sum}.")
    return written


FrameText = Annotated[str, AfterValidator(_frame)]


Nameless = Annotated[Literal["none"], AnyCase]  # It must be said, so that nobody expects a check.


class FrameProfile(Described):
    driver: Literal["frames"]
    baud: Baud
    identify: Nameless
    close: FrameText
    release: FrameText


class RelayProfile(Described):
    """Addresses are those on the wire, for the first channel."""

    driver: Literal["modbus_relay"]
    baud: Baud
    unit: Unit
    notation: Literal["wire"]
    identify: Nameless
    coil: Word
    timed_pulse: Word | None = None  # Written with a length in tenths of a second.


FixtureProfile = LineProfile | FrameProfile | RelayProfile
_BY_DRIVER: dict[str, type[ControllerProfile | FixtureProfile]] = {
    "modbus": ControllerProfile,
    "line": LineProfile,
    "frames": FrameProfile,
    "modbus_relay": RelayProfile,
}


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("cellconsole.devices"))).glob("*.yaml"))}


def read_profile(source: Source) -> ControllerProfile | FixtureProfile:
    document = Document.parse(source)
    keys = document.data if isinstance(document.data, dict) else {}
    driver = plain_key(next((value for key, value in keys.items() if plain_key(key) == "driver"), ""))
    if driver not in _BY_DRIVER:
        raise document.error(f"a profile must name its driver. {nearest(driver, _BY_DRIVER)}", "driver")
    return document.validate(_BY_DRIVER[driver])
