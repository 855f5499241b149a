"""The attempt state machine. It logs each motion command, sends it, and logs what came of it.

Everything here runs on the runner's thread, except `interrupt`. Device calls that block go to the worker,
whose callbacks run on the runner's thread again.
"""

import logging
import time
from collections.abc import Callable, Mapping
from functools import partial
from threading import Event
from typing import Any, Literal

from cellconsole import __version__
from cellconsole.cell.episode_clock import EpisodeClock
from cellconsole.cell.interfaces import Cell, DeviceError, Episode, Order, Overrun, PolicyNotLoaded, Receipt
from cellconsole.runner.checked_loading import CheckedLoader
from cellconsole.runner.collector import Collector
from cellconsole.runner.commands import Press, Refused, TickMilestone
from cellconsole.runner.milestones import MilestoneTicker
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.steps import ADVANCES, MOVING, RESTING, Phase
from cellconsole.runner.trial_log import TrialLog
from cellconsole.runner.worker import Worker
from cellconsole.session import events as ev
from cellconsole.session.measured import declared_values, past_limits, record_measurements
from cellconsole.session.recordings import note_episode
from cellconsole.session.records import Attempt
from cellconsole.session.schedule import describe
from cellconsole.spec.terms import Ending, Motion
from cellconsole.util.errors import Problem
from cellconsole.util.stalls import stall_detector
from cellconsole.video.interfaces import Clip, Recorder

_log = logging.getLogger(__name__)
_RETRY = 0.5  # Seconds between tries to reach a device.
_WARM_UP_CRASHED = "A policy failed in its warm-up, which will be repeated. Call an engineer."
_CANDIDATE_CRASHED = "A candidate failed in its warm-up. It stays in the race, where a crash is a failure."
_ALERTS: dict[Ending, str] = {
    "safety_stop": "A safety stop ended the episode.",
    "policy_error": "The policy failed to run to its end.",
    "interrupted": "The episode was cut off. It is void, and will be repeated.",
    "never_started": "The episode did not start, and will be repeated.",
}


