"""Decides which of the operator's commands the machine acts on, and builds the view that they then see."""

import logging
import time
from collections.abc import Callable

from cellconsole.cell.interfaces import Cell
from cellconsole.runner.commands import (
    Answer,
    LogSafety,
    OperatorCommand,
    Press,
    Refused,
    ScoreTrial,
    TakeBack,
    TickMilestone,
)
from cellconsole.runner.handover import REACTION_TIME, Handover
from cellconsole.runner.machine import Machine
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.presenter import Presenter
from cellconsole.runner.scoring import allowed_outcomes, void_reasons
from cellconsole.runner.steps import ALLOWED, MOVING, STOPS, Action, Phase, Step, step_of
from cellconsole.runner.trial_log import TrialLog
from cellconsole.runner.unattended import why_a_person_scores
from cellconsole.runner.view import View
from cellconsole.session import events as ev
from cellconsole.util.stalls import STALL, stall_detector
from cellconsole.util.text import spoken

_log = logging.getLogger(__name__)
# Unattended running halts at these steps. Only its own key starts it again.
_HALTS_UNATTENDED = (Step.FAULT, Step.CONFIRM, Step.CHANGEOVER, Step.STOP)
# At these steps, unattended running waits for a person's key and then goes on. It does the same when the
# cell's signal cannot score an episode.
_WAITS_FOR_A_KEY = {
    Step.PAUSED: "the end of a pause.",
    Step.MANUAL: "a step by hand.",
    Step.ASK: "an answer.",
}
_READY_TO_HAND_OVER = (Step.RESET, Step.START, Step.WAIT)
# While the console offers unattended running, the key that accepts the offer also completes these steps, so
# that one key is enough.
_DONE_BY_HANDING_OVER = (Step.CONFIRM, Step.CHANGEOVER, Step.SCORE)


