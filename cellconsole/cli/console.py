"""Putting the console's screen in front of a runner."""

import os
from contextlib import suppress
from pathlib import PurePosixPath
from threading import Event, Thread
from typing import TYPE_CHECKING

from cellconsole.api.console_run import ConsoleRun, closing_on_signals, locked_session, require_unattended
from cellconsole.api.pending_runner import PendingRunner
from cellconsole.cell.disk import bytes_needed, disk_problem, usual_rate
from cellconsole.cli.common import hashing, print_lines
from cellconsole.cli.next_command import next_command
from cellconsole.runner.commands import SignIn
from cellconsole.runner.unattended import foreseen_waits
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.spec.plan import Plan
from cellconsole.spec.wiring import CELL_FILE, Wiring, load_wiring
from cellconsole.tui.camera_page import CameraPage
from cellconsole.tui.console import ConsoleApp
from cellconsole.tui.keys import Keymap
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash

if TYPE_CHECKING:
    from cellconsole.api.fleet import Joining

_SCREEN_PATIENCE = 3.0
_NOTHING_TO_GRADE = "There is no camera, so no grader will see these trials."
_NOBODY_IS_TOLD = "The cell file has no `notify`, so nobody will be told of a halt."


def open_console(
    folder: Folder,
    plan: Plan | None,
    wiring: Wiring | None,
    operator: str | None,
    joining: "Joining | None" = None,
    database: str | None = None,
    *,
    unattended: bool = False,
) -> None:
    stored = None
    if wiring is None:
        from cellconsole.api.simulation import SimulatedRates, simulated_run
        from cellconsole.sim.robot import LIVE

        stored = Session(folder)
        if rates := SimulatedRates.stored(folder):
            if unattended:
                raise InputError("A simulated session has its own operator. Omit --unattended, and press A.")
            with simulated_run(folder, plan, rates, LIVE, stored, hashing, joining, database) as console_run:
                return operate(console_run, operator)
        wiring = _frozen_wiring(stored)
    with locked_session(folder, plan, wiring, opened=stored, progress=hashing, joining=joining) as session:
        wiring.check_protocol(session.versions[-1].written.protocol)
        session.adopt_cell(wiring.files)
        owed = session.protocol.max_trials - session.state.totals.trials
        short = disk_problem(folder.path, bytes_needed(session.protocol, wiring, owed, usual_rate(wiring)))
        unfilmed = session.protocol.scoring.grader == "independent" and not wiring.cell.cameras
        notice = f"Disk: {short.message}" if short else _NOTHING_TO_GRADE if unfilmed else None
        if unattended:
            require_unattended(session.protocol, wiring.cell)
            untold = None if wiring.cell.notify else _NOBODY_IS_TOLD
            notice = " ".join(filter(None, [notice, foreseen_waits(session, wiring.cell), untold])) or None
        console_run = ConsoleRun(session, wiring, database=database, unattended=unattended)
        return operate(console_run, operator, notice=notice)


def operate(console_run: ConsoleRun, operator: str | None = None, *, notice: str | None = None) -> None:
    session, recorder = console_run.session, console_run.recorder
    new_name = operator and operator.strip() != session.state.operator
    runner = PendingRunner(lambda: console_run.runner, [SignIn(operator)] if operator and new_name else [])
    pictured = any(task.photo or task.photos for task in session.protocol.tasks)
    app = ConsoleApp(
        runner,
        session.plan,
        Keymap.load(),
        frames=recorder.preview if recorder.health() else None,
        page=CameraPage(runner, recorder) if recorder.health() or pictured else None,
        preview="SSH_CONNECTION" not in os.environ,
        notice=notice,
        ask_name=not operator and session.protocol.scoring.grader == "independent",
    )
    runner.on_change, runner.drawn = app.runner_changed, app.drawn
    signalled, left = Event(), Event()

    def leave_a_dead_terminal() -> None:
        """End the process once the runner has closed, if the screen is stuck writing to its terminal."""
        signalled.wait()
        while not left.wait(_SCREEN_PATIENCE):
            if runner.finished:
                os._exit(0)

    Thread(target=leave_a_dead_terminal, daemon=True).start()
    with closing_on_signals(runner, signalled.set), runner:
        app.run_on_terminal()
    left.set()
    signalled.set()
    if app.failure:
        raise console_run.runner.sealed_report(app.failure)
    follows = [f"Next: {next_command(runner.view.status, session.folder)}"] if runner.view else []
    with suppress(OSError):  # The terminal may be gone.
        print_lines([f"Saved in {session.folder.path}.", *follows])


def _frozen_wiring(session: Session) -> Wiring:
    frozen, files = session.folder.frozen, session.state.cell_files
    for name, digest in files.items():
        if not (frozen / name).is_file() or file_hash(frozen / name) != digest:
            raise CheckError(
                f"{frozen / name} is not the file that was frozen. Give the cell file with --cell."
            )
    return load_wiring(frozen / PurePosixPath(next(iter(files))).parent / CELL_FILE, frozen=True)
