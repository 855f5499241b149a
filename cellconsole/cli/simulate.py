"""`cellconsole simulate` and `demo`: the product with no robot."""

import secrets
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from cellconsole.cli.common import AsJson, at_terminal, print_json, print_lines, read_rates
from cellconsole.errors import CheckError
from cellconsole.session.folder import Folder, new_folder
from cellconsole.text import count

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
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Run a whole session on the simulated cell. There is no screen and no waiting."""
    from cellconsole.app.simulation import SimulatedRates, play, simulated_sitting
    from cellconsole.sim.robot import INSTANT
    from cellconsole.spec.plan import load_plan
    from cellconsole.status.text import next_command, status_lines

    plan = load_plan(protocol)
    folder, size = Folder(session) if session else new_folder(plan.protocol.name), len(plan.protocol.policies)
    spread = [0.8 - 0.3 * (size - 1 - place) / max(size - 1, 1) for place in range(size)]
    before = SimulatedRates.stored(folder) or SimulatedRates(spread, [0.0] * size, secrets.randbelow(2**31))
    truth = SimulatedRates(
        read_rates("--rates", rates, size) if rates else before.rates,
        read_rates("--interventions", interventions, size) if interventions else before.interventions,
        before.seed if seed is None else seed,
    )
    with simulated_sitting(folder, plan, truth, INSTANT) as console_run:
        status = play(console_run.runner).status
    if status["decision"] == "continue":
        raise CheckError(
            f"Stopped after {count(status['trials_done'], 'trial')}. The same command resumes {folder.path}."
        )
    if as_json:
        print_json({**status, "session": str(folder.path)})
    else:
        print_lines(
            [*status_lines(status), "", f"Saved in {folder.path}.", f"Next: {next_command(status, folder)}"]
        )


def demo(session: NewSession = None, seed: Seed = None) -> None:
    """Open the console on the simulated cell. Without a terminal, play a session and print the result."""
    from cellconsole.app.simulation import SimulatedRates, play, simulated_sitting
    from cellconsole.results.text import results_lines
    from cellconsole.results.unblinded import named_results, unblind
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

        with simulated_sitting(folder, plan, truth, LIVE) as console_run:
            operate(console_run, notice="Or press A, and the demo plays by itself.")
        return
    with simulated_sitting(folder, plan, truth, INSTANT) as console_run:
        if play(console_run.runner).status["decision"] == "continue":
            raise CheckError("The demo was stopped before its decision.")
        unblind(console_run.session, "demo", "The demo has ended")
        print_lines(
            [*results_lines(named_results(LiveStudy(console_run.session))), "", f"Saved in {folder.path}."]
        )
