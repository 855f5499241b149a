"""`cellconsole sim-cell`: the simulated cell as a server, for a console in another terminal."""

import os
import signal
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread, Timer
from typing import Annotated

import typer

from cellconsole.cli.common import read_rates
from cellconsole.cli.simulate import Interventions, Seed
from cellconsole.util.system import allow_background_reads

_SECONDS = 3
_TIMED, _REQUEST, _EPISODE = f"for {_SECONDS} s", "on the next request", "in the next episode"
# What each fault does, and when.
_FAULTS = {
    "lost_request": ("the controller hears nothing", _REQUEST),
    "lost_reply": ("it acts, and does not reply", _REQUEST),
    "late_reply": ("the reply comes late", _REQUEST),
    "duplicated_reply": ("the reply comes twice", _REQUEST),
    "wrong_function": ("the reply is of the wrong kind", _REQUEST),
    "exception": ("the controller says that it is busy", _REQUEST),
    "dropped_link": ("the connection drops", _REQUEST),
    "reboot": ("the controller restarts", "once"),
    "frozen_program": ("the controller's program stands still", _TIMED),
    "protective_stop": ("a protective stop is held", _TIMED),
    "emergency_stop": ("an emergency stop is held", _TIMED),
    "short_stop": ("a protective stop comes and goes", "once"),
    "fixture_unplugged": ("the fixture's port is gone", _TIMED),
    "fixture_reboot": ("the fixture restarts", "once"),
    "policy_crash": ("the policy crashes", _EPISODE),
    "policy_hang": ("the policy never finishes", _EPISODE),
    "camera_stall": ("the first camera sends nothing", _TIMED),
    "camera_frozen": ("the first camera repeats one frame", _TIMED),
    "camera_black": ("the first camera is dark", _TIMED),
    "camera_moved": ("the first camera's view is shifted", _TIMED),
    "camera_gone": ("the first camera is gone", _TIMED),
}


def sim_cell(
    rates: Annotated[
        str, typer.Option(metavar="A,B", help="True success rates of slots 1, 2, ...")
    ] = "0.5,0.8",
    interventions: Interventions = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For Modbus TCP. 0 takes a free one.")] = 1502,
    cell: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a cell file for it here.")] = None,
    cameras: Annotated[int, typer.Option(min=0, max=4)] = 1,
    episode: Annotated[float, typer.Option(min=0.01, max=3600, help="Seconds that an episode takes.")] = 2.0,
    seed: Seed = None,
) -> None:
    """Serve the simulated cell on loopback. Type a fault's name to inject it."""
    from dataclasses import replace

    from cellconsole.sim.cell import SimulatedCell
    from cellconsole.sim.robot import LIVE, SimPolicy
    from cellconsole.util.outputs import write_output
    from cellconsole.util.system import CLOSING_SIGNALS

    success = read_rates("--rates", rates, None)
    harm = (
        read_rates("--interventions", interventions, len(success)) if interventions else [0.0] * len(success)
    )
    policies = dict(enumerate(map(SimPolicy, success, harm), 1))
    pace = replace(LIVE, episode=episode, reset=min(LIVE.reset, episode))
    ended = Event()
    for each in (*CLOSING_SIGNALS, signal.SIGINT):
        signal.signal(each, lambda *_: ended.set())
    with SimulatedCell(policies, seed or 0, pace, cameras=cameras, port=port) as served:
        text, faults = served.cell_file.read_text("utf-8"), served.faults(_SECONDS)
        faults = {name: each for name, each in faults.items() if cameras or not name.startswith("camera_")}
        if cell:
            write_output(cell, text)
        print(f"# SIMULATED cell, slots 1 to {len(policies)}. Its cell file is {cell or served.cell_file}:")
        print(f"{text}# Ctrl+C ends it. Type a fault's name to inject it, or help to list them.", flush=True)

        def listen() -> None:
            # Unbuffered, since a thread inside a buffered read would hold up the exit.
            with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
                for name in filter(None, (line.decode(errors="replace").strip() for line in typed)):
                    _obey(name.lower(), faults)

        allow_background_reads()
        Thread(target=listen, daemon=True).start()
        ended.wait()


def _obey(name: str, faults: Mapping[str, Callable[[], object]]) -> None:
    from cellconsole.spec.model import nearest

    if name in ("help", "?"):
        _say(*(f"{each:<19}{_FAULTS[each][1]:<21}{_FAULTS[each][0]}" for each in faults))
    elif name not in faults:
        hint = nearest(name[:40], faults)
        _say(f"No such fault. {hint if hint.endswith('?') else 'Type help to list them.'}")
    else:
        faults[name]()
        what, when = _FAULTS[name]
        _say(f"Injected {name}, {when}: {what}.")
        if when == _TIMED:
            timer = Timer(_SECONDS, _say, [f"The {_SECONDS} s of {name} are over."])
            timer.daemon = True
            timer.start()


def _say(*lines: str) -> None:
    """As comments, like everything here but the cell file. Unbuffered, for the same reason as the input."""
    with suppress(OSError):
        os.write(1, "".join(f"# {line}\n" for line in lines).encode())
