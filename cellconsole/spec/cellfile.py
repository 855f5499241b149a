"""The cell file: how one cell is wired."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from cellconsole.spec.camera import Camera, DeviceName
from cellconsole.spec.model import AnyCase, KeyProblem, Model
from cellconsole.spec.profile import Address, Baud, Exchange, Parity, Seconds, Unit, Word
from cellconsole.spec.protocol import ApiKey, Environment, Policy
from cellconsole.spec.typed import plain

Arguments = Annotated[tuple[str, ...], Field(min_length=1)]
DriverName = Annotated[str, Field(pattern=r"^[\w.-]{1,60}$"), AnyCase]
Job = Literal["select", "start", "reset", "safety"]
JOBS: tuple[Job, ...] = get_args(Job)
# The drivers that bring no foreign code, and so run in the console's own process, where an abort reaches them
# soonest. With each, the key of the cell file that holds its settings in place of `settings.NAME`.
BUILT_IN: dict[str, str | None] = {
    "controller": "controller",
    "command": "commands",
    "openpi": "openpi",
    "fixtures": "fixtures",
    "manual": None,
    "second_person": None,
}
ROSBRIDGE_URL = "ws://127.0.0.1:9090"  # Where the `ros2` driver connects, unless it is given a `url`.
Lines = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


def _host(written: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,253}|[0-9A-Fa-f]*(:[0-9A-Fa-f.]*){2,7}(%\w+)?", written.strip()):
        raise ValueError("give only a name or an IP address here, and the number under `port`.")
    return written.strip()


def _port(written: Any) -> int | str | None:
    if isinstance(written, str):
        written = written.strip()
        written = int(written) if re.fullmatch(r"[0-9]{1,9}", written) else written
    if written is None or (type(written := plain(written)) is int and 0 < written < 65536):
        return written
    if not isinstance(written, str) or not written or not written.isprintable():
        raise ValueError("give a TCP port from 1 to 65535, or a serial port such as /dev/ttyUSB0.")
    # pyserial's other schemes include one that prints all traffic, and with it the policy's slot.
    if "://" in written and not re.fullmatch(r"(socket|rfc2217)://[^/?]+:[0-9]{1,5}(\?.*)?", written):
        raise ValueError("write socket://HOST:PORT or rfc2217://HOST:PORT.")
    return written


HostName = Annotated[str, AfterValidator(_host)]


class Usb(Model):
    """A serial adapter by what it is, since its port's name can change."""

    vid: Word
    pid: Word
    serial_number: str | None = None
    location: str | None = None

    def __str__(self) -> str:
        return " ".join(
            filter(None, [f"USB {self.vid:04x}:{self.pid:04x}", self.serial_number, self.location])
        )


class Wired(Model):
    """A device on a network address, or on a serial port given by path, URL or USB identity."""

    profile: str
    host: HostName | None = None
    port: Annotated[int | str | None, PlainValidator(_port)] = None
    usb: Usb | None = None
    baud: Baud | None = None
    parity: Parity = "none"
    stop_bits: Literal[1, 2] = 1
    unit: Unit | None = None
    timeout: Seconds = 0.5  # For one reply.

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port or 502}" if self.host else str(self.usb or self.port)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.host and (self.usb or isinstance(self.port, str)):
            raise KeyProblem("with a host, the port is a number. For a serial port, remove the host.", "host")
        if not self.host and isinstance(self.port, int):
            raise KeyProblem("a port number needs a host. Add one, or give a serial port's path.", "port")
        if not self.host and (self.usb is None) == (self.port is None):
            raise ValueError("say where the device is, with one of: host, port (serial), usb.")
        return self


class Controller(Wired):
    base: Address | None = None
    timeout: Seconds = 0.4  # On RTU a lost reply costs three of these, which must fit into `patience`.
    poll: Annotated[float, Field(ge=0.001, le=0.5)] = 0.025  # The heartbeat travels with it.
    patience: Seconds = 1.5  # Silent or frozen for this long, it is at fault.
    program: Word | None = None  # What it runs where another driver selects the policy.
    success_signal: bool = False

    @model_validator(mode="after")
    def _patient(self) -> Self:
        if self.patience < 2 * self.poll:
            raise KeyProblem(
                "this is too short to last from one poll to the next. Give at least twice `poll`.", "patience"
            )
        return self


