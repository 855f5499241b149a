"""The real runner and drivers against the simulated cell, with the test as the operator."""

import time
from contextlib import ExitStack
from dataclasses import replace

from cellconsole.api.console_run import ConsoleRun, locked_session
from cellconsole.runner.commands import Press, ScoreTrial
from cellconsole.runner.handover import REACTION_TIME
from cellconsole.runner.steps import Action, Step
from cellconsole.session.events import Score
from cellconsole.session.folder import Folder
from cellconsole.sim.cell import SimulatedCell, as_yaml
from cellconsole.sim.operator import SimOperator
from cellconsole.sim.robot import INSTANT, SimPolicy
from cellconsole.spec.plan import load_plan
from cellconsole.spec.wiring import load_wiring
from tests.sessions import write_protocol
from tests.support import until

# Its episodes last until something ends them.
ENDLESS = replace(INSTANT, episode=3600)


class Rig:
    """`cell` replaces the cell file's keys, `controller` its controller's, and the rest the protocol's."""

    def __init__(
        self,
        folder,
        *,
        rates=None,
        pace=INSTANT,
        cameras=0,
        cell=None,
        controller=None,
        secret=b"secret",
        autoplay=False,
        joining=None,
        **protocol,
    ):
        self.plan = load_plan(write_protocol(folder, **protocol))
        slots = [policy.slot or number for number, policy in enumerate(self.plan.protocol.policies, 1)]
        truths = dict(zip(slots, map(SimPolicy, rates or [1.0] * len(slots)), strict=True))
        self.sim = SimulatedCell(truths, 1, pace, cameras=cameras)
        self.folder, self.robot = Folder(folder / "session"), self.sim.robot
        self._cell, self._controller, self._secret = cell or {}, controller or {}, secret
        self._pilot = SimOperator(self.plan, 0) if autoplay else None
        self._joining = joining
        self._stack, self._console_run = ExitStack(), ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.sim)
            wiring = self.sim.wiring()
            # Patient, so that a busy machine is not taken for a fault.
            wiring["controller"] |= {"poll": 0.01, "timeout": 5, "patience": 10} | self._controller
            wiring["fixtures"][0]["timeout"] = wiring["controller"]["timeout"]
            self.sim.cell_file.write_text(as_yaml(wiring | self._cell))
            stack.callback(self.close)
            self.open()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def open(self):
        wiring = load_wiring(self.sim.cell_file)
        self.session = self._console_run.enter_context(
            locked_session(self.folder, self.plan, wiring, self._secret, joining=self._joining)
        )
        self.console_run = ConsoleRun(self.session, wiring, auto_operator=self._pilot)
        self.state, self.runner = self.session.state, self._console_run.enter_context(self.console_run.runner)

    def close(self):
        self._console_run.close()

    @property
    def view(self):
        return self.runner.view

    @property
    def episodes(self):
        return [each for each in self.robot.motions if each.motion == "episode"]

    def inject(self, fault, seconds=0.1):
        self.sim.faults(seconds)[fault]()

    def wait(self, *steps):
        try:
            return until(lambda: (view := self.view) and view.step in steps and view)
        except AssertionError:
            view = self.view
            seen = view and (view.step, view.blockers, view.alert, view.notice)
            raise AssertionError(f"waited for {steps}, and saw {seen}") from None

    def press(self, action, at=None):
        """Press a key, once the console is at the step `at`."""
        if at:
            self.wait(at)
        self.runner.send(Press(action))

    def send(self, command):
        """Send a command that is answered with a notice, and give that."""
        before = self.view.notice
        self.runner.send(command)
        return until(lambda: self.view.notice != before and self.view.notice)

    def ready(self):
        self.press(Action.RESET, Step.RESET)
        return self.wait(Step.START).card.ticket

    def start(self):
        ticket, before = self.ready(), len(self.episodes)
        self.press(Action.START)
        until(lambda: len(self.episodes) > before)
        until(lambda: self.view.running_since or self.state.attempts[ticket].episode)
        return ticket

    def score(self, outcome, **details):
        ticket = self.wait(Step.SCORE).card.ticket
        self.runner.send(ScoreTrial(ticket, Score(outcome=outcome, **details)))
        until(
            lambda: self.view.recent and self.view.recent[0].ticket == ticket and self.view.step != Step.SCORE
        )
        return ticket

    def trial(self, outcome="success", **details):
        self.start()
        return self.score(outcome, **details)

    def go_on(self):
        """Press the key that goes on unattended, as by someone who has had time to see the halt."""
        self.runner.send(Press(Action.AUTOPLAY, time.monotonic() + REACTION_TIME))

    def confirm(self):
        self.press(Action.CONFIRM, Step.CONFIRM)
        until(lambda: self.view.step is not Step.CONFIRM)
