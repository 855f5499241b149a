"""`cellconsole demo`: the console on a simulated cell, on a physics cell, or on several cells."""

import secrets
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import at_terminal, print_lines
from cellconsole.cli.results import print_results
from cellconsole.cli.simulate import NewSession, Seed
from cellconsole.session.folder import Folder, new_folder
from cellconsole.util.errors import CheckError, InputError

if TYPE_CHECKING:
    from cellconsole.api.console_run import ConsoleRun
    from cellconsole.api.simulation import SimulatedRates
    from cellconsole.api.study import OpenStudy
    from cellconsole.spec.plan import Plan

_NOTICE = "Or press A, and the demo plays by itself."


def demo(
    session: NewSession = None,
    seed: Seed = None,
    cell: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="mujoco: a simulated arm with physics. It needs an extra."),
    ] = None,
    cells: Annotated[int, typer.Option(min=1, max=8, metavar="N", help="So many cells share the study.")] = 1,
    goal: Annotated[
        str, typer.Option(metavar="QUESTION", help="better, or best: pick one of four, and confirm it.")
    ] = "better",
) -> None:
    """Open the console on the simulated cell. Without a terminal, play a session and print the result."""
    from cellconsole import api
    from cellconsole.api.simulation import SimulatedRates, physics_run, simulated_run
    from cellconsole.sim.robot import INSTANT, LIVE
    from cellconsole.spec.plan import load_plan

    if cell not in (None, "mujoco") or (cell and (cells > 1 or seed is not None)):
        raise InputError("--cell takes only mujoco, and goes with neither --cells nor --seed.")
    if goal not in ("better", "best") or (cell and goal == "best"):
        raise InputError("--goal takes better or best, and best does not go with --cell.")
    name = "demo-best" if goal == "best" else "demo-physics" if cell else "demo"
    plan = load_plan(Path(str(files("cellconsole.protocols") / f"{name}.yaml")))
    truth = list(plan.protocol.planning.rates or ()) if plan.protocol.race else [0.35, 0.9]
    interventions = [0.0] * len(truth) if plan.protocol.race else [0.12, 0.04]
    folder, pace = Folder(session) if session else new_folder("demo"), LIVE if at_terminal() else INSTANT
    rates = SimulatedRates.stored(folder) or SimulatedRates(
        truth, interventions, secrets.randbelow(2**31) if seed is None else seed
    )
    if cells > 1:
        return _fleet(folder.path, plan, rates, cells)
    with (
        physics_run(folder, plan, pace.operator) if cell else simulated_run(folder, plan, rates, pace) as run
    ):
        if _played(run):
            _show_results(api.open_session(folder.path), folder.path)
    return None


def _show_results(study: "OpenStudy", home: Path) -> None:
    study.unblind(by="demo", reason="The demo has ended")
    print_results(study.results())
    print_lines(["", f"Saved in {home}."])


def _played(run: "ConsoleRun") -> bool:
    """False where a person had the keys."""
    from cellconsole.api.simulation import play

    if at_terminal():
        from cellconsole.cli.console import operate

        operate(run, notice=_NOTICE)
    elif play(run.runner).status["decision"] == "continue":
        raise CheckError("The demo was stopped before its decision.")
    return not at_terminal()


def _fleet(home: Path, plan: "Plan", rates: "SimulatedRates", cells: int) -> None:
    """The first cell is the user's. The others run by themselves, and have no camera."""
    from concurrent.futures import ThreadPoolExecutor, wait
    from dataclasses import replace

    from cellconsole import api
    from cellconsole.api import fleet
    from cellconsole.api.simulation import play, simulated_run
    from cellconsole.runner.commands import Press
    from cellconsole.runner.steps import Action
    from cellconsole.sim.robot import INSTANT, LIVE

    home.mkdir(parents=True, exist_ok=True)
    if not (database := home / "fleet.db").exists():
        fleet.create_study(plan, str(database), 30, lambda done, total: None)
    joining = fleet.Joining.of(str(database), None, plan)
    with ExitStack() as stack:
        runs: list[ConsoleRun] = []
        for folder in (Folder(home / f"cell-{number}") for number in range(1, cells + 1)):
            pace = replace(LIVE, episode=LIVE.episode * (3 if runs else 1)) if at_terminal() else INSTANT
            own = rates.stored(folder) or rates.of_cell(folder)
            run = simulated_run(folder, plan, own, pace, joining=joining, cameras=0 if runs else 1)
            runs.append(stack.enter_context(run))
        pool = stack.enter_context(ThreadPoolExecutor(cells))
        others = [pool.submit(play, run.runner) for run in runs[1:]]
        with ExitStack() as closing:
            for other in runs[1:]:
                closing.callback(other.runner.send, Press(Action.CLOSE))
            played = _played(runs[0])
            wait(others if played else ())
        for future in others:
            future.result()  # Raises what stopped it.
    if played:
        _show_results(api.open_fleet(str(database), cells=[run.session.folder.path for run in runs]), home)
