"""`cellconsole simulate` and `demo`: the product with no robot."""

import secrets
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, at_terminal, hashing, print_json, print_lines, read_numbers
from cellconsole.errors import CheckError
from cellconsole.session.folder import Folder, new_folder

NewSession = Annotated[
    Path | None, typer.Option("--session", metavar="DIR", help="Default: a new folder among your sessions.")
]
Seed = Annotated[int | None, typer.Option(help="Makes the order and the outcomes repeatable.")]
Interventions = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Each policy's chance of a safety intervention in an episode."),
]


def simulate(
    protocol: Annotated[Path, typer.Argument(metavar="PROTOCOL", help="A protocol file.")],
    session: NewSession = None,
    rates: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="True success rates, in the protocol's order. Default: 0.5 up to 0.8."
        ),
    ] = None,
    interventions: Interventions = None,
    seconds: Annotated[
        str | None, typer.Option(metavar="A,B", help="Each policy's typical time. It is not waited out.")
    ] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Run a whole session on the simulated cell. There is no screen and no waiting."""
    from cellconsole import api
    from cellconsole.session.status import read_status
    from cellconsole.status.text import next_command, status_lines

    done = api.simulate(
        protocol,
        session=session,
        rates=read_numbers("--rates", rates),
        interventions=read_numbers("--interventions", interventions),
        seconds=read_numbers("--seconds", seconds),
        seed=seed,
        progress=hashing,
    )
    if as_json:
        print_json(done.to_dict())
    else:
        status = read_status(folder := Folder(done.session))
        print_lines(
            [*status_lines(status), "", f"Saved in {folder.path}.", f"Next: {next_command(status, folder)}"]
        )


def demo(session: NewSession = None, seed: Seed = None) -> None:
    """Open the console on the simulated cell. Without a terminal, play a session and print the result."""
    from cellconsole.app.simulation import SimulatedRates, play, simulated_run
    from cellconsole.results.text import results_lines
    from cellconsole.results.unblinded import unblind, unblinded_results
    from cellconsole.sim.robot import INSTANT, LIVE
    from cellconsole.spec.plan import load_plan
    from cellconsole.study.live import LiveStudy

    plan = load_plan(Path(str(files("cellconsole.protocols") / "demo.yaml")))
    folder = Folder(session) if session else new_folder("demo")
    truth = SimulatedRates.stored(folder) or SimulatedRates(
        [0.35, 0.9], [0.12, 0.04], secrets.randbelow(2**31) if seed is None else seed
    )
    if at_terminal():
        from cellconsole.cli.console import operate

        with simulated_run(folder, plan, truth, LIVE) as console_run:
            operate(console_run, notice="Or press A, and the demo plays by itself.")
        return
    with simulated_run(folder, plan, truth, INSTANT) as console_run:
        if play(console_run.runner).status["decision"] == "continue":
            raise CheckError("The demo was stopped before its decision.")
        unblind(console_run.session, "demo", "The demo has ended")
        print_lines(
            [
                *results_lines(unblinded_results(LiveStudy(console_run.session))),
                "",
                f"Saved in {folder.path}.",
            ]
        )
