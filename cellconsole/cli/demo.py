"""`cellconsole demo`: the console on a simulated cell, on a physics cell, or on several cells."""

import secrets
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellconsole.cli.common import at_terminal, print_lines
from cellconsole.cli.simulate import NewSession, Seed
from cellconsole.session.folder import Folder, new_folder
from cellconsole.util.errors import CheckError, InputError

if TYPE_CHECKING:
    from cellconsole.api.console_run import ConsoleRun
    from cellconsole.api.simulation import SimulatedRates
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
) -> None:
    """Open the console on the simulated cell. Without a terminal, play a session and print the result."""
    from cellconsole.api.simulation import SimulatedRates, physics_run, simulated_run
    from cellconsole.results.text import results_lines
    from cellconsole.results.unblinded import unblind, unblinded_results
    from cellconsole.sim.robot import INSTANT, LIVE
    from cellconsole.spec.plan import load_plan
    from cellconsole.study.live import LiveStudy

    if cell not in (None, "mujoco") or (cell and (cells > 1 or seed is not None)):
        raise InputError("--cell takes only mujoco, and goes with neither --cells nor --seed.")
    plan = load_plan(Path(str(files("cellconsole.protocols") / f"demo{'-physics' if cell else ''}.yaml")))
    folder, pace = Folder(session) if session else new_folder("demo"), LIVE if at_terminal() else INSTANT
    rates = SimulatedRates.stored(folder) or SimulatedRates(
        [0.35, 0.9], [0.12, 0.04], secrets.randbelow(2**31) if seed is None else seed
    )
    if cells > 1:
        return _fleet(folder.path, plan, rates, cells)
    with (
        physics_run(folder, plan, pace.operator) if cell else simulated_run(folder, plan, rates, pace) as run
    ):
        if _played(run):
            unblind(run.session, "demo", "The demo has ended")
            print_lines(
                [*results_lines(unblinded_results(LiveStudy(run.session))), "", f"Saved in {folder.path}."]
            )
    return None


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

    from cellconsole.api import fleet
    from cellconsole.api.simulation import play, simulated_run
    from cellconsole.fleet.results import fleet_results
    from cellconsole.fleet.store import open_store
    from cellconsole.fleet.study import SharedStudy
    from cellconsole.results.text import results_lines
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
        fleet.act(store := open_store(str(database), None), "unblind", "demo", "The demo has ended")
        snapshot, records = store.read()
        print_lines([*results_lines(fleet_results(SharedStudy(snapshot), records)), "", f"Saved in {home}."])