class Fixture(Wired):
    name: DeviceName
    reset: tuple[Exchange, ...] | None = None  # Replaces the profile's.
    channel: Annotated[int, Field(ge=1, le=255)] = 1
    pulse: Annotated[float, Field(ge=0.1, le=600)] = 0.5
    boot_time: Annotated[float, Field(ge=0, le=60)] = 3  # Opening the port restarts many boards.


class Drivers(Model):
    """Who does each job. One left out falls to the controller, or to the operator if there is none."""

    select: DriverName | None = None
    start: DriverName | None = None
    reset: DriverName | None = None
    safety: DriverName | None = None


def _changeover(written: Any) -> Any:
    if isinstance(written, str) and written.strip().lower() == "none":
        return "none"
    if written is not None and not (isinstance(written, list | tuple) and written):
        raise ValueError("give a program and its arguments as a list, or none if the reset does it all.")
    return written


class CommandLines(Model):
    """How programs on this PC are driven. In a line that is waited for, * stands for any text."""

    episode: Arguments | None = None  # Where the policy is not itself a command.
    reset: Arguments | None = None
    changeover: Annotated[Arguments | Literal["none"] | None, BeforeValidator(_changeover)] = None
    env: Environment = Field(default_factory=dict)  # Added to the environment of every program.
    keep_loaded: bool = False
    ready: str | None = None
    start_line: Lines = ()
    done: str | None = None
    success: str | None = None
    failure: str | None = None
    milestone: str | None = None  # Its * is the name or the number. The operator sees each tick.
    errors: Lines = ()
    reset_line: Lines = ()
    reset_done: str | None = None
    stop_line: Lines = ()  # Ends a program that is at rest, so that it can close its files. Never an abort.
    requires: Lines = ()  # Arguments that every policy's command must have.
    dataset_flag: str | None = None  # The argument that names a LeRobot dataset, such as --dataset.root.
    timeout: Seconds = 900  # For loading, a reset, and a changeover.

    @model_validator(mode="after")
    def _paired(self) -> Self:
        needs = {
            "start_line": "ready",
            "keep_loaded": "ready",
            "stop_line": "ready",
            "reset_line": "ready reset_done",
            "success": "failure",
            "failure": "success",
        }
        for key, others in needs.items():
            for other in others.split():
                if getattr(self, key) and not getattr(self, other):
                    raise KeyProblem(f"needs `{other}` beside it. Add that.", key)
        return self


class Router(Model):
    """Where the robot's openpi client connects."""

    host: HostName = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 8000
    shadow: str | None = None  # A server that is sent a copy of every request, and never obeyed.
    shadow_api_key: ApiKey | None = None
    patience: Seconds = 120  # For a server that is too busy to answer, as while it compiles its model.


class Notify(Model):
    """A site's command that tells people. It is given the masked status as JSON on its input."""

    command: Arguments
    idle_minutes: Annotated[float, Field(gt=0, le=10_000)] | None = None
    timeout: Seconds = 30

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"command": written} if isinstance(written, list) else written


class OwnReach(Model):
    """How this cell reaches a policy, in place of the protocol's way."""

    slot: Word | None = None
    command: Arguments | None = None
    env: Environment | None = None
    url: str | None = None


class FleetCell(Model):
    """This cell's part in a study that several run."""

    name: DeviceName | None = None  # Default: the name of its session's folder.
    tasks: tuple[str, ...] = ()  # Those that it can run. Default: all.
    policies: dict[str, OwnReach] = Field(default_factory=dict)  # By name.

    def reached(self, policies: Sequence[Policy]) -> list[Policy]:
        own = (self.policies.get(each.name, OwnReach()).model_dump(exclude_none=True) for each in policies)
        return [each.model_copy(update=changed) for each, changed in zip(policies, own, strict=True)]


def _guarded(written: Any) -> Any:
    if written is True:
        raise ValueError("write 'guarded', and only if nobody can reach into the cell while it may move.")
    return "never" if written is False else written


