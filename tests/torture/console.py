"""A console as `run` wires it, with the simulated operator at the keys and no screen."""

import time
from contextlib import contextmanager
from pathlib import Path

from cellconsole.api.console_run import ConsoleRun, locked_session
from cellconsole.runner.commands import Press
from cellconsole.runner.steps import Action
from cellconsole.session.folder import Folder
from cellconsole.sim.operator import SimOperator
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring

SECRET = b"secret"


@contextmanager
def console(home, cell_file, show=lambda view: None, joining=None):
    """`home` holds protocol.yaml, and the session. `show` is given every view, on the runner's thread."""
    plan, wiring = load_plan(Path(home, "protocol.yaml")), load_wiring(Path(cell_file))
    with locked_session(Folder(Path(home, "session")), plan, wiring, SECRET, joining=joining) as session:
        console_run = ConsoleRun(session, wiring, auto_operator=SimOperator(plan, 0))
        console_run.runner.on_change = lambda: show(console_run.runner.view)
        with console_run.runner:
            yield console_run


def play_until(runner, condition, patience=60.0):
    """Let the simulated operator work. The patience only ends a hang; it measures nothing."""
    deadline = time.monotonic() + patience
    while not condition():
        view = runner.view
        seen = view and (view.step, view.blockers, view.alert, view.notice)
        assert not runner.finished, f"the console ended at {seen}"
        assert time.monotonic() < deadline, f"the session is stuck at {seen}"
        if view and not view.autoplay:
            _take_the_keys(runner)
        time.sleep(0.003)


def _take_the_keys(runner):
    """The key toggles, so it is pressed again only when it has plainly been dropped."""
    runner.send(Press(Action.AUTOPLAY))
    deadline = time.monotonic() + 1.5
    while not runner.view.autoplay and time.monotonic() < deadline:
        time.sleep(0.003)
