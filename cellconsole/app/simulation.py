"""A session on the simulated cell that the product starts by itself."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from threading import Event

from cellconsole.app.console_run import ConsoleRun, closing_on_signals, locked_session
from cellconsole.errors import CheckError, InputError
from cellconsole.files import write_durably
from cellconsole.runner.commands import Press
from cellconsole.runner.runner import Runner
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import View
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session
from cellconsole.sim.cell import SimulatedCell
from cellconsole.sim.operator import SimOperator
from cellconsole.sim.robot import Pace, SimPolicy
from cellconsole.spec.plan import Plan
from cellconsole.spec.wiring import load_wiring

_STUCK_AFTER = 30.0


@dataclass(frozen=True)
class SimulatedRates:
    """The policies' true rates, in the protocol's order. Kept in `sealed/`, so that a resume has them."""

    rates: list[float]
    interventions: list[float]
    seed: int

    @classmethod
    def stored(cls, folder: Folder) -> "SimulatedRates | None":
        try:
            return cls(**json.loads((folder.sealed / "simulation.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def store(self, folder: Folder) -> None:
        write_durably(folder.sealed / "simulation.json", json.dumps(asdict(self)).encode())


@contextmanager
def simulated_sitting(
    folder: Folder, plan: Plan, truth: SimulatedRates, pace: Pace, opened: Session | None = None
) -> Iterator[ConsoleRun]:
    # However the protocol reaches its policies, here each is a slot.
    policies = [each.model_copy(update={"slot": slot}) for slot, each in enumerate(plan.protocol.policies, 1)]
    truths = dict(enumerate(map(SimPolicy, truth.rates, truth.interventions), 1))
    secret = hashlib.sha256(f"simulated {truth.seed}".encode()).digest()
    with SimulatedCell(truths, truth.seed, pace) as cell:
        wiring = load_wiring(cell.cell_file)
        with locked_session(folder, plan, wiring, secret, opened=opened) as session:
            if not session.state.simulated:
                raise InputError(f"{folder.path} holds a real session. Simulate into another folder.")
            if truth != SimulatedRates.stored(folder):
                truth.store(folder)
            yield ConsoleRun(
                session, wiring, auto_operator=SimOperator(plan, pace.operator), policies=policies
            )


def play(runner: Runner, show: Callable[[View], object] = lambda view: None) -> View:
    """Let the runner's pilot press the keys until the decision, with no screen."""
    changed = Event()
    runner.on_change = changed.set
    with closing_on_signals(runner), runner:
        runner.send(Press(Action.AUTOPLAY))
        progress, since = None, time.monotonic()
        while not runner.finished and not (runner.view and runner.view.step is Step.STOP):
            changed.wait(1)
            changed.clear()
            if (view := runner.view) is None:
                continue
            show(view)
            if view.autoplay is False:  # The key is dropped if the runner took long to open.
                runner.send(Press(Action.AUTOPLAY))
            if progress != view.status["trials_done"]:
                progress, since = view.status["trials_done"], time.monotonic()
            elif time.monotonic() - since > _STUCK_AFTER:
                cause = next(iter(view.blockers), view.alert or view.notice or view.step.value)
                raise CheckError(f"The simulation is stuck: {cause} Run it again to resume.")
    assert runner.view
    return runner.view
