"""Checking a cell, and a protocol against it, before any session begins. Nothing here moves anything."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from cellconsole.api.arguments import AnyPath
from cellconsole.cell.examination import Examination
from cellconsole.session.folder import Folder, sessions_home
from cellconsole.session.locks import hold_cell
from cellconsole.session.weights import weights_paths
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from cellconsole.util.errors import InputError
from cellconsole.util.passwords import redact

if TYPE_CHECKING:
    from cellconsole.cell.wired import WiredCell

_LOOK = 0.05  # Seconds between two looks at the registers.


def doctor(
    cell: AnyPath, protocol: AnyPath | None = None, *, session: AnyPath | None = None, verbose: bool = False
) -> Examination:
    """Check every device of a cell file. The result is true if all passed.

    With a `protocol` it also checks the policies, and the disk space where the `session` will be stored.
    With `verbose` the result has the devices' own words, which may name a policy.
    """
    with examined(cell, protocol, session=session, verbose=verbose) as (found, _):
        return found


@contextmanager
def examined(
    cell: AnyPath,
    protocol: AnyPath | None = None,
    *,
    session: AnyPath | None = None,
    verbose: bool = False,
    live: bool = False,
) -> Iterator[tuple[Examination, Iterator[dict[str, str]]]]:
    """What `doctor` finds. With `live`, also the controller's registers that change, without end."""
    from cellconsole.cell.assembly import assemble
    from cellconsole.cell.doctor import examine

    wiring, plan = load_wiring(Path(cell)), None if protocol is None else load_plan(Path(protocol))
    if live and wiring.controller is None:
        raise InputError(f"{cell} has no controller, so there are no registers to show. Leave out --live.")
    wiring.check_environment()
    if plan:
        weights_paths(plan)
        wiring.check_protocol(plan.protocol)
    words: dict[str, None] = {}

    def note(line: str) -> None:
        words[redact(line)] = None

    policies = wiring.cell.fleet.reached(plan.protocol.policies) if plan else ()
    folder, disk = plan.folder if plan else Path(), sessions_home() if session is None else Path(session)
    with (
        hold_cell(wiring.addresses, Folder(Path("doctor"))),
        TemporaryDirectory() as sealed,
        closing(assemble(wiring, policies, Path(sealed), note, folder=folder, only_to_check=True)) as wired,
    ):
        found = examine(wired, wiring, plan.protocol if plan else None, disk, note)
        found = replace(found, device_log=list(words)) if verbose else replace(found, has_details=bool(words))
        yield found, _changed_registers(wired, verbose) if live else iter(())


def _changed_registers(cell: "WiredCell", verbose: bool) -> Iterator[dict[str, str]]:
    from cellconsole.cell.drivers.controller import ModbusController
    from cellconsole.cell.handshake import spelled

    controller = cell.drivers["controller"]
    assert isinstance(controller, ModbusController)
    # Between two sittings, the number of the last program would tell the next trial's policy.
    hidden = {"revision", "revision_again", "tick", *(() if verbose else ("loaded_slot", "program_echo"))}
    shown: dict[str, str] = {}
    while True:
        values = dict(controller.values).items()
        now = {name: spelled(name, value) for name, value in values if name not in hidden}
        now["problem"] = next((problem.message for problem in controller.reading().problems), "none")
        if changed := {name: value for name, value in now.items() if shown.get(name) != value}:
            yield changed
        shown = now
        time.sleep(_LOOK)
