"""A session on the simulated cell that the product starts by itself."""

import hashlib
import json
import random
import socket
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TYPE_CHECKING

from cellconsole.api.console_run import ConsoleRun, closing_on_signals, locked_session
from cellconsole.cell.interfaces import Episode, Order
from cellconsole.runner.checked_loading import WEIGHTS_CHANGED
from cellconsole.runner.commands import Press
from cellconsole.runner.runner import Runner
from cellconsole.runner.scheduler import ONLY_DEFERRED
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import View
from cellconsole.session.folder import Folder
from cellconsole.session.store import Session, keep_sealed
from cellconsole.session.weights import Progress
from cellconsole.sim.cell import SimulatedCell
from cellconsole.sim.measuring import drawn_values
from cellconsole.sim.operator import SimOperator
from cellconsole.sim.rates_for import rates_by_scenario
from cellconsole.sim.robot import Pace, SimPolicy
from cellconsole.spec.cellfile import FleetCell, OwnReach
from cellconsole.spec.plan import Plan
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.wiring import load_wiring
from cellconsole.study.outcomes import policy_of
from cellconsole.util.errors import CheckError, InputError, needs_extra

if TYPE_CHECKING:
    from cellconsole.api.fleet import Joining

_STUCK_AFTER = 30.0
_TIME_SPREAD = 0.2


@dataclass(frozen=True)
class SimulatedRates:
    """The policies' true rates, in the protocol's order. Kept in `sealed/`, so that a resume has them."""

    rates: list[float]
    interventions: list[float]
    seed: int
    seconds: list[float] | None = None  # Their typical times, which are not waited out.
    # Rates in place of `rates`, by the name of a task or a condition.
    rates_for: dict[str, list[float]] = field(default_factory=dict)
    measurements: dict[str, list[float]] = field(default_factory=dict)  # Their typical values, by name.

    def values(self, session: Session, ticket: str) -> dict[str, float]:
        """What that attempt's measurements come to."""
        attempt = session.state.attempts[ticket]
        policy, label = policy_of(attempt, session.allocation), f"{self.seed}/{attempt.number}"
        return drawn_values(session.protocol.measurements, self.measurements, policy, label)

    def retell(self, session: Session, order: Order, episode: Episode) -> Episode:
        """The episode, with the time and the values of the policy that ran it."""
        return replace(self.retime(order, episode), measurements=self.values(session, order.ticket))

    def retime(self, order: Order, episode: Episode) -> Episode:
        if not self.seconds or episode.ending != "finished":
            return episode
        draw = random.Random(f"{self.seed}/{order.attempt}/time")
        seconds = self.seconds[(order.policy.slot or 1) - 1] * draw.lognormvariate(0, _TIME_SPREAD)
        if seconds >= order.time_limit:
            return Episode("timeout", False, seconds=order.time_limit)
        return replace(episode, seconds=seconds)

    @classmethod
    def usual(cls, protocol: Protocol, seed: int) -> "SimulatedRates":
        """The default rates, spread from 0.5 to 0.8.

        If time matters, each gets a time that every task allows.
        """
        size, tasks = len(protocol.policies), protocol.tasks
        rates = [0.8 - 0.3 * (size - 1 - place) / max(size - 1, 1) for place in range(size)]
        timed = protocol.endpoint == "time" or any(task.max_seconds or task.min_seconds for task in tasks)
        soonest = max(task.min_seconds or 0 for task in tasks)
        typical = (soonest + min(task.max_seconds or task.time_limit for task in tasks)) / 2
        return cls(rates, [0.0] * size, seed, [typical] * size if timed else None)

    @classmethod
    def stored(cls, folder: Folder) -> "SimulatedRates | None":
        try:
            return cls(**json.loads((folder.sealed / "simulation.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def of_cell(self, folder: Folder) -> "SimulatedRates":
        """These rates with a seed for this cell, so that a fleet's cells draw different outcomes."""
        return replace(self, seed=zlib.crc32(f"{self.seed}/{folder.path.name}".encode()))

    def store(self, folder: Folder) -> None:
        keep_sealed(folder, folder.sealed / "simulation.json", json.dumps(asdict(self)).encode())


@contextmanager
def simulated_run(
    folder: Folder,
    plan: Plan | None,
    rates: SimulatedRates,
    pace: Pace,
    opened: Session | None = None,
    progress: Progress = lambda done, total: None,
    joining: "Joining | None" = None,
    database: str | None = None,
    cameras: int = 1,
) -> Iterator[ConsoleRun]:
    """A console on the simulated cell, where every policy is a slot. With no plan, it resumes the session."""
    truths = dict(enumerate(map(SimPolicy, rates.rates, rates.interventions), 1))
    secret = hashlib.sha256(f"simulated {rates.seed}".encode()).digest()
    with SimulatedCell(truths, rates.seed, pace, cameras=cameras) as cell:
        wiring = load_wiring(cell.cell_file)
        with locked_session(
            folder, plan, wiring, secret, opened=opened, progress=progress, joining=joining
        ) as session:
            if not session.state.simulated:
                raise InputError(f"{folder.path} holds a real session. Simulate into another folder.")
            if rates != SimulatedRates.stored(folder):
                rates.store(folder)
            own = rates_by_scenario(rates.rates_for, session.schedule.scenarios)

            def policy_in(slot: int) -> SimPolicy:
                attempt = session.state.current
                here = own.get(attempt.scenario, rates.rates) if attempt else rates.rates
                return replace(truths[slot], success=here[slot - 1])

            cell.robot.policy_in = policy_in
            slots = {policy.name: slot for slot, policy in enumerate(session.protocol.policies, 1)}
            reach = FleetCell(policies={name: OwnReach(slot=slot) for name, slot in slots.items()}).reached
            operator = SimOperator(session.plan, pace.operator, partial(rates.values, session))
            yield ConsoleRun(
                session,
                wiring,
                auto_operator=operator,
                reach=reach,
                database=database,
                retime=partial(rates.retell, session),
            )


@contextmanager
def physics_run(folder: Folder, plan: Plan, delay: float) -> Iterator[ConsoleRun]:
    """The cell that `new --cell mujoco` writes, on a free port. `delay` is the automatic operator's."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    text = (files("cellconsole.devices") / "cells" / "mujoco.yaml").read_text("utf-8")
    with needs_extra("mujoco"):
        if find_spec("metaworld") is None:
            raise ModuleNotFoundError(name="metaworld")
    with TemporaryDirectory() as scratch:
        (cell_file := Path(scratch, "cell.yaml")).write_text(text.replace("8765", str(port)), "utf-8")
        wiring = load_wiring(cell_file)
    with locked_session(folder, plan, wiring) as session:
        session.adopt_cell(wiring.files)
        yield ConsoleRun(session, wiring, auto_operator=SimOperator(session.plan, delay))


def play(runner: Runner, show: Callable[[View], object] = lambda view: None) -> View:
    """Let the automatic operator press the keys until the decision, with no screen."""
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
            if ONLY_DEFERRED in view.blockers:
                break
            if view.autoplay is False:  # The key is dropped if the runner took long to open.
                runner.send(Press(Action.AUTOPLAY))
            if progress != view.status["trials_done"] or view.step is Step.WAIT:
                progress, since = view.status["trials_done"], time.monotonic()
            elif time.monotonic() - since > _STUCK_AFTER or WEIGHTS_CHANGED.message in str(view.blockers):
                cause = next(iter(view.blockers), view.alert or view.notice or f"at {view.step.value}.")
                raise CheckError(f"The simulation is stuck: {cause} Run it again to resume.")
    assert runner.view
    return runner.view
