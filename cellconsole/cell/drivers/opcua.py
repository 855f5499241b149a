"""The sequence handshake over OPC UA: its registers are five nodes, and the rest is as over Modbus."""

import asyncio
import errno
import logging
import math
import os
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field

from cellconsole import drivers
from cellconsole.cell import handshake as hs
from cellconsole.cell.drivers.controller import NAME
from cellconsole.cell.drivers.sequence import SequenceController
from cellconsole.spec.cellfile import Controller
from cellconsole.spec.measurements import MeasurementName, as_value
from cellconsole.spec.profile import (
    ControllerProfile,
    ModbusTable,
    Seconds,
    Word,
    read_profile,
    shipped_profiles,
)
from cellconsole.spec.yamlfile import Source
from cellconsole.util.errors import needs_extra

with needs_extra("opcua"):
    from asyncua import sync, ua
    from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
    from cryptography import x509

logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # Its errors are raised too, and logged then.
_Result = TypeVar("_Result")
_WORDS = {"command": 10, "abort": 2, "heartbeat": 1, "presence": 1, "status": 16}
_WRITTEN = {hs.COMMAND: "command", hs.ABORT: "abort", hs.HEARTBEAT: "heartbeat", hs.PRESENCE: "presence"}
_NOT_THERE = (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH, socket.EAI_NONAME, socket.EAI_AGAIN)
_TO_CONNECT = 10.0  # Seconds for each step. A small PLC takes over a second for the key exchange.
_REFUSED = "Check that it trusts this PC's certificate, that its own is the pinned one, and the password."
_UNREACHABLE = "Check its address, its power and its cable."


def _node_id(text: str) -> str:
    try:
        ua.NodeId.from_string(text)
    except ua.UaStringParsingError as error:
        raise ValueError("write a node id, such as ns=3;s=cell.status or ns=4;i=12.") from error
    return text


NodeId = Annotated[str, AfterValidator(_node_id)]


class Nodes(drivers.Settings):
    """Node ids, such as ns=3;s=cell.status. The handshake's are of the type UInt16, or arrays of it."""

    command: NodeId  # 10 words.
    abort: NodeId  # 2 words.
    heartbeat: NodeId
    presence: NodeId
    status: NodeId  # 16 words.
    measurements: dict[MeasurementName, NodeId] = Field(default_factory=dict)  # Of any numeric type.


class OpcUaSettings(drivers.Settings):
    url: Annotated[str, Field(pattern=r"^opc\.tcp://[^@]+$")]
    profile: Nodes
    certificate: str  # This PC's, with its key. The controller must trust it.
    private_key: str
    server_certificate: str  # The only one that is accepted.
    user: str | None = None
    password_variable: str | None = None  # The environment variable that holds the user's password.
    timeout: Seconds = 1
    poll: Annotated[float, Field(ge=0.001, le=0.5)] = 0.025
    patience: Seconds = 1.5
    program: Word | None = None
    success_signal: bool = False