class CellFile(Model):
    format: Literal[1] = 1
    controller: Controller | None = None
    fixtures: Annotated[tuple[Fixture, ...], Field(max_length=16)] = ()
    cameras: Annotated[tuple[Camera, ...], Field(max_length=8)] = ()
    drivers: Drivers = Field(default_factory=Drivers)
    settings: dict[DriverName, dict[str, Any]] = Field(default_factory=dict)  # By driver.
    commands: CommandLines = Field(default_factory=CommandLines)
    openpi: Router = Field(default_factory=Router)
    load_time: Annotated[float, Field(ge=0, le=3600)] = 0  # Every selection is padded to this.
    load_during_reset: bool = False  # Declares that loading a policy neither moves nor releases the arm.
    automatic_reset: Annotated[Literal["never", "guarded"], BeforeValidator(_guarded)] = "never"
    halt_after_policy_faults: Annotated[int, Field(ge=1, le=1000)] = 3  # In a row, while unattended.
    notify: Notify | None = None
    fleet: FleetCell = Field(default_factory=FleetCell)
    simulated: bool = False

    def driver(self, job: Job) -> str:
        return getattr(self.drivers, job) or ("controller" if self.controller else "manual")

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        seen = {"controller", "cell", "policies"}
        lists: dict[str, tuple[Fixture | Camera, ...]] = {"fixtures": self.fixtures, "cameras": self.cameras}
        for key, devices in lists.items():
            for index, device in enumerate(devices):
                if device.name.casefold() in seen:
                    raise KeyProblem("this name is taken. Choose another.", key, index, "name")
                seen.add(device.name.casefold())
        return self

    @model_validator(mode="after")
    def _jobs_given(self) -> Self:
        for job, driver in self.drivers:
            if driver == "controller" and self.controller is None:
                raise KeyProblem("there is no controller. Add one, or choose another.", "drivers", job)
            if driver == "fixtures" and job != "reset":
                raise KeyProblem("fixtures can only reset the scene. Choose another driver.", "drivers", job)
        for name in (name for name in self.settings if BUILT_IN.get(name)):
            raise KeyProblem(f"give these under `{BUILT_IN[name]}`, at the top level.", "settings", name)
        for name in self.settings.keys() - set(map(self.driver, JOBS)):
            raise KeyProblem("no such driver takes settings here. Name it under `drivers`.", "settings", name)
        shared = self.driver("reset") in (self.driver("select"), self.driver("start"))
        only_by_hand = self.driver("reset") == "manual" and not self.fixtures
        if self.load_during_reset and shared and not only_by_hand:
            raise KeyProblem(
                "the reset needs a driver that neither selects nor starts. Remove this.", "load_during_reset"
            )
        return self

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        select, start, commands = self.driver("select"), self.driver("start"), self.commands
        resident = select == "command" and commands.reset_line
        checks = {
            "select": (
                select == "controller" and start != "controller",
                "the controller selects only what it also starts. Choose another driver for select.",
            ),
            "start": (
                start == "command" and select != "command" and not commands.episode,
                "needs `commands.episode`: the program that runs an episode. Add it.",
            ),
            "reset": (
                self.driver("reset") == "command" and not (commands.reset or resident),
                "needs `commands.reset`, or `reset_line` for policies that do it themselves. Add one.",
            ),
        }
        for job, (wrong, message) in checks.items():
            if wrong:
                raise KeyProblem(message, "drivers", job)
        if select == "command" and start != "command" and not commands.ready:
            raise KeyProblem(
                "needs `commands.ready`: the line that says a policy has loaded.", "drivers", "select"
            )
        if start == "command" and commands.ready and not commands.start_line:
            raise KeyProblem("needs `start_line`, or the robot would move as it loads.", "commands", "ready")
        stays = commands.keep_loaded or commands.reset_line
        if start == "command" and stays and not (commands.done or commands.success):
            raise KeyProblem("needs `done`: the line that says an episode is over. Add it.", "commands")
        if self.controller and start == "controller" != select and self.controller.program is None:
            raise KeyProblem(
                "needs `program`: the number that it runs for every policy. Add it.", "controller"
            )
        if self.automatic_reset == "guarded" and self.driver("reset") == "manual":
            raise KeyProblem("a reset by hand cannot be automatic. Remove this.", "automatic_reset")
        if isinstance(commands.changeover, tuple) and self.driver("reset") == "manual":
            message = "a person resets this cell, and could be in it when the program moves. Remove this."
            raise KeyProblem(message, "commands", "changeover")
        return self
