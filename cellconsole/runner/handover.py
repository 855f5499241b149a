"""Passing control between a person and the automatic operator, and deciding when unattended running halts."""

import time

from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.steps import Step
from cellconsole.runner.unattended import Unattended
from cellconsole.runner.view import AutoOperator, View
from cellconsole.session import events as ev
from cellconsole.session.store import Session

# Seconds after a halt in which the key does not go on: whoever pressed it then meant to take over.
REACTION_TIME = 1.0


class Handover:
    """Tracks whether the automatic operator is in control, and why it last halted.

    Only a real cell's unattended running is halted and logged. A simulated operator also plays the person, so
    it needs neither. `invited` makes the console offer unattended running as soon as the cell is ready.
    """

    def __init__(
        self, session: Session, monitor: CellMonitor, operator: AutoOperator | None, *, invited: bool
    ) -> None:
        self.operator = operator
        self.halt: str | None = None  # Why unattended running halted, until someone moves the robot.
        self.halted_at = float("-inf")  # On the monotonic clock.
        self.invited = invited
        self.key_owed = False  # The console has waited for a person, and no key has ended that wait.
        self._session, self._monitor = session, monitor
        # How many safety events, alerts and stalls had been counted when the automatic operator took control.
        # None while a person is in control.
        self._disturbances: int | None = None

    @property
    def automatic(self) -> bool:
        return self._disturbances is not None

    @property
    def unattended(self) -> bool:
        """Whether a real cell is running by itself."""
        return self.automatic and isinstance(self.operator, Unattended)

    @property
    def offered(self) -> bool:
        """Whether the console is asking for the key that begins unattended running, or goes on with it."""
        return self.invited or self.halt is not None

    def begin(self) -> None:
        """Put the automatic operator in control."""
        if isinstance(self.operator, Unattended):
            self._monitor.flush()  # The last halt must be in the log before this new start.
            self._session.record(ev.UnattendedBegan())
        self._disturbances, self.key_owed = self._monitor.disturbances, False
        self.withdraw_offer()

    def end(self, cause: str | None = None) -> None:
        """Take control from the automatic operator.

        A `cause` makes this a halt. With none, a person took over or the study reached its decision.
        """
        if self.unattended:
            self.halt = cause
            if cause:
                self.halted_at = time.monotonic()
            self._monitor.note(ev.UnattendedEnded(cause=cause))
        self._disturbances = None

    def withdraw_offer(self) -> None:
        self.halt, self.invited = None, False

    def review(self, view: View) -> None:
        """Take control from the automatic operator if the study has ended or a person is needed."""
        if self.unattended and (cause := self._cause_to_halt(view)):
            self.end(cause)
        elif view.step is Step.STOP:
            self.end()

    def _cause_to_halt(self, view: View) -> str | None:
        assert isinstance(self.operator, Unattended)
        if view.step is Step.RESET and (faults := self.operator.too_many_faults(view)):
            self._monitor.raise_alert(faults)
        if self._disturbances != self._monitor.disturbances:
            return self._monitor.alert or self._monitor.last_disturbance
        # Once the console has waited for a person, only a key moves the robot. An amendment does not.
        if not self.key_owed or view.needs_person or view.step is Step.STOP:
            return None
        if view.step is Step.CHANGEOVER and view.card:
            setting = ", ".join(filter(None, [view.card.task, view.card.condition]))
            return f"The cell must be changed over to {setting}."
        return next(iter(view.blockers), view.waiting or "It waited for a person, and no key was pressed.")
