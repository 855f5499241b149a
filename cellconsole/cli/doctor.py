"""`cellconsole doctor`, which moves nothing, and `test-handshake`, which does."""

import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.session.folder import Folder
from cellconsole.util.errors import CheckError, InputError

if TYPE_CHECKING:
    from cellconsole.cell.modbus import Link
    from cellconsole.spec.wiring import Wiring

CellOption = Annotated[Path, typer.Option("--cell", metavar="FILE", help="The cell file.")]


def doctor(
    cell: CellOption,
    protocol: Annotated[
        Path | None, typer.Argument(metavar="PROTOCOL", help="Also check its policies, and its disk space.")
    ] = None,
    session: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the session will be stored.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Then show the controller's registers as they change.")
    ] = False,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose",
            help="Also print the devices' own words and the loaded slot, which may name a policy.",
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check every device of a cell, without moving anything."""
    from cellconsole.api.examining import examined

    if live and as_json:
        raise InputError("--live is for reading at a terminal. Leave out --live or --json.")
    with examined(cell, protocol, session=session, verbose=verbose, live=live) as (found, registers):
        if as_json:
            print_json(found.to_dict())
        else:
            print_lines(found.lines())
            if found.has_details and not found.ok:
                print("--verbose shows the details, which may name a policy.")
        if live:
            print("Registers, as they change. Ctrl+C ends this.", flush=True)
        with suppress(KeyboardInterrupt):
            for changed in registers:
                values = (f"{name}={value}" for name, value in changed.items())
                print(time.strftime("%H:%M:%S"), *values, flush=True)
    if not found.ok:
        raise typer.Exit(1)


def test_handshake(
    cell: CellOption,
    slot: Annotated[int, typer.Option(min=0, max=65535, help="A program that is safe to start and stop.")],
    yes: Annotated[bool, typer.Option("--yes", help="The cell is clear: do not ask.")] = False,
    restart: Annotated[
        bool, typer.Option("--restart", help="Last, wait while you restart it, and check its boot number.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Test a controller's program against the handshake. The robot moves."""
    from cellconsole.cell.conformance import Conformance
    from cellconsole.cell.interfaces import DeviceError
    from cellconsole.session.locks import hold_cell
    from cellconsole.spec.wiring import load_wiring

    wiring = load_wiring(cell)
    ask = partial(print, "Switch the controller off and on now.", file=sys.stderr, flush=True)
    conformance = Conformance(*_handshake_link(wiring, cell), slot, ask if restart else None)
    question = (
        f"THE ROBOT WILL MOVE: one reset, and two starts of slot {slot}. Is the cell clear? Type 'move'"
    )
    if not yes and _answer(question) != "move":
        raise CheckError("Not confirmed, so nothing was moved.")
    rules: dict[str, bool] = {}
    try:
        with hold_cell(wiring.addresses, Folder(Path("test-handshake"))):
            for rule, holds in conformance.run():
                rules[rule] = holds
                if not as_json:
                    print(f"{'✓' if holds else '✗ FAILED:'} {rule}", flush=True)
    except DeviceError as error:
        raise CheckError(str(error)) from error
    if as_json:
        print_json(
            {"ok": all(rules.values()), "rules": rules, "watchdog_seconds": conformance.watchdog_seconds}
        )
    elif conformance.watchdog_seconds is not None:
        print(f"The watchdog took {conformance.watchdog_seconds} s.")
        print_lines(["Not tested: that a restart gives a new boot number. Add --restart."] * (not restart))
    if not all(rules.values()):
        raise CheckError("The test ended at the first broken rule. docs/handshake.md gives the rules.")


def _handshake_link(wiring: "Wiring", path: Path) -> tuple["Link", int]:
    from cellconsole.cell.modbus import ModbusLink

    device, profile = wiring.cell.controller, wiring.controller
    if wiring.cell.driver("start") == "opcua":
        from cellconsole.cell.drivers.opcua import OpcUaLink, OpcUaSettings

        return OpcUaLink(wiring.document.part(OpcUaSettings, "settings", "opcua"), lambda line: None), 0
    if not (device and profile and profile.handshake == "sequence"):
        raise InputError(
            f"{path} has no controller with the sequence handshake. Try a practice trial instead."
        )
    return ModbusLink("controller", device, profile.unit, 19200, lambda line: None), profile.wire_base(
        device.base
    )


def _answer(question: str) -> str:
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower()
