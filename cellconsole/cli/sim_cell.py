"""`cellconsole sim-cell`: the simulated cell as a server, for a console in another terminal."""

import signal
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Annotated

import typer

from cellconsole.cli.common import read_rates
from cellconsole.cli.simulate import Interventions, Seed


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

    from cellconsole.cli.common import write_new
    from cellconsole.sim.cell import SimulatedCell
    from cellconsole.sim.robot import LIVE, SimPolicy
    from cellconsole.system import CLOSING_SIGNALS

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
        text, faults = served.cell_file.read_text("utf-8"), served.faults(3)
        if cell:
            write_new(cell, text, replacing=text.splitlines()[0])
        print(f"# SIMULATED cell, slots 1 to {len(policies)}. Its cell file is {cell or served.cell_file}:")
        print(f"{text}# Ctrl+C ends it. Type a fault to inject it: {', '.join(faults)}", flush=True)

        def listen() -> None:
            # Unbuffered, since a thread inside a buffered read would hold up the exit.
            with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
                for name in filter(None, (line.decode(errors="replace").strip() for line in typed)):
                    faults.get(name, lambda: None)()
                    print("# injected" if name in faults else "# no such fault", flush=True)

        # Reading a terminal from the background would stop the whole process.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        Thread(target=listen, daemon=True).start()
        ended.wait()
