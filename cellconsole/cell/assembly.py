"""From a cell file to its drivers. Nothing is opened until the cell connects."""

from collections.abc import Sequence
from pathlib import Path

from cellconsole.cell.driver import Driver, RawLog
from cellconsole.cell.drivers.bits import BitsController
from cellconsole.cell.drivers.command import Commands
from cellconsole.cell.drivers.controller import ModbusController
from cellconsole.cell.drivers.lines import LineFixture
from cellconsole.cell.drivers.manual import Manual, SecondPerson
from cellconsole.cell.drivers.relays import FrameRelay, ModbusRelay
from cellconsole.cell.drivers.sequence import SequenceController
from cellconsole.cell.interfaces import Traits
from cellconsole.cell.wired import Roles, WiredCell
from cellconsole.errors import InputError
from cellconsole.spec.cellfile import CellFile, Fixture
from cellconsole.spec.profile import FixtureProfile, FrameProfile, LineProfile
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import Wiring

_HANDSHAKES = {"sequence": SequenceController, "bits": BitsController, "none": ModbusController}


def assemble(
    wiring: Wiring, policies: Sequence[Policy], sealed: Path, raw_log: RawLog, *, only_to_check: bool = False
) -> WiredCell:
    cell = wiring.cell
    select, start, reset, safety = (cell.driver(job) for job in ("select", "start", "reset", "safety"))
    chosen = {select, start, reset, safety}
    drivers: dict[str, Driver] = {"manual": Manual()}
    if cell.controller and wiring.controller:
        controller = _HANDSHAKES[wiring.controller.handshake](cell.controller, wiring.controller, raw_log)
        controller.only_watches = only_to_check or "controller" not in (start, reset)
        drivers["controller"] = controller
    if "command" in chosen:
        drivers["command"] = Commands(cell, policies, sealed, raw_log, drivers["manual"])
    if "second_person" in chosen:
        drivers["second_person"] = SecondPerson(sealed)
    if "openpi" in chosen:
        drivers["openpi"] = _router(cell, policies, sealed, raw_log)
    fixtures = {f"fixture {each.name}": _fixture(each, profile, raw_log) for each, profile in wiring.fixtures}
    # The robot clears the scene before a fixture moves in it, and no fixture moves after a hand is in it.
    first = [drivers[reset]] if reset in ("controller", "command") else []
    movers = [*first, *fixtures.values(), *([drivers["manual"]] if reset == "manual" else [])]
    signal = {
        "controller": cell.controller and cell.controller.success_signal,
        "command": cell.commands.success,
    }
    traits = Traits(
        blind=select != "manual",
        can_stop=start != "manual",
        ends_itself=start != "manual",
        automatic_reset=cell.automatic_reset == "guarded",
        success_signal=bool(signal.get(start)),
        load_time=cell.load_time,
    )
    roles = Roles(drivers[select], drivers[start], movers or [Driver()], drivers[safety])
    return WiredCell(drivers | fixtures, roles, traits, raw_log, simulated=cell.simulated)


def _fixture(fixture: Fixture, profile: FixtureProfile, raw_log: RawLog) -> Driver:
    if isinstance(profile, LineProfile):
        return LineFixture(fixture, profile, raw_log)
    if isinstance(profile, FrameProfile):
        return FrameRelay(fixture, profile, raw_log)
    return ModbusRelay(fixture, profile, raw_log)


def _router(cell: CellFile, policies: Sequence[Policy], sealed: Path, raw_log: RawLog) -> Driver:
    try:
        from cellconsole.cell.drivers.openpi import OpenpiRouter
    except ImportError as error:
        raise InputError("The openpi router is an extra. Install cellconsole with `[openpi]`.") from error
    return OpenpiRouter(cell.openpi, policies, sealed, raw_log)
