"""`cellconsole doctor`, which moves nothing, and `test-handshake`, which does."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import AsJson, print_json, print_lines
from cellconsole.session.folder import Folder, sessions_home
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.passwords import redact

if TYPE_CHECKING:
    from cellconsole.cell.doctor import Examination
    from cellconsole.cell.modbus import Link
    from cellconsole.cell.wired import WiredCell
    from cellconsole.spec.protocol import Protocol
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
    from cellconsole.session.weights import weights_paths
    from cellconsole.spec.plan import load_plan
    from cellconsole.spec.wiring import load_wiring

    wiring, planned = load_wiring(cell), None
    if protocol:
        weights_paths(plan := load_plan(protocol))
        planned = plan.protocol
    if live and wiring.controller is None:
        raise InputError(f"{cell} has no controller, so there are no registers to show. Leave out --live.")
    if live and as_json:
        raise InputError("--live is for reading at a terminal. Leave out --live or --json.")
    words: list[str] = []
    with examined(wiring, planned, session or sessions_home(), words) as (wired, found):
        if as_json:
            log = {"device_log": list(dict.fromkeys(words))} if verbose else {}
            print_json({"ok": found.ok, **asdict(found), **log})
        else:
            print_lines([*(dict.fromkeys(words) if verbose else ()), *found.lines()])
            if words and not (found.ok or verbose):
                print("--verbose shows the details, which may name a policy.")
        if live:
            with suppress(KeyboardInterrupt):
                _follow_registers(wired, verbose)
    if not found.ok:
        raise typer.Exit(1)


@contextmanager
def examined(
    wiring: "Wiring", protocol: "Protocol | None", disk: Path, words: list[str]
) -> Iterator[tuple["WiredCell", "Examination"]]:
    from cellconsole.cell.assembly import assemble
    from cellconsole.cell.doctor import examine
    from cellconsole.session.locks import hold_cell

    def note(line: str) -> None:
        words.append(redact(line))

    wiring.check_environment()
    if protocol:
        wiring.check_protocol(protocol)
    with hold_cell(wiring.addresses, Folder(Path("doctor"))), TemporaryDirectory() as sealed:
        policies = wiring.cell.fleet.reached(protocol.policies) if protocol else ()
        with closing(assemble(wiring, policies, Path(sealed), note, only_to_check=True)) as wired:
            yield wired, examine(wired, wiring, protocol, disk, note)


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


def _follow_registers(cell: "WiredCell", verbose: bool) -> None:
    from cellconsole.cell.drivers.controller import ModbusController
    from cellconsole.cell.handshake import spelled

    controller = cell.drivers["controller"]
    assert isinstance(controller, ModbusController)
    print("Registers, as they change. Ctrl+C ends this.", flush=True)
    # Between two sittings, the number of the last program would tell the next trial's policy.
    hidden = {"revision", "revision_again", "tick", *(() if verbose else ("loaded_slot", "program_echo"))}
    shown: dict[str, str] = {}
    while True:
        now = {
            name: spelled(name, value)
            for name, value in dict(controller.values).items()
            if name not in hidden
        }
        now["problem"] = next((each.message for each in controller.reading().problems), "none")
        if changed := [f"{name}={value}" for name, value in now.items() if shown.get(name) != value]:
            print(time.strftime("%H:%M:%S"), *changed, flush=True)
        shown = now
        time.sleep(0.05)
