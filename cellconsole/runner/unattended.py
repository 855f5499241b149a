"""Running with nobody at the keys, in a guarded cell that resets itself and signals success."""

from cellconsole.cell.interfaces import Traits
from cellconsole.runner.commands import OperatorCommand, Press, ScoreTrial
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import View
from cellconsole.session.events import EpisodeEnded, Score
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.protocol import Protocol

_USUAL_MIN_SECONDS = 1.0  # Where a task gives no `min_seconds`.


def may_run_unattended(protocol: Protocol, cell: CellFile, traits: Traits) -> bool:
    """Whether the cell can reset, load, stop and score with nobody there, and the protocol lets it."""
    self_sufficient = traits.automatic_reset and traits.success_signal and traits.can_stop
    needs_judgement = protocol.endpoint != "success" or protocol.blind_check_fraction > 0
    return self_sufficient and cell.driver("select") != "second_person" and not needs_judgement


def why_a_person_scores(episode: EpisodeEnded, min_seconds: float | None, traits: Traits) -> str | None:
    """A sentence that says why the cell's signal cannot score this episode, or None if it can.

    A success that comes sooner than the task can be done is a stuck sensor, or a part left over.
    """
    if episode.ending != "finished":
        return None
    if episode.signal is None:
        return "The cell gave no signal to score it by."
    if min_seconds is None:
        min_seconds = 0 if traits.exact_signal else _USUAL_MIN_SECONDS
    if not (episode.signal and min_seconds):
        return None
    if episode.seconds is None:
        return "The cell signalled success, but the console did not see when."
    if episode.seconds < min_seconds:
        return (
            f"Success was signalled after {episode.seconds:g} s, under the {min_seconds:g} s of min_seconds. "
            "A sensor may be stuck, or a part left over."
        )
    return None


class Unattended:
    """The automatic operator of a real cell. It resets, starts and scores, and never confirms anything."""

    confirms = False

    def act(self, view: View, waited: float) -> OperatorCommand | None:
        if view.step is Step.RESET:
            return Press(Action.RESET)
        if view.step is Step.START:
            return Press(Action.START)
        if view.step is Step.SCORE and view.card and not view.needs_person:
            succeeded = view.signal and "success" in view.outcomes
            return ScoreTrial(
                view.card.ticket, Score(outcome="success" if succeeded else "failure"), by_signal=True
            )
        return None
