"""The sequence handshake over OPC UA: its registers are five nodes, and the rest is as over Modbus."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from cellconsole import drivers
from cellconsole.cell import handshake as hs
from cellconsole.cell.drivers.controller import NAME
from cellconsole.cell.drivers.sequence import SequenceController
from cellconsole.spec.cellfile import Controller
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

logging.getLogger("asyncua").setLevel(logging.ERROR)
_Result = TypeVar("_Result")
_WRITTEN = {hs.COMMAND: "command", hs.ABORT: "abort", hs.HEARTBEAT: "heartbeat", hs.PRESENCE: "presence"}
_NO_LINK = "Check its address, that it trusts this PC's certificate, and that its own is the pinned one."


class Nodes(drivers.Settings):
    """Node ids, such as ns=3;s=cell.status. Each is of the type UInt16, or an array of it."""

    command: str  # 10 words.
    abort: str  # 2 words.
    heartbeat: str
    presence: str
    status: str  # 16 words.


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
    """Signed and encrypted. Any failure raises DeviceError and closes it; a failed write may have run."""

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
        self._call(self._connect, f"No secure link to {given.url}.", _NO_LINK)

    def _connect(self) -> None:
        given = self._settings
        self._client = client = sync.Client(given.url, given.timeout, self._loop, watchdog_intervall=3600)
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
        """All that the console reads comes in one request."""

        def words() -> list[int]:
            names = self._settings.profile
            nodes = [self._client.get_node(each) for each in (names.heartbeat, names.presence, names.status)]
            heartbeat, presence, status = self._client.read_values(nodes)
            if None in (heartbeat, presence, status) or len(status) != hs.END - hs.STATUS:
                raise LookupError("a node is missing, or the status does not have 16 words")
            return [int(each) for each in (heartbeat, presence, 0, 0, *status)]

        found = self._call(words, "Its nodes cannot be read.", "Check its cable, and the profile's nodes.")
        return found[address - hs.HEARTBEAT :][:count]

    def write_registers(self, address: int, values: Sequence[int]) -> None:
        value = ua.Variant(list(map(int, values)) if len(values) > 1 else values[0], ua.VariantType.UInt16)

        def write() -> None:
            # With no timestamp, which Siemens controllers refuse.
            node = self._client.get_node(getattr(self._settings.profile, _WRITTEN[address]))
            node.write_attribute(ua.AttributeIds.Value, ua.DataValue(value))

        self._call(write, "It did not confirm a write.", "Check its cable, and that this user may write.")

    def _call(self, work: Callable[[], _Result], message: str, remedy: str) -> _Result:
        try:
            return work()
        except (Exception, CancelledError) as error:  # The library raises many unrelated kinds.
            raise self._failed(repr(error), message, remedy) from error

    def _failed(self, cause: str, message: str, remedy: str) -> drivers.DeviceError:
        self._log(f"{message} {cause}")
        if client := self._client:
            self._client = None
            with suppress(Exception, CancelledError):  # A polite close would wait on the same dead link.
                self._loop.loop.call_soon_threadsafe(client.aio_obj.disconnect_socket)
        return drivers.DeviceError(drivers.Problem(NAME, message, remedy))


def _application_uri(path: Path) -> str:
    """A server refuses a client whose name differs from the one in its certificate."""
    load = x509.load_pem_x509_certificate if path.suffix == ".pem" else x509.load_der_x509_certificate
    names = load(path.read_bytes()).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return str(names.value.get_values_for_type(x509.UniformResourceIdentifier)[0])


class OpcUaController(SequenceController):
    Settings = OpcUaSettings

    @classmethod
    def create(cls, setup: drivers.Setup) -> drivers.Driver:
        given: OpcUaSettings = setup.settings
        profile = read_profile(Source.read(shipped_profiles()["generic-plc"]))
        assert isinstance(profile, ControllerProfile)
        timing = given.model_dump(include={"timeout", "poll", "patience", "program", "success_signal"})
        made = cls(
            Controller.model_construct(profile="generic-plc", port=given.url, **timing), profile, setup.log
        )
        made._link = OpcUaLink(given, setup.log)
        cell = setup.wiring.cell
        made.only_watches = setup.only_to_check or "opcua" not in (cell.driver("start"), cell.driver("reset"))
        return made

    def findings(self) -> list[str]:
        return [*super().findings(), "the link is signed and encrypted, with the pinned certificate"]
