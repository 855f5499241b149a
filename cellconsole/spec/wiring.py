"""A cell file together with the profiles that it names."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from cellconsole.spec.cellfile import BUILT_IN, JOBS, ROSBRIDGE_URL, CellFile, Fixture, Wired
from cellconsole.spec.installed import installed_drivers
from cellconsole.spec.mixups import refuse_folder, refuse_other_kind
from cellconsole.spec.model import nearest
from cellconsole.spec.profile import (
    ControllerProfile,
    Exchange,
    FixtureProfile,
    LineProfile,
    RelayProfile,
    read_profile,
    shipped_profiles,
)
from cellconsole.spec.protocol import Policy, Protocol
from cellconsole.spec.redacted import lacks_arguments
from cellconsole.spec.task import Values
from cellconsole.spec.yamlfile import Document, M, Source
from cellconsole.util.errors import InputError
from cellconsole.util.passwords import redact, redacting_errors, require_variables, resolve, was_redacted

CELL_FILE = "cell.yaml"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
# Anything else could end a fixture's line early, or be one of its commands.
SENDABLE = re.compile(r"[A-Za-z0-9_ .,+-]*")

_REACHED_BY = {"controller": "slot", "command": "command", "openpi": "url", "opcua": "slot"}
_BY_URL = {"ros2": ROSBRIDGE_URL, "opcua": ""}  # The drivers that take a `url`, each with its default.
_DEFAULT_PORTS = {"ws": 80, "wss": 443, "opc.tcp": 4840}
_ALWAYS_GIVEN = {"seq", "ticket", "scene", "time_limit"}


@dataclass(frozen=True)
class Wiring:
    cell: CellFile
    controller: ControllerProfile | None
    fixtures: tuple[tuple[Fixture, FixtureProfile], ...]
    files: dict[str, bytes]  # The exact bytes to freeze.
    document: Document

    @property
    def addresses(self) -> list[str]:
        """What no second console may use at the same time."""
        cell = self.cell
        wired = [each.address for each in (cell.controller, *cell.fixtures) if each]
        sources = [resolve(str(each.source)) for each in cell.cameras]
        # Another package's driver is known only by its name and settings.
        others = self._other_drivers - _BY_URL.keys() if not cell.simulated else ()
        wired += [redact(f"driver {name} {sorted(cell.settings.get(name, {}).items())}") for name in others]
        return [*wired, *self._servers, *(f"camera {source}" for source in sources if "://" not in source)]

    @property
    def needs_a_name(self) -> bool:
        """Whether only `fleet.name` can tell this cell from another on the PC. A camera does not."""
        cell = self.cell
        return not (cell.controller or self._servers or (cell.simulated and self._other_drivers))

    @property
    def _other_drivers(self) -> set[str]:
        return set(map(self.cell.driver, JOBS)) - BUILT_IN.keys()

    @property
    def _servers(self) -> list[str]:
        """HOST:PORT of each rosbridge or OPC UA server that the cell's drivers connect to."""
        found = []
        for name in sorted(self._other_drivers & _BY_URL.keys()):
            with suppress(ValueError):  # The driver will say what is wrong with it.
                url = urlsplit(str(self.cell.settings.get(name, {}).get("url", _BY_URL[name])))
                if url.hostname and (port := url.port or _DEFAULT_PORTS.get(url.scheme)):
                    found.append(f"{url.hostname}:{port}")
        return found

    def settings_of(self, driver: str, model: type[M]) -> M:
        """That driver's part of the cell file, as the model that it declares."""
        key = BUILT_IN.get(driver)
        return self.document.part(model, key) if key else self.document.part(model, "settings", driver)

    def check_environment(self, policies: tuple[Policy, ...] = ()) -> None:
        """Refuse if a variable is missing that an address, an API key or an `env` in use needs."""
        cell = self.cell
        addresses, values = [str(each.source) for each in cell.cameras], list(cell.commands.env.values())
        if cell.driver("select") == "openpi":
            addresses += [cell.openpi.shadow or "", *(each.url or "" for each in policies)]
            values += [cell.openpi.shadow_api_key or "", *(each.api_key or "" for each in policies)]
        if cell.driver("select") == "command":
            values += [value for each in policies for value in (each.env or {}).values()]
        require_variables(addresses, values)

    def check_policies(self, policies: tuple[Policy, ...]) -> None:
        driver = self.cell.driver("select")
        if (key := _REACHED_BY.get(driver)) is None:
            return
        for policy in self.cell.fleet.reached(policies):
            if getattr(policy, key) is None:
                raise InputError(
                    f"This cell selects policies by `{key}`, and the protocol gives none for {policy.name}. "
                    "Add it, or change `drivers.select` in the cell file."
                )
            if key == "command" and (lacks_arguments(policy.command) or was_redacted(str(policy.env))):
                raise InputError(
                    "A policy's `command` is withheld, as in every shared copy of a protocol. "
                    "Name the protocol as it was written: `cellconsole run PROTOCOL ...`."
                )
            if was_redacted(str(getattr(policy, key))):
                raise InputError(
                    f"A policy's `{key}` has had its password withheld. "
                    "Name the protocol that has it: `cellconsole run PROTOCOL --session DIR`."
                )

    def check_protocol(self, protocol: Protocol) -> None:
        """Refuse now what would otherwise fail in the middle of a session."""
        self.check_policies(protocol.policies)
        if protocol.scoring.grader == "independent" and not (self.cell.cameras or self.cell.simulated):
            raise InputError(
                "The protocol has `grader: independent`, and this cell has no camera, so no trial could be "
                "graded. Add one under `cameras` in the cell file."
            )
        self.check_environment(tuple(self.cell.fleet.reached(protocol.policies)))
        for fixture, profile in self.fixtures:
            lines = " ".join(f"{step.send} {step.expect}" for step in reset_steps(fixture, profile))
            for name in set(PLACEHOLDER.findall(lines)) - _ALWAYS_GIVEN:
                if fault := _unsendable(protocol, name):
                    raise InputError(f"The fixture {fixture.name} is sent {{{name}}}, but {fault}")


