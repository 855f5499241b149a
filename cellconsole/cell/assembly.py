"""From a cell file to its drivers. Only those that it names are imported, and nothing is opened yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cellconsole.cell.building import build_driver
from cellconsole.cell.changeover import ChangeoverProgram
from cellconsole.cell.driver import Driver, RawLog, ResetsScene, SelectsPolicy, Setup
from cellconsole.cell.hosted import HostedDriver
from cellconsole.cell.interfaces import Traits
from cellconsole.cell.wired import Roles, WiredCell
from cellconsole.spec.cellfile import BUILT_IN, JOBS
from cellconsole.spec.protocol import Policy
from cellconsole.spec.wiring import Wiring
from cellconsole.util.errors import needs_extra


def assemble(
    wiring: Wiring,
    policies: Sequence[Policy],
    sealed: Path,
    raw_log: RawLog,
    *,
    folder: Path = Path(),
    only_to_check: bool = False,
) -> WiredCell:
    """`folder` is what the paths in the protocol are relative to."""
    cell, setup = wiring.cell, Setup(wiring, tuple(policies), sealed, raw_log, only_to_check, folder=folder)
    select, start, reset, safety = map(cell.driver, JOBS)
    names = dict.fromkeys(["controller"] * bool(cell.controller) + [select, start, reset, safety])
    drivers: dict[str, Any] = {}  # The cell file's model, or the driver's host, has checked the roles.
    with ExitStack() as unfinished:
        for name in (name for name in names if name != "fixtures"):
            drivers[name] = _driver(name, setup)
            unfinished.callback(drivers[name].close)
        unfinished.pop_all()
    fixtures = dict(_fixtures(wiring, raw_log))
    # The robot clears the scene before a fixture moves in it, and no fixture moves after a hand is in it.
    movers = sorted([*filter(None, [drivers.get(reset)]), *fixtures.values()], key=lambda each: each.by_hand)
    changeover = cell.commands.changeover
    program = ChangeoverProgram(setup, changeover) if isinstance(changeover, tuple) else None
    if program:
        drivers["changeover program"] = program
    loaders = (drivers[name] for name in (select, start) if isinstance(drivers[name], SelectsPolicy))
    load_may_move = any(loader.load_may_move for loader in loaders) and not cell.load_during_reset
    traits = Traits(
        changeover="program" if program else "none" if changeover else "person",
        blind=drivers[select].blind,
        can_stop=drivers[start].can_stop,
        exact_signal=drivers[start].exact_signal,
        ends_itself=drivers[start].ends_itself,
        reset_by_hand=reset == "manual" and not fixtures and not load_may_move,
        load_may_move=load_may_move,
        automatic_reset=cell.automatic_reset == "guarded",
        success_signal=drivers[start].success_signal,
        load_time=cell.load_time,
        loads_during_reset=cell.load_during_reset,
        loads_after_start=drivers[start].loads_after_start,
    )
    roles = Roles(drivers[select], drivers[start], movers, drivers[safety], program)
    return WiredCell(drivers | fixtures, roles, traits, raw_log, sealed, simulated=cell.simulated)


def _driver(name: str, setup: Setup) -> Driver:
    """All but the few that bring no foreign code with them run in a process of their own."""
    if name not in BUILT_IN:
        return HostedDriver(name, setup)
    with needs_extra(name):
        return build_driver(name, setup)


def _fixtures(wiring: Wiring, raw_log: RawLog) -> Iterator[tuple[str, ResetsScene]]:
    if not wiring.fixtures:
        return
    from cellconsole.cell.drivers.fixture import SharedPort
    from cellconsole.cell.drivers.lines import LineFixture
    from cellconsole.cell.drivers.relays import FrameRelay, ModbusRelay

    kinds: dict[str, Any] = {"line": LineFixture, "frames": FrameRelay, "modbus_relay": ModbusRelay}
    ports: defaultdict[str, SharedPort] = defaultdict(SharedPort)
    for each, profile in wiring.fixtures:
        yield f"fixture {each.name}", kinds[profile.driver](each, profile, raw_log, ports[each.address])
