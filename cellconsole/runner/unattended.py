"""Running with nobody at the keys, in a guarded cell that resets itself and signals success."""

from cellconsole.cell.interfaces import Traits
from cellconsole.runner.commands import OperatorCommand, Press, ScoreTrial
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import View
from cellconsole.session.events import Score
from cellconsole.spec.protocol import Protocol


def obstacle(protocol: Protocol, traits: Traits) -> str | None:
    """Why this session needs a person, if it does."""
    if not traits.automatic_reset:
        return "the cell file does not declare a guarded automatic reset"
    if not traits.success_signal or not traits.can_stop:
        return "the cell gives no success signal, or the console cannot stop it"
    if protocol.endpoint != "success" or protocol.blind_check_fraction:
        return "the protocol asks for a person's judgement"
    return None


class Unattended:
    """Never confirms anything, so a fault, a stop or a changeover waits for a person."""

    confirms = False

    def act(self, view: View, waited: float) -> OperatorCommand | None:
        if view.step is Step.RESET:
            return Press(Action.RESET)
        if view.step is Step.START:
            return Press(Action.START)
        if view.step is Step.SCORE and view.card and (view.signal is not None or view.ending != "finished"):
            succeeded = view.signal and "success" in view.outcomes
            return ScoreTrial(
                view.card.ticket, Score(outcome="success" if succeeded else "failure"), by_signal=True
            )
        return None