def reset_steps(fixture: Fixture, profile: FixtureProfile) -> tuple[Exchange, ...]:
    if not isinstance(profile, LineProfile):
        return ()
    return profile.reset if fixture.reset is None else fixture.reset


@redacting_errors()
def load_wiring(path: Path, *, frozen: bool = False) -> Wiring:
    """A frozen cell file's profiles lie beside it under fixed names, whatever it calls them."""
    refuse_folder(path, "cell file")
    source = Source.read(path)
    document = Document.parse(source)
    refuse_other_kind(document, "cell file")
    cell, files = document.validate(CellFile), {CELL_FILE: source.content}
    _check_drivers(cell, document)

    def profile_of(device: Wired, name: str, *key: str | int) -> ControllerProfile | FixtureProfile:
        shipped = shipped_profiles()
        found = path.parent / name if frozen else shipped.get(device.profile.lower())
        try:
            text = Source.read(found or path.parent / device.profile)
        except InputError as error:
            hint = nearest(device.profile, shipped)
            raise document.error(f"neither a shipped profile nor a file. {hint}", *key, "profile") from error
        files[name], profile = text.content, read_profile(text)
        if isinstance(profile, ControllerProfile | RelayProfile) and str(device.port).startswith("rfc2217:"):
            raise document.error("Modbus cannot use rfc2217. Give socket://HOST:PORT.", *key, "port")
        return profile

    controller = None
    if cell.controller:
        found = profile_of(cell.controller, "controller.yaml", "controller")
        if not isinstance(found, ControllerProfile):
            raise document.error("this is a fixture's profile. Name a controller's.", "controller", "profile")
        controller = found
        _check_controller(cell, controller, document)
    fixtures: list[tuple[Fixture, FixtureProfile]] = []
    for index, fixture in enumerate(cell.fixtures):
        found = profile_of(fixture, f"fixture-{index + 1}.yaml", "fixtures", index)
        if isinstance(found, ControllerProfile):
            raise document.error("this is a controller's profile. Name a fixture's.", "fixtures", index)
        if fixture.host and not isinstance(found, RelayProfile):
            raise document.error("give it as `port: socket://HOST:PORT`.", "fixtures", index, "host")
        if isinstance(found, LineProfile) and not reset_steps(fixture, found):
            raise document.error("needs `reset`: the lines to send. Add them.", "fixtures", index)
        if not fixture.host and not _may_share(cell, (fixture, found), fixtures):
            raise document.error(
                "another device has this port. Only relays of one kind can share one, "
                "with the same line settings and each with its own unit or channel.",
                "fixtures",
                index,
            )
        fixtures.append((fixture, found))
    return Wiring(cell, controller, tuple(fixtures), files, document)