class OpcUaLink:
    """Signed and encrypted. Any failure raises DeviceError; a failed write may have run.

    A PLC has few sessions, and one outlives its socket. So the session is kept when only a node is at
    fault, and is otherwise closed in good order where that is still possible.
    """

    def __init__(self, settings: OpcUaSettings, log: Callable[[str], None]) -> None:
        self._settings, self._log = settings, log
        self._loop = sync.ThreadLoop()
        self._loop.daemon = True
        self._loop.start()
        self._client: Any = None

    @property
    def is_open(self) -> bool:
        return self._client is not None

    def open(self) -> None:
        given = self._settings
        for path in (given.certificate, given.private_key, given.server_certificate):
            if not Path(path).is_file():
                raise self._failed(path, f"There is no file {path}.", "Check its path, from this folder.")
        if given.password_variable and given.password_variable not in os.environ:
            raise self._failed("", f"{given.password_variable} is not set.", "Set it to the password.")
        self._loop.timeout = 2 * _TO_CONNECT
        try:
            self._connect()
        except (Exception, CancelledError) as error:  # The library raises many unrelated kinds.
            # Hanging up on us is left out, since a server may refuse a certificate that way.
            if isinstance(error, TimeoutError) or getattr(error, "errno", None) in _NOT_THERE:
                raise self._failed(repr(error), f"No link to {given.url}.", _UNREACHABLE) from error
            raise self._failed(repr(error), f"No secure link to {given.url}.", _REFUSED) from error
        self._loop.timeout = given.timeout

    def _connect(self) -> None:
        given = self._settings
        self._client = client = sync.Client(given.url, _TO_CONNECT, self._loop, watchdog_intervall=3600)
        client.application_uri = _application_uri(Path(given.certificate))
        client.aio_obj.session_timeout = 10_000  # A controller has few sessions, and a lost one must end.
        if given.user:
            client.set_user(given.user)
            client.set_password(os.environ.get(given.password_variable or "", ""))
        client.set_security(
            SecurityPolicyBasic256Sha256,
            given.certificate,
            given.private_key,
            server_certificate=given.server_certificate,
            mode=ua.MessageSecurityMode.SignAndEncrypt,
        )
        client.connect()

    def close(self) -> None:
        if client := self._client:
            self._client = None
            with suppress(Exception, CancelledError):
                client.disconnect()

    def read(self, table: ModbusTable, address: int, count: int = 1) -> list[int]:
        """All five come in one request, so a wrong id for `abort` shows before any abort is needed."""
        found = self._call(
            lambda: self._client.read_attributes([self._node(name) for name in _WORDS]), "It does not answer."
        )
        command, abort, heartbeat, presence, status = map(self._words, _WORDS, found)
        return [*command, *abort, *heartbeat, *presence, 0, 0, *status][address:][:count]

    def read_measurements(self) -> dict[str, float]:
        """A value that the PLC does not vouch for is NaN."""
        nodes = self._settings.profile.measurements
        found = self._call(
            lambda: self._client.read_attributes(list(map(self._client.get_node, nodes.values()))),
            "It does not answer.",
        )
        return dict(zip(nodes, map(_measured_value, nodes, found), strict=True))

    def write_registers(self, address: int, values: Sequence[int]) -> None:
        name = _WRITTEN[address]
        value = ua.Variant(list(map(int, values)) if len(values) > 1 else values[0], ua.VariantType.UInt16)
        # With no timestamp, which Siemens controllers refuse.
        (status,) = self._call(
            lambda: self._client.write_values([self._node(name)], [ua.DataValue(value)], False),
            "It did not confirm a write.",
        )
        if not status.is_good():
            raise _node_problem(name, f"cannot be written ({status.name})", "and that this user may write")

    def _node(self, name: str) -> Any:
        return self._client.get_node(getattr(self._settings.profile, name))

    def _words(self, name: str, found: Any) -> list[int]:
        """An uncertain value may be one that the PLC has stopped updating, so only a good one counts."""
        if not found.StatusCode.is_good():
            raise _node_problem(name, f"cannot be read ({found.StatusCode.name})", "and the PLC's program")
        value, length = found.Value.Value, _WORDS[name]
        words = value if isinstance(value, list) else [value]
        if found.Value.VariantType != ua.VariantType.UInt16 or len(words) != length:
            raise _node_problem(name, f"is not {length} of UInt16", "and its type on the PLC")
        return words

    def _call(self, work: Callable[[], _Result], message: str) -> _Result:
        try:
            return work()
        except (Exception, CancelledError) as error:
            raise self._failed(repr(error), message, _UNREACHABLE) from error

    def _failed(self, cause: str, message: str, remedy: str) -> drivers.DeviceError:
        self._log(f"{message} {cause}")
        if client := self._client:
            self._client = None
            # In the background, since the link may be dead.
            asyncio.run_coroutine_threadsafe(client.aio_obj.disconnect(), self._loop.loop)
        return drivers.DeviceError(drivers.Problem(NAME, message, remedy))


def _measured_value(name: str, found: Any) -> float:
    if found.StatusCode.value == ua.StatusCodes.BadNodeIdUnknown:
        raise _node_problem(name, "does not exist", "and the PLC's program")
    if not found.StatusCode.is_good() or (value := as_value(found.Value.Value)) is None:
        return math.nan
    # A Float of 40.2 would otherwise be past a limit of 40.2.
    return float(f"{value:.7g}") if found.Value.VariantType == ua.VariantType.Float else value


def _node_problem(name: str, fault: str, also: str) -> drivers.DeviceError:
    remedy = f"Check its id under `profile`, {also}."
    return drivers.DeviceError(drivers.Problem(NAME, f"The node `{name}` {fault}.", remedy))


def _application_uri(path: Path) -> str:
    """A server refuses a client whose name differs from the one in its certificate."""
    load = x509.load_pem_x509_certificate if path.suffix == ".pem" else x509.load_der_x509_certificate
    names = load(path.read_bytes()).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return str(names.value.get_values_for_type(x509.UniformResourceIdentifier)[0])


class OpcUaController(SequenceController):
    Settings = OpcUaSettings
    _link: OpcUaLink

    @classmethod
    def create(cls, setup: drivers.Setup) -> drivers.Driver:
        given: OpcUaSettings = setup.settings
        profile = read_profile(Source.read(shipped_profiles()["generic-plc"]))
        assert isinstance(profile, ControllerProfile)
        timing = given.model_dump(include={"timeout", "poll", "patience", "program", "success_signal"})
        made = cls(
            Controller.model_construct(profile="generic-plc", port=given.url, **timing), profile, setup.log
        )
        made._link, made.measurement_names = OpcUaLink(given, setup.log), list(given.profile.measurements)
        cell = setup.wiring.cell
        made.only_watches = setup.only_to_check or "opcua" not in (cell.driver("start"), cell.driver("reset"))
        return made

    def _read_measurements(self) -> dict[str, float]:
        return self._link.read_measurements()

    def _drop_link(self) -> None:
        """The link closes itself where it must, and matches each reply to its request."""

    def findings(self) -> list[str]:
        return [*super().findings(), "the link is signed and encrypted, with the pinned certificate"]