class Machine:
    """Takes one attempt at a time through the phases of `steps.py`."""

    def __init__(
        self,
        trial_log: TrialLog,
        monitor: CellMonitor,
        cell: Cell,
        recorder: Recorder,
        worker: Worker,
        checkup: Callable[[], list[Problem]],
        unattended: Callable[[], bool],
    ) -> None:
        self._checkup = checkup
        self._unattended = unattended  # While it is true, a policy's own fault raises no alert.
        self.phase = Phase.OPENING
        self.timing_loads = False  # This load begins by timing the load of every policy.
        self.closing = False
        self.unread_stops: set[Press] = set()  # Abort and close keys that are still in the runner's queue.
        self._trial_log, self._monitor, self._cell, self._recorder = trial_log, monitor, cell, recorder
        self._session, self._state, self._worker = trial_log.session, trial_log.state, worker
        self.collector = Collector(self._session)
        self._ticker: MilestoneTicker | None = None  # That of the episode under way.
        self._halt = Event()
        self._order: Order | None = None
        self._clock: EpisodeClock | None = None  # That of the episode under way.
        self._recording: str | None = None
        self._requested_at: float | None = None
        self._stop_reason: ev.StopReason | None = None
        self._ended: ev.EpisodeEnded | None = None  # An episode's end that is known but not yet logged.
        self._unconfirmed: str | None = None  # The ticket whose start the cell has not been seen to accept.
        self._measured: Mapping[str, float] = {}  # The cell's values for the last episode.
        self._ready_at = 0.0
        self._retry_at = 0.0
        self._loader = CheckedLoader(cell)
        self._stalls = stall_detector()
        self._unloaded: Attempt | None = None  # The last attempt, if its policy did not load.

    @property
    def would_not_start(self) -> Attempt | None:
        """The attempt whose policy has just failed to load or to start, if its block may be put off."""
        attempt = next(reversed(self._state.attempts.values()), None)
        if attempt is None:
            return None
        unstarted = attempt.started_at and attempt.score and attempt.score.void_reason == ev.NOT_STARTED
        failed = unstarted or attempt is self._unloaded
        return attempt if failed and self._trial_log.may_put_off(attempt) else None

    @property
    def _racing(self) -> bool:
        return self._trial_log.live.study.next_place is not None

    @property
    def running_since(self) -> float | None:
        """When the robot began the episode that is under way, if its driver has said so."""
        return self._clock.began if self._clock else None

    @property
    def clip_time(self) -> float | None:
        """Seconds since the start command, which place a safety event in the clip. None between episodes."""
        return None if self._requested_at is None else round(time.monotonic() - self._requested_at, 3)

    def tick(self) -> None:
        """Read the cell, enforce the time limit and, if nothing is under way, go to the phase that is due."""
        monitor = self._monitor
        self._keep_time_limit()
        self.collector.log_late_peaks()
        monitor.look(recording=self.phase is Phase.RUNNING)
        motion = self._state.motion
        if motion is None or motion.motion == "reset":
            monitor.count(None, None)
        elif self.running_since:
            monitor.count(motion.ticket, self.clip_time)
        if self._ticker:
            self._ticker.log_notes(self.running_since)
        monitor.flush()
        # No start, no deadline and no episode's end may wait behind the attachments' events.
        if self.phase not in (Phase.READY, Phase.RUNNING) and not self._ended:
            self.collector.tick(stopped=self.phase is Phase.STOPPED)
        if self.phase is Phase.READY and (monitor.reading.problems or self.closing):
            self._enter(Phase.IDLE)  # The policy may no longer be loaded.
        if self.phase is Phase.READY:
            self.review()  # Grades, a rollback or a long wait can change what is owed.
        if self.phase in RESTING or self.phase is Phase.OPENING:
            self._rest()

    def reset(self, *, practice: bool) -> None:
        """Open the next attempt, reset the scene, and then load the policy. The robot may move."""
        halt = self._arm()
        attempt, place = self._trial_log.owed_attempt(practice=practice)
        self._order = order = self._trial_log.order(attempt, place.block, self._cell.traits.load_time)
        self.collector.prepare(attempt)
        self._unloaded, self.timing_loads = None, self._cell.will_time_loads(order)
        in_use = self._session.weights_in_use
        preload = self._cell.traits.loads_during_reset and self._loader.untouched(order, in_use)
        receipt = self._request(attempt, "reset")
        self._enter(Phase.RESETTING)
        if self._cell.traits.reset_by_hand:  # The scene is set while the policy loads, and at READY.
            self._reset_done(None)
        else:
            self._job(lambda: self._cell.reset(order, receipt, halt, preload=preload), self._reset_done)

    def change_over(self, scenario: int) -> None:
        """Run the site's changeover program. If it does not end well, a person finishes the changeover."""
        halt, target = self._arm(), self._session.schedule.scenarios[scenario]
        values = {
            "task": target.task.name,
            "instruction": target.task.instruction or target.task.name,
            "condition": describe(target.condition),
            **target.condition,
        }

        def done(_: None) -> None:
            if not halt.is_set():
                self._session.record(ev.ChangedOver(scenario=scenario))
            self._enter(Phase.IDLE)

        self._reserve("changeover")
        self._session.record(ev.ChangeoverRequested(scenario=scenario))
        self._enter(Phase.RESETTING)
        self._job(lambda: self._cell.change_over(values, halt), done)

    def start(self) -> None:
        """Log the start and begin the episode. Raises Refused if the prepared attempt is out of date."""
        halt = self._arm()
        if self.review():
            raise Refused("This trial is out of date, after a long wait or a change. Reset again.")
        attempt, order = self._state.current, self._order
        assert attempt and order
        if not self._loader.untouched(order, self._session.weights_in_use):
            self._enter(Phase.IDLE)
            raise Refused("A policy's files were touched, and must be checked. Reset again.")
        receipt = self._request(attempt, "episode")
        self._requested_at, self._stop_reason, self._recording = time.monotonic(), None, attempt.ticket
        self._unconfirmed, self._clock = attempt.ticket, EpisodeClock()
        self._ticker = MilestoneTicker(self._session, attempt, self._monitor.note)
        self._enter(Phase.RUNNING)
        self._job(partial(self._run, order, receipt, halt), self._episode_done)
        # The command goes out first. The recorder's pre-roll keeps the frames in between.
        self._recorder.begin(attempt.ticket)

    def tick_milestone(self, command: TickMilestone) -> str:
        if self._ticker is None or self.phase is not Phase.RUNNING:
            raise Refused("Milestones are ticked while the episode runs.")
        return self._ticker.take_back() if command.back else self._ticker.tick(command.at, self.running_since)

    def put_off(self) -> None:
        """Set aside the block whose policy would not start, to be run again later."""
        if (attempt := self.would_not_start) is None:
            raise Refused("A block can be put off only when its policy would not start.")
        self._trial_log.put_off(attempt)

    def interrupt(self) -> None:
        """Stop whatever moves. Safe from any thread, and it waits for nothing."""
        self._halt.set()
        self._cell.abort()

    def stop(self, reason: ev.StopReason, *, late: bool = False) -> None:
        """Stop the robot, and only then log why.

        If the console had frozen, the reason becomes `interrupted`, so that the policy is not blamed.
        """
        running = self.phase is Phase.RUNNING and self._stop_reason is None
        if running or reason != "timeout":
            self.interrupt()
        if running and self._state.current:
            self._stop_reason = reason = "interrupted" if late or self._stalls.casts_doubt() else reason
            self._session.record(ev.StopRequested(ticket=self._state.current.ticket, reason=reason))

    def review(self) -> bool:
        """Void the prepared attempt if a change to the record has made another one due.

        Returns whether it did.
        """
        self._trial_log.tidy()
        if self.phase is Phase.READY and (self._trial_log.withdraw_if_stale() or not self._state.current):
            self._enter(Phase.IDLE)
            return True
        return False

    def lose_storage(self) -> None:
        """Stop any motion because the log cannot be written. The attempt is settled once it can be again."""
        if self.phase in MOVING:
            self._stop_reason = self._stop_reason or "interrupted"
            self.interrupt()
        if not self._worker.busy:
            self._enter(Phase.RECOVERING)

    def _keep_time_limit(self) -> None:
        if self._clock is None or self._order is None:
            return
        if self._monitor.reading.prompt:
            self._clock.wait_for_person()
        if time.monotonic() >= (due := self._clock.zero + self._order.time_limit):
            self.stop("timeout", late=self._stalls.woke() > due)

    def _arm(self) -> Event:
        """Make the halt event for a new motion. Raises Refused if an abort or a close is still unread.

        The event is made before the check, so an abort at any moment either sets it or is caught by the
        check.
        """
        self._halt = Event()
        if self.unread_stops:
            raise Refused("Abort or quit was pressed first, so that key was dropped.")
        return self._halt

    def _enter(self, phase: Phase) -> None:
        assert phase in RESTING or phase in ADVANCES[self.phase], f"{self.phase} cannot lead to {phase}"
        if phase is not self.phase:
            _log.debug("%s", phase)
        self.phase = phase

    def _job(self, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        self._worker.run(work, done, self._device_failed)

    def _reserve(self, motion: Motion | Literal["changeover"]) -> dict[str, int]:
        """Get the receipt by which the cell will know this motion.

        Raises Refused if a new alert has come up.
        """
        try:
            receipt = dict(self._cell.reserve(motion))
        except DeviceError as error:
            raise Refused(str(error)) from error
        # The receipt acknowledges every stop up to this moment, so the operator must have seen them all.
        self._monitor.look(recording=False)
        self._monitor.count(None, None)
        self._monitor.flush()
        if self._monitor.alert:
            raise Refused("Something happened at the cell. That key was dropped.")
        return receipt

    def _request(self, attempt: Attempt, motion: Motion) -> dict[str, int]:
        """Log that a motion is about to be commanded, and return its receipt."""
        receipt = self._reserve(motion)
        reading = self._monitor.reading
        counters = None if reading.counters is None else dict(reading.counters)
        self._session.record(
            ev.MotionRequested(
                ticket=attempt.ticket,
                motion=motion,
                receipt=receipt,
                counters=counters,
                epoch=reading.epoch,
                waited=round(time.monotonic() - self._ready_at, 3) if motion == "episode" else None,
            )
        )
        return receipt

    def _rest(self) -> None:
        """Work out from the log what is left to do: save clips, settle a motion, or wait for the operator."""
        if self._worker.busy:
            return
        if self._ended:
            self._session.record(self._ended)
            self._ended = None
        attempt, motion = self._state.current, self._state.motion
        if attempt and attempt.episode and attempt.moved:
            # After the episode's end is in the log, so that a crash here cannot cost the trial.
            record_measurements(self._session, attempt.ticket, "episode", self._measured)
        if attempt and attempt.started_at and attempt.footage is None and (self._recording or not motion):
            self._save(attempt.ticket)
        elif motion:
            self._reach(Phase.RECOVERING, lambda: self._settle(motion), self._settled)
        else:
            self._trial_log.tidy()
            self._trial_log.withdraw_if_stale()
            self._wait_for_operator()

    def _wait_for_operator(self) -> None:
        attempt = self._state.current
        if attempt and attempt.episode:
            self._enter(Phase.SCORING)
        elif self._trial_log.asked():
            self._enter(Phase.ASKING)
        elif self._state.decision != "continue":
            self._enter(Phase.STOPPED)
        elif not self._monitor.checked:
            weights = {} if self._racing else self._session.weights_in_use
            self._reach(
                Phase.CONNECTING, lambda: self._loader.problems(weights) or self._checkup(), self._checked
            )
        else:
            self._enter(Phase.IDLE)

    def _reach(self, phase: Phase, work: Callable[[], Any], done: Callable[[Any], None]) -> None:
        """Enter a phase and try a device call, unless the last try failed too recently."""
        self._enter(phase)
        if time.monotonic() >= self._retry_at:
            self._job(work, done)

    def _checked(self, problems: list[Problem]) -> None:
        simulated, traits = self._cell.reading().simulated, self._cell.traits
        if not problems and self._state.attempts and simulated != self._state.simulated:
            mixed = (
                "is simulated, and the session is real."
                if simulated
                else "is real, and the session simulated."
            )
            problems = [Problem("cell", f"This cell {mixed}", "Start a new session for it.")]
        self._monitor.failures, self._retry_at = problems, time.monotonic() + (_RETRY if problems else 0)
        if not problems:
            self._session.record(
                ev.ConsoleOpened(
                    software=__version__,
                    simulated=simulated,
                    blind=traits.blind,
                    sampled=self._cell.reading().sampled,
                    cameras=tuple(camera.name for camera in self._recorder.health()),
                    loads_after_start=traits.loads_after_start,
                )
            )
            self._monitor.checked = True

    def _device_failed(self, error: DeviceError) -> None:
        problem, self._clock, self._ticker = error.problem, None, None
        self._unloaded = self._state.current if isinstance(error, PolicyNotLoaded) else None
        if self._unloaded and self._unattended():
            self._monitor.note(ev.LoadFailed(ticket=self._unloaded.ticket))
            return self._enter(Phase.RECOVERING)
        self._monitor.raise_alert(f"{problem.device}: {problem.message}")
        if self.phase is Phase.RECOVERING:
            self._monitor.failures, self._retry_at = [problem], time.monotonic() + _RETRY
        else:
            self._monitor.show(str(problem))
        return self._enter(Phase.RECOVERING)

    def _reset_done(self, _: None) -> None:
        order, halt = self._order, self._halt
        assert order
        self._session.record(ev.ResetEnded(ticket=order.ticket))
        if halt.is_set():
            self._enter(Phase.IDLE)
        else:
            self._enter(Phase.LOADING)
            self._job(partial(self._loader.load, order, halt, self._session.weights_in_use), self._loaded)

    def _loaded(self, overrun: Overrun | None) -> None:
        if overrun and self._order:
            declared = self._cell.traits.load_time or overrun.padded_to
            self._session.record(
                ev.LoadOverran(ticket=self._order.ticket, declared=declared, raised=overrun.raised_to)
            )
        self._ready_at = time.monotonic()
        self._enter(Phase.IDLE if self._halt.is_set() else Phase.READY)
        self.review()

    def _run(self, order: Order, receipt: Receipt, halt: Event) -> tuple[Episode, float]:
        """Run the episode, on the worker. Gives it, and the time of its end."""
        self._measured = {}
        episode, ended = self._cell.run(order, receipt, halt, self._accepted), time.monotonic()
        self._read_values(episode, accepted=self._unconfirmed is None)
        return episode, ended

    def _read_values(self, episode: Episode, *, accepted: bool) -> None:
        """Take the cell's measurements of an episode that has ended, on the worker.

        Until the cell has `accepted` the start, its registers hold the values of the episode before. After an
        interruption, such as a restart of the controller, a value may lack its peak. It is then missing,
        unless it is past its limit already.
        """
        declared = self._session.protocol.measurements
        if not declared or not (accepted or episode.holds_values or episode.ending == "finished"):
            return
        values = declared_values(declared, self._cell.measurements())
        if episode.ending == "interrupted" and not episode.holds_values:
            values = {name: values[name] for name in past_limits(declared, values)}
        self._measured = {**self._measured, **values}

    def _accepted(self, at: float | None = None) -> None:
        """The driver's callback for when the robot has begun the episode."""
        if self._clock:
            self._clock.begin(at)
        self._unconfirmed = None

    def _episode_done(self, result: tuple[Episode, float]) -> None:
        assert self._clock
        (episode, at), since, self._clock = result, self._clock.zero, None
        if ticker := self._ticker:
            self._ticker = None
            ticker.finish(since)
        if stalled := self._stalls.casts_doubt(at):
            # The console froze, which can make a policy's program fail or be stopped. That is not the
            # policy's fault.
            episode = Episode("interrupted") if episode.ending == "policy_error" else episode
        self._enter(Phase.SAVING)
        if episode.problem:
            self._monitor.raise_alert(str(episode.problem))
        # Where the link was lost, the controller may yet say that the episode ran to its end.
        if episode.ending not in ("interrupted", "never_started"):
            seen = episode.seen_ending and not stalled
            took = max(at - since, 0) if episode.seconds is None else episode.seconds
            self._conclude(episode, round(took, 3) if seen else None)

    def _settle(self, motion: ev.MotionRequested) -> Episode:
        """Ask the cell what became of a motion whose end was not seen, and make sure that it is over."""
        if not self._monitor.checked:
            self._cell.connect()
        episode = self._cell.settle(motion.motion, motion.receipt)
        if motion.motion == "episode":
            self._read_values(episode, accepted=False)
        return episode

    def _settled(self, episode: Episode) -> None:
        motion, self._monitor.failures = self._state.motion, []
        assert motion
        if motion.motion == "reset":
            self._session.record(ev.ResetEnded(ticket=motion.ticket))
        else:
            self._conclude(episode, None)

    def _conclude(self, episode: Episode, seconds: float | None) -> None:
        """Work out how the episode ended, prepare that event for the log, and raise any alert."""
        attempt, ending = self._state.current, episode.ending
        assert attempt
        # If the cell never confirmed the start, the policy may not have run, so an abort is not counted as
        # its failure.
        in_doubt = ending == "interrupted" and self._unconfirmed == attempt.ticket
        if ending in ("abort", "interrupted") and not (in_doubt or episode.cut_off):
            # The controller cannot tell the abort key from the time limit, or from a console that is closing.
            stopped_here = ending == "abort" and seconds is not None
            # If no reason was noted, either the driver's own time limit ended it, or the abort reached the
            # cell before the runner read the key.
            overran = self._order is not None and (seconds or 0) >= self._order.time_limit
            unexplained: Ending = "timeout" if overran else "abort" if stopped_here else "interrupted"
            ending = attempt.stop_reason or self._stop_reason or unexplained
        most = self._session.schedule.scenarios[attempt.scenario].task.max_seconds
        self._ended = ev.EpisodeEnded(
            ticket=attempt.ticket,
            ending=ending,
            seconds=seconds,
            signal=episode.signal,
            maybe_loading=episode.maybe_loading or None,
            too_slow=bool(most and (seconds or 0) > most) or None,
        )
        if episode.dataset:
            note_episode(self._session.folder, attempt.ticket, *episode.dataset)
        self._stop_reason = None
        if seconds is not None:
            self._trial_log.scheduler.episode_ended(attempt.ticket)
        self._monitor.look(recording=False)
        seen_at = None if seconds is None else self.clip_time
        self._monitor.count(None if ending == "never_started" else attempt.ticket, seen_at)
        if ending == "policy_error" and self._unattended():
            return
        if ending == "policy_error" and attempt.warm_up is not None:
            self._monitor.raise_alert(_CANDIDATE_CRASHED if self._racing else _WARM_UP_CRASHED)
        elif ending in _ALERTS and not (self._monitor.alert and ending == "safety_stop"):
            self._monitor.raise_alert(_ALERTS[ending])

    def _save(self, ticket: str) -> None:
        live, self._recording, self._requested_at = self._recording == ticket, None, None
        cameras = [camera.name for camera in self._monitor.cameras]
        self._enter(Phase.SAVING)

        ended = time.monotonic()

        def save() -> tuple[list[Clip], dict[str, float] | None]:
            clips = self._recorder.finish() if live else self._recorder.recover(ticket)
            return clips, self.collector.urgent_values(ticket, ended)

        def saved(result: tuple[list[Clip], dict[str, float] | None]) -> None:
            clips, values = result
            self.collector.record_urgent(ticket, values)
            if live:
                self._monitor.check_clips(clips)
            self._trial_log.store_clips(ticket, clips, cameras)

        self._job(save, saved)