def _may_share(
    cell: CellFile, new: tuple[Fixture, FixtureProfile], earlier: list[tuple[Fixture, FixtureProfile]]
) -> bool:
    """A controller shares with nothing, since its abort must never wait for the port."""

    def line(fixture: Fixture, profile: FixtureProfile) -> tuple[object, ...]:
        return profile.driver, fixture.baud or profile.baud, fixture.parity, fixture.stop_bits

    def place(fixture: Fixture, profile: FixtureProfile) -> tuple[int, int]:
        unit = (fixture.unit or profile.unit) if isinstance(profile, RelayProfile) else 0
        return unit, fixture.channel

    return not (cell.controller and cell.controller.address == new[0].address) and all(
        new[1].driver != "line" and line(*new) == line(*other) and place(*new) != place(*other)
        for other in earlier
        if other[0].address == new[0].address
    )


def _check_drivers(cell: CellFile, document: Document) -> None:
    installed = sorted({*installed_drivers().names, "fixtures"})
    for job in (job for job in JOBS if cell.driver(job) not in installed):
        hint = nearest(cell.driver(job), installed)
        raise document.error(f"no such driver is installed. {hint}", "drivers", job)


def _check_controller(cell: CellFile, profile: ControllerProfile, document: Document) -> None:
    assert cell.controller
    sequence, signals = profile.handshake == "sequence", profile.signals
    lacks = {
        "start episodes": cell.driver("start") == "controller" and not (sequence or signals),
        "reset": cell.driver("reset") == "controller" and not (sequence or (signals and signals.reset)),
        "signal success": cell.controller.success_signal and not (sequence or (signals and signals.success)),
        "report stops": cell.driver("safety") == "controller"
        and not (sequence or profile.stop_inputs or profile.counters),
    }
    for job in (job for job, lacking in lacks.items() if lacking):
        message = f"this profile cannot {job}. Extend it, or give that job to another under `drivers`."
        raise document.error(message, "controller", "profile")
    if cell.controller.base is not None:
        if not sequence:
            raise document.error("only the sequence handshake has one. Remove it.", "controller", "base")
        try:
            profile.wire_base(cell.controller.base)
        except ValueError as error:
            raise document.error(str(error), "controller", "base") from error


def _unsendable(protocol: Protocol, name: str) -> str | None:
    for task in protocol.tasks:
        given = task.start_states
        states: list[Values] = [dict.fromkeys(given, 0)] if isinstance(given, dict) else list(given) or [{}]
        for condition in protocol.conditions:
            for state in states:
                values = {"task": task.name, **condition, **state}
                if name not in values:
                    return f"the task {task.name} has no such start-state value. Add it to the protocol."
                if not SENDABLE.fullmatch(str(values[name])):
                    return (
                        f"{values[name]!r} has characters that it could read as a command. Use plain words."
                    )
    return None


def policy_reach(cell_file: bytes | None) -> object:
    """The parts of a cell file that decide what runs under a policy's name, for comparing two versions."""
    try:
        cell = Document.parse(Source(Path(CELL_FILE), cell_file or b"format: 1")).validate(CellFile)
    except InputError:
        return cell_file  # An earlier release froze it. It equals no other file, and does not stop a resume.
    return cell.fleet.policies, cell.commands.episode, cell.commands.env
