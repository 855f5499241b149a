"""Running with nobody at the keys, in a guarded cell that resets itself and signals success."""

from cellconsole.cell.interfaces import Traits
from cellconsole.runner.commands import OperatorCommand, Press, ScoreTrial
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import View
from cellconsole.session.events import EpisodeEnded, Score
from cellconsole.session.night import Night
from cellconsole.session.records import Attempt
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.spec.cellfile import CellFile
from cellconsole.spec.protocol import Protocol
from cellconsole.util.text import count

_USUAL_MIN_SECONDS = 1.0  # Where a task gives no `min_seconds`.
_LOAD_TRIES = 2
_SEE_OUTPUT = "Call an engineer, who can read the output in sealed/."


def why_not_unattended(protocol: Protocol, cell: CellFile, traits: Traits | None = None) -> str | None:
    """What keeps the cell from resetting, loading, stopping and scoring with nobody there, if anything.

    Without `traits`, it judges by the two files alone.
    """
    judged = protocol.endpoint != "success" and protocol.deciding_measurement is None
    obstacles = {
        "the cell file lacks `automatic_reset: guarded`": cell.automatic_reset != "guarded",
        "a second person loads the policies": cell.driver("select") == "second_person",
        f"a person must judge its endpoint, {protocol.endpoint_name}": judged,
        "a person must enter a measurement": any(measurement.ask for measurement in protocol.measurements),
        "a person must answer its blind check": protocol.blind_check_fraction > 0,
        "the cell gives no success signal": traits and not traits.success_signal,
        "the console cannot stop this robot": traits and not traits.can_stop,
    }
    return next((obstacle for obstacle, holds in obstacles.items() if holds), None)


def foreseen_waits(session: Session, cell: CellFile) -> str | None:
    """A warning that lists where this study is sure to wait for a person, or None. It is shown beforehand."""
    rubrics = (session.plan.rubric_of(task.name) for task in session.protocol.tasks)
    waits = {
        "at each changeover (see `commands.changeover`)": len(session.schedule.kept) > 1
        and cell.commands.changeover is None,
        "at each failure for which the cell ticks no milestone": any(
            rubric.asks.milestones for rubric in rubrics
        ),
        "at each load, which is done by hand": cell.driver("select") == "manual",
    }
    certain = [where for where, holds in waits.items() if holds]
    return f"It will wait for a person {', and '.join(certain)}." if certain else None


def why_a_person_scores(attempt: Attempt, session: Session, traits: Traits) -> str | None:
    """A sentence that says why the cell's signal cannot score this attempt, or None if it can."""
    if (episode := attempt.episode) is None:
        return None
    excused = session.protocol.operator_judges
    if attempt.crashed and "policy_error" in excused:
        return "The policy crashed, and the protocol leaves that to the operator's judgement."
    task = session.schedule.scenarios[attempt.scenario].task
    if doubt := _doubt_of_signal(episode, task.min_seconds, traits):
        return doubt
    failed = not episode.signal or attempt.barred(excused)
    if failed and not attempt.ticks and session.plan.rubric_in(attempt.scenario).asks.milestones:
        return "It failed, and the rubric asks how far it got."
    return None


def _doubt_of_signal(episode: EpisodeEnded, min_seconds: float | None, traits: Traits) -> str | None:
    """Why the cell's success signal cannot be trusted for this episode, or None.

    A success that comes sooner than the task can be done suggests a stuck sensor, or a part left over.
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
    """The automatic operator of a real cell. It resets, starts and scores, and never confirms an alert.

    It goes on after a policy crashes or fails to load, until that has happened `halt_after` times in a row.
    The faults of all policies are counted together, so that a halt does not reveal which one ran.
    """

    confirms = False

    def __init__(self, state: State, halt_after: int) -> None:
        self._state, self._halt_after = state, halt_after

    def act(self, view: View, waited: float) -> OperatorCommand | None:
        if view.step is Step.RESET:
            night = self._state.night
            given_up = view.may_put_off and night and self._will_not_load(night)
            return Press(Action.PUT_OFF if given_up else Action.RESET)
        if view.step is Step.START:
            return Press(Action.START)
        if view.step is Step.SCORE and view.card and not view.needs_person:
            succeeded = view.signal and "success" in view.outcomes
            return ScoreTrial(
                view.card.ticket, Score(outcome="success" if succeeded else "failure"), by_signal=True
            )
        return None

    def too_many_faults(self, view: View) -> str | None:
        """The alert to halt with if policies have crashed or not loaded too often in a row, or None."""
        night, attempt = self._state.night, self._state.current
        if night is None:
            return None
        if (crashes := night.crashes_in_a_row) >= self._halt_after:
            return f"A policy crashed in {count(crashes, 'episode')} in a row. {_SEE_OUTPUT}"
        if (blocks := night.put_off_in_a_row) >= self._halt_after:
            return f"A policy would not load in {count(blocks, 'block')} in a row. {_SEE_OUTPUT}"
        if attempt and attempt.run is None and not view.may_put_off and self._will_not_load(night):
            return f"A policy would not load for its warm-up or practice. {_SEE_OUTPUT}"
        return None

    def _will_not_load(self, night: Night) -> bool:
        attempt = self._state.current
        return attempt is not None and night.unloaded.count(attempt.ticket) >= _LOAD_TRIES
