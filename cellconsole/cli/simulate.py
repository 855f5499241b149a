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
    from cellconsole.analysis.status_text import next_command, status_lines
    from cellconsole.cli.simulation import Truth, play, simulated_sitting
    from cellconsole.sim.robot import INSTANT
    from cellconsole.spec.plan import load_plan

    plan = load_plan(protocol)
    folder, size = Folder(session) if session else new_folder(plan.protocol.name), len(plan.protocol.policies)
    spread = [0.8 - 0.3 * (size - 1 - place) / max(size - 1, 1) for place in range(size)]
    before = Truth.stored(folder) or Truth(spread, [0.0] * size, secrets.randbelow(2**31))
    truth = Truth(
        read_rates("--rates", rates, size) if rates else before.rates,
        read_rates("--interventions", interventions, size) if interventions else before.interventions,
        before.seed if seed is None else seed,
    )
    with simulated_sitting(folder, plan, truth, INSTANT) as sitting:
        status = play(sitting.runner).status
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
    from cellconsole.analysis.named import named_results, unblind
    from cellconsole.analysis.replay import Replay
    from cellconsole.analysis.results_text import results_lines
    from cellconsole.cli.simulation import Truth, play, simulated_sitting
    from cellconsole.sim.robot import INSTANT, LIVE
    from cellconsole.spec.plan import load_plan

    plan = load_plan(Path(str(files("cellconsole.protocols") / "demo.yaml")))
    folder = Folder(session) if session else new_folder("demo")
    truth = Truth.stored(folder) or Truth(
        [0.35, 0.9], [0.12, 0.04], secrets.randbelow(2**31) if seed is None else seed
    )
    if at_terminal():
        from cellconsole.cli.console import operate

        with simulated_sitting(folder, plan, truth, LIVE) as sitting:
            operate(sitting, notice="Or press A, and the demo plays by itself.")
        return
    with simulated_sitting(folder, plan, truth, INSTANT) as sitting:
        if play(sitting.runner).status["decision"] == "continue":
            raise CheckError("The demo was stopped before its decision.")
        unblind(sitting.session, "demo", "The demo has ended")
        print_lines([*results_lines(named_results(Replay(sitting.session))), "", f"Saved in {folder.path}."])