class CommandHandler:
    """Takes or refuses each command, on the runner's thread, and builds the view that results.

    `awaits_amendment` tells whether a fleet's cell has no block because its tasks were deferred.
    """

    def __init__(
        self,
        trial_log: TrialLog,
        monitor: CellMonitor,
        machine: Machine,
        presenter: Presenter,
        cell: Cell,
        handover: Handover,
        awaits_amendment: Callable[[], bool],
    ) -> None:
        self.notice: str | None = None
        self.aborted_at = 0.0
        self._trial_log, self._monitor, self._machine = trial_log, monitor, machine
        self._session, self._state = trial_log.session, trial_log.state
        self._presenter, self._cell = presenter, cell
        self._handover, self._awaits_amendment = handover, awaits_amendment
        self._step, self._step_since = Step.CONNECTING, 0.0
        self._due_by_hand: int | None = None  # The scenario that a person must change the cell over to.
        # How many safety events, alerts and stalls had been counted when a person began the episode.
        # If the count has risen, or this is None, no automatic reset follows.
        self._disturbances_at_start: int | None = None
        # A score whose key also ended the episode. It is logged once the clips are saved.
        self._early_score: ScoreTrial | None = None
        self._reset_follows = self._took_intervention = False
        # After an aborted load, the next load waits for the reset key, even if the reset moves nothing.
        self._load_aborted = False
        self._stalls = stall_detector()

    def handle(self, command: OperatorCommand) -> None:
        """Carry out one command, or raise Refused."""
        _log.debug("%s", command)
        self.notice, self._took_intervention = None, False
        if isinstance(command, Press):
            self._press(command)
        elif isinstance(command, ScoreTrial):
            self._score(command)
        elif isinstance(command, TickMilestone):
            self.notice = self._machine.tick_milestone(command)
        elif isinstance(command, LogSafety) and command.ticket is None:
            self._intervention(command)
        elif isinstance(command, TakeBack) and self._machine.phase in MOVING:
            self.notice = self._trial_log.file(command)
        elif self._machine.phase in MOVING:
            raise Refused("Not while the robot may be moving.")
        else:
            self.notice = self._trial_log.file(command)
            self._reset_follows = isinstance(command, Answer) and command.reason is None
            if self._reset_follows:
                self._handover.key_owed = False
            else:
                self._disturbances_at_start = None  # Someone is busy at the cell.
            self._machine.review()

    def follow_up(self) -> None:
        """Do what needs no further key: log a waiting score, and begin a reset if that is allowed."""
        if self._early_score and self._machine.phase not in (Phase.RUNNING, Phase.SAVING):
            early, self._early_score = self._early_score, None
            self._commit(early)
            self._machine.tick()
        follows, self._reset_follows = self._reset_follows, False
        undisturbed = self._disturbances_at_start == self._monitor.disturbances and not self._machine.closing
        if follows and undisturbed and self._cell.traits.automatic_reset and self.step() is Step.RESET:
            self._disturbances_at_start = None
            self._reset(practice=False)
        keyless = self._cell.traits.reset_by_hand and not (self._load_aborted or self._machine.closing)
        keyless = keyless and not self._machine.unread_stops and self.step() is Step.RESET
        if keyless and not self._program_changes_over(Step.RESET):
            self._reset(practice=False)  # It moves nothing.

    def automatic_command(self, view: View) -> OperatorCommand | None:
        """The automatic operator's next command. None if it has none, or a person is in control."""
        handover = self._handover
        if handover.operator is None or not handover.automatic or self._machine.closing:
            return None
        return handover.operator.act(view, time.monotonic() - self._step_since)

    def step(self) -> Step:
        """What the operator must do next.

        It also notes when that changes, so that earlier keys are dropped.
        """
        phase = self._machine.phase
        due = self._changeover() if phase is Phase.IDLE and self._person_changes_over else None
        step = step_of(
            phase,
            blocked=bool(self._blockers()),
            alert=self._monitor.alert is not None,
            paused=self._state.paused,
            changeover=due is not None,
            manual=self._monitor.reading.prompt is not None,
            waiting=self._waits_on_others() is not None,
        )
        if (step, due) != (self._step, self._due_by_hand):
            self._step, self._due_by_hand, self._step_since = step, due, time.monotonic()
            self._handover.key_owed |= step in _HALTS_UNATTENDED or self._key_awaited(step) is not None
        self._handover.key_owed |= step is Step.WAIT and self._awaits_amendment()
        return step

    def moment(self) -> object:
        """A cheap value that changes whenever the view must be rebuilt. It ignores frame rates."""
        monitor, machine = self._monitor, self._machine
        seen = (
            self._blockers(),
            monitor.alert,
            id(self._trial_log.unblinded_lines),
            monitor.reading.prompt,
            [camera.problem for camera in monitor.cameras],
        )
        return (
            self.step(),
            self._session.log.length,
            self.notice,
            self._handover.automatic,
            machine.running_since,
            seen,
        )

    def view(self) -> View:
        attempt, step, card = self._state.current, self.step(), self._presenter.card()
        episode = attempt.episode if attempt else None
        scorable = step is Step.SCORE or (step is Step.RUNNING and self._operator_ends)
        awaited = self._key_awaited(step) if self._handover.unattended else None
        doubt = self._why_a_person_scores() if step is Step.SCORE else None
        return View(
            phase=self._machine.phase,
            step=step,
            status=self._presenter.publish(step, card, self._waiting_for(awaited, doubt)),
            card=card,
            recent=self._presenter.recent(),
            blockers=self._blockers(),
            alert=self._monitor.alert,
            notice=self.notice,
            manual=self._monitor.reading.prompt,
            waiting=self._waits_on_others(),
            asked=self._presenter.asked(),
            outcomes=allowed_outcomes(attempt, self._session.plan) if attempt and scorable else (),
            ending=episode.ending if episode else None,
            signal=episode.signal if episode else None,
            why_a_person_scores=doubt,
            interventions=dict(attempt.interventions) if attempt else {},
            running_since=self._machine.running_since,
            seconds=episode.seconds if episode else None,
            too_slow=bool(episode and episode.too_slow),
            unseen=attempt is not None and attempt.unseen,
            can_stop=self._cell.traits.can_stop,
            automatic_reset=self._cell.traits.automatic_reset,
            reset_by_hand=self._cell.traits.reset_by_hand,
            load_may_move=self._cell.traits.load_may_move,
            timing_loads=self._machine.timing_loads,
            autoplay=None if self._handover.operator is None else self._handover.automatic,
            needs_person=awaited is not None,
            may_put_off=step in ALLOWED[Action.PUT_OFF] and self._machine.would_not_start is not None,
            void_reasons=void_reasons(attempt, self._session.plan) if attempt else (),
            took_intervention=self._took_intervention,
            keyed=self._state.keyed[-1] if self._state.keyed else None,
            mid_block=any(run.trials for run in self._state.unfinished.values()) and step is not Step.STOP,
            handover=self._state.handover,
            named=self._trial_log.unblinded_lines,
            halt=self._handover.halt,
            offers_unattended=self._handover.offered and self._may_hand_over(step),
            changes_over=self._program_changes_over(step),
            changeover_due=self._due_by_hand is not None,
        )

    def _waits_on_others(self) -> str | None:
        return self._trial_log.scheduler.waits_on_others() if self._machine.phase is Phase.IDLE else None

    def _waiting_for(self, awaited: str | None, doubt: str | None) -> str | None:
        """What holds the console up, for those who watch its status."""
        need = awaited and f"Unattended running needs {awaited} {doubt or ''}".strip()
        return next(iter(self._blockers()), need)

    def _key_awaited(self, step: Step) -> str | None:
        """What unattended running needs of a person at this step, if anything."""
        if step is Step.SCORE:
            return "a score." if self._why_a_person_scores() else None
        return _WAITS_FOR_A_KEY.get(step)

    def _why_a_person_scores(self) -> str | None:
        """Why the cell's signal cannot score this episode. None unless the cell is running unattended.

        The reason gives the signal away, and an operator who scores every trial must not see that.
        """
        attempt = self._state.current
        if not (self._handover.unattended and attempt):
            return None
        return why_a_person_scores(attempt, self._session, self._cell.traits)

    @property
    def _operator_ends(self) -> bool:
        return self._session.protocol.operator_ends_episode or not self._cell.traits.ends_itself

    def _blockers(self) -> tuple[str, ...]:
        waiting = self._machine.phase is Phase.IDLE and self._trial_log.scheduler.waits_for()
        return (waiting,) if waiting else self._monitor.blockers(cameras=self._machine.phase is Phase.READY)

    def _changeover(self) -> int | None:
        """The scenario that the cell must be changed over to, if any."""
        matters = len(self._session.schedule.scenarios) > 1 or self._cell.traits.changeover == "program"
        if not matters or (place := self._trial_log.scheduler.next()) is None:
            return None
        due = place.block.scenario != self._state.scenario or self._state.changeover_unfinished
        return place.block.scenario if due else None

    @property
    def _person_changes_over(self) -> bool:
        """Whether a person must do the changeover.

        That is also so after a changeover program was cut off, since the cell is then in an unknown state.
        """
        return self._cell.traits.changeover == "person" or self._state.changeover_unfinished

    def _program_changes_over(self, step: Step) -> bool:
        if step is Step.RESETTING:
            return self._state.changeover_unfinished
        by_program = self._cell.traits.changeover == "program"
        return by_program and step is Step.RESET and self._changeover() is not None

    def _reset(self, *, practice: bool) -> None:
        """Reset the scene. Where a changeover program is due, it runs in the reset's place."""
        scenario, changeover = self._changeover(), self._cell.traits.changeover
        if scenario is not None and changeover == "program":
            self._machine.change_over(scenario)
        else:
            if scenario is not None and changeover == "none":
                self._session.record(ev.ChangedOver(scenario=scenario))
            self._machine.reset(practice=practice)
        self._handover.withdraw_offer()

    def _press(self, press: Press) -> None:
        if press.action in STOPS:
            self._machine.unread_stops.discard(press)
            self._disturbances_at_start = None
            aborted = press.action is Action.ABORT
            self._handover.end("The abort key was pressed." if aborted else "The console was closed.")
            self._load_aborted |= self._machine.phase is Phase.LOADING
            self._machine.closing |= press.action is Action.CLOSE
            if press.action is Action.ABORT:
                self.notice = "Abort sent." if self._cell.traits.can_stop else "Stop the robot yourself."
                self._machine.stop("abort")
            elif self._machine.phase in (*MOVING, Phase.LOADING):
                self._machine.stop("interrupted")
        elif press.action is Action.AUTOPLAY and self._handover.automatic:
            self._handover.end()
        elif self._too_late(press) or self._machine.closing:
            raise Refused("That key came too late, and was dropped.")
        elif press.action is Action.AUTOPLAY:
            self._hand_over(press)
        else:
            self._machine.tick()  # Decide on this instant's reading.
            if self.step() not in ALLOWED[press.action] or press.at < self._step_since:
                raise Refused("Not now. That key was dropped.")
            self._act(press.action)
            if press.action in (Action.CONFIRM, Action.PAUSE):
                self._handover.key_owed = False

    def _too_late(self, press: Press) -> bool:
        late = time.monotonic() - press.at > STALL or self._stalls.casts_doubt(press.at)
        return late or press.at <= self.aborted_at

    def _may_hand_over(self, step: Step) -> bool:
        if self._handover.offered and step in _DONE_BY_HANDING_OVER:
            return not self._blockers()
        return step in _READY_TO_HAND_OVER

    def _hand_over(self, press: Press) -> None:
        if (operator := self._handover.operator) is None:
            raise Refused("This session cannot run by itself.")
        if not operator.confirms:
            self._machine.tick()  # Decide on this instant's reading.
            if not self._may_hand_over(step := self.step()):
                raise Refused("Unattended running begins between trials, with the cell ready.")
            early = step in _DONE_BY_HANDING_OVER and press.at < self._step_since
            # The key confirms only what the operator could have seen before pressing it.
            if early or press.at < self._monitor.disturbed_at:
                raise Refused("Something happened at the cell. That key was dropped.")
            if press.at < self._handover.halted_at + REACTION_TIME:
                raise Refused("It had only just halted, so that key was dropped.")
            if self._monitor.alert:
                self._monitor.confirm()
            if step in _DONE_BY_HANDING_OVER and self._due_by_hand is not None:
                self._session.record(ev.ChangedOver(scenario=self._due_by_hand))
        self._handover.begin()

    def _act(self, action: Action) -> None:
        if action is Action.START:
            self._disturbances_at_start = None if self._handover.unattended else self._monitor.disturbances
            self._machine.start()
            self._handover.withdraw_offer()
        elif action is Action.FINISH:
            self._machine.stop("finished" if self._operator_ends else "abort")
        elif action is Action.PUT_OFF:
            self._machine.put_off()
            self.notice = "The block is put off. It will be run again, whole."
        elif action is Action.PAUSE:
            self._session.record(ev.Paused(paused=not self._state.paused))
        elif action is Action.PRACTICE and self._step is Step.START and not self._cell.traits.reset_by_hand:
            raise Refused("Not now. That key was dropped.")
        elif action is not Action.CONFIRM:
            self._load_aborted = False
            self._reset(practice=action is Action.PRACTICE)
        elif self._step is Step.MANUAL:
            self._cell.acknowledge()
        elif self._step is Step.CONFIRM:
            self._monitor.confirm()
        elif (scenario := self._changeover()) is not None:
            self._session.record(ev.ChangedOver(scenario=scenario))

    def _score(self, scoring: ScoreTrial) -> None:
        attempt, step = self._state.current, self.step()
        if attempt is None or attempt.ticket != scoring.ticket or scoring.at < self._step_since:
            raise Refused("There is no episode to score.")
        if step is Step.RUNNING and self._operator_ends:
            self._early_score = self._early_score or scoring
            self._machine.stop("finished")
        else:
            self._commit(scoring)

    def _commit(self, scoring: ScoreTrial) -> None:
        attempt = self._state.current
        if self._machine.phase is not Phase.SCORING or attempt is None or attempt.ticket != scoring.ticket:
            raise Refused("There is no episode to score.")
        lacking = self._presenter.lacking_values()
        self._trial_log.score(attempt, scoring.score, by_signal=scoring.by_signal)
        if names := ", ".join(self._presenter.lacking_values() - lacking):
            self.notice = f"Not measured in this block: {names}. The gate may block on it. Call an engineer."
        self._handover.key_owed = False
        self._reset_follows = attempt.run is not None and not attempt.void

    def _intervention(self, command: LogSafety) -> None:
        if self._machine.phase is Phase.STOPPED:
            raise Refused("The session has ended. Add it to its trial, in the history.")
        attempt = self._state.current
        ticket = attempt.ticket if attempt and attempt.moved else None
        seconds = self._machine.clip_time if ticket else None
        self._monitor.intervened(
            ev.SafetyLogged(ticket=ticket, kind=command.kind, source="operator", seconds=seconds)
        )
        self._monitor.flush()
        self._took_intervention = True
        self.notice = f"Logged: {spoken(command.kind)}{'' if ticket else ', between episodes'}."
