"""The state of a session, computed from its events alone. It does not know which policy ran which trial."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from cellconsole.session import events as ev
from cellconsole.session.floor_clock import FloorClock
from cellconsole.session.night import Night
from cellconsole.session.records import Amendment, Attempt, Marking, Recovery, Run, Totals
from cellconsole.spec.terms import SafetyKind


@dataclass(slots=True)
class Correction:
    """A change to a trial or a block after it was scored."""

    event: ev.Corrected | ev.SafetyLogged | ev.Answered
    before: ev.Score | None
    after_results: bool
    changed_decision: bool = False


@dataclass(slots=True)
class Unblinding:
    event: ev.Unblinded
    early: bool  # Before a decision.


@dataclass(slots=True)
class Import:
    event: ev.Graded  # Without its grades, which are with their attempts.
    grades: int


@dataclass
class State:
    """Everything that the log says about a session so far. `apply` updates it with each event in turn."""

    started: ev.SessionStarted | None = None
    frozen: dict[str, str] = field(default_factory=dict)
    cell_files: dict[str, str] = field(default_factory=dict)  # The latest cell file and its profiles.
    consoles: list[ev.ConsoleOpened] = field(default_factory=list)
    shifts: list[ev.SignedIn] = field(default_factory=list)
    paused: bool = False
    scenario: int | None = None  # The one that the cell was last changed over to.
    changeover_unfinished: bool = False  # Its program was launched, and did not end well.
    night: Night | None = None
    # For each declared load time that a load overran, the longer time that replaced it.
    load_times: dict[float, float] = field(default_factory=dict)

    attempts: dict[str, Attempt] = field(default_factory=dict)  # By ticket, oldest first.
    runs: dict[int, Run] = field(default_factory=dict)  # The latest run of each block.
    completed: list[Run] = field(default_factory=list)  # In the order of completion.
    current: Attempt | None = None  # Opened and not yet scored.
    motion: ev.MotionRequested | None = None  # Requested, and not known to have ended.
    unfinished: dict[int, Run] = field(default_factory=dict)
    revision: int = 0  # Rises when a complete block changes, so that results must be replayed.
    absent: tuple[str, ...] = ()
    # The absent policies that have been absent from the start, as the baseline is during a race.
    yet_to_run: frozenset[str] = frozenset()
    joinings: list[int] = field(default_factory=list)  # The lines at which such a policy came in.
    totals: Totals = field(default_factory=Totals)
    floor: FloorClock = field(default_factory=FloorClock)

    decision: ev.Verdict = "continue"
    closed: ev.StudyClosed | None = None
    fleet: ev.JoinedFleet | None = None
    fleet_acts: list[ev.FleetAct] = field(default_factory=list)
    amendments: list[Amendment] = field(default_factory=list)
    warm_ups: list[Attempt] = field(default_factory=list)  # Those of the current round.
    warm_up_round: int = 0
    counters: dict[SafetyKind, int] | None = None  # The controller's, as far as they are logged.
    epoch: int = 0
    corrections: list[Correction] = field(default_factory=list)
    # The safety events that the operator keyed in, and has not taken back.
    keyed: list[ev.SafetyLogged] = field(default_factory=list)
    # The ticket and measurement name of each value that was past its limit.
    past_limits: list[tuple[str, str]] = field(default_factory=list)
    unblindings: list[Unblinding] = field(default_factory=list)
    acceptances: list[ev.DoubtsAccepted] = field(default_factory=list)
    # The log lines that first scored a trial, or first answered a block's question.
    scorings: list[int] = field(default_factory=list)
    recoveries: list[Recovery] = field(default_factory=list)
    # The events that `results/deviations.py` goes through, including every type that is not in _FOLD.
    remarks: list[ev.AnyEvent] = field(default_factory=list)
    bundles: dict[int, ev.BundleExported] = field(default_factory=dict)
    imports: list[Import] = field(default_factory=list)
    # By log line: each decision that imported grades undid.
    overturned: dict[int, ev.Verdict] = field(default_factory=dict)
    _starts: list[int] = field(default_factory=list)  # Each episode's request line.
    _gaps: dict[tuple[int, str], Counter[str]] = field(default_factory=dict)
    _last_correction: Correction | None = None
    _grades_came_last: bool = False
    _load_times_showed: bool = False

    @property
    def simulated(self) -> bool:
        return bool(self.started and self.started.simulated) or any(each.simulated for each in self.consoles)

    @property
    def load_times_showed(self) -> bool:
        """Whether the operator could see how long a counted attempt's policy took to load.

        Either the load overran its padding, or the cell loads its policies after the start key.
        """
        return self._load_times_showed

    @property
    def blind_until(self) -> int | None:
        """The last line that is known to come before the unblinding. None while there has been none."""
        own = self.started.session if self.started else ""
        reported = (act.reported.get(own, 0) for act in self.fleet_acts if act.reported is not None)
        return min([*(unblinding.event.n for unblinding in self.unblindings), *reported], default=None)

    @property
    def operator(self) -> str | None:
        return self.shifts[-1].operator if self.shifts else None

    @property
    def handover(self) -> str | None:
        """The last shift's note, until the new one has started an episode."""
        fresh = self.shifts and not (self._starts and self._starts[-1] > self.shifts[-1].n)
        return self.shifts[-1].note if fresh else None

    @property
    def recovered_files(self) -> dict[str, str]:
        """What lost events left in the folder, with the hashes that a recovery logged."""
        return {name: digest for each in self.recoveries for name, digest in each.event.files.items()}

    def apply(self, event: ev.Event) -> None:
        if (self.started is None) != isinstance(event, ev.SessionStarted):
            raise LookupError("a session starts once, with its first event")
        _FOLD.get(type(event), State._remark)(self, event)
        if self.night:
            self.night.follow(event, self.attempts)
        self.floor.see(event)

    def _remark(self, event: ev.AnyEvent) -> None:
        self.remarks.append(event)

    def _session_started(self, event: ev.SessionStarted) -> None:
        self.started = event
        self.frozen = dict(event.frozen)
        self.cell_files = {name: digest for name, digest in event.frozen.items() if "/" in name}

    def _cell_changed(self, event: ev.CellChanged) -> None:
        self.frozen |= event.frozen
        self.cell_files, self.counters = event.frozen, None
        if self.attempts:
            self._remark(event)

    def _console_opened(self, event: ev.ConsoleOpened) -> None:
        self.consoles.append(event)
        for run in self.unfinished.values():
            run.put_off = False

    def _signed_in(self, event: ev.SignedIn) -> None:
        self.shifts.append(event)

    def _paused(self, event: ev.Paused) -> None:
        self.paused = event.paused

    def _unattended_began(self, event: ev.UnattendedBegan) -> None:
        self.night = self.night or Night(event.at, event.at)

    def _changeover_requested(self, event: ev.ChangeoverRequested) -> None:
        self.changeover_unfinished = True

    def _changed_over(self, event: ev.ChangedOver) -> None:
        self.scenario, self.changeover_unfinished = event.scenario, False

    def _block_opened(self, event: ev.BlockOpened) -> None:
        earlier = self.runs.get(event.block)
        if earlier:
            self.totals.add_run(earlier, -1)
            if event.block not in self.unfinished:
                self.revision += 1
                self.completed.remove(earlier)
        turn = earlier.turn if earlier else (event.block, 0)
        if event.rerun == "put_off":
            # A block that was put off goes to the end of the rules' order. They have already looked at the
            # later pairs without it, and putting it back among them would add looks.
            turn = max(self.runs), event.n
        run = Run(event, self.absent, earlier, [None] * event.size, turn, len(self.amendments))
        self.runs[event.block] = self.unfinished[event.block] = run

    def _block_put_off(self, event: ev.BlockPutOff) -> None:
        run = self.unfinished[event.block]
        run.abandoned = run.put_off = True
        run.would_not_start = self.attempts[event.ticket] if event.ticket else None
        self._remark(event)

    def _load_overran(self, event: ev.LoadOverran) -> None:
        self.load_times[event.declared] = event.raised
        if self.current and self.current.run:
            self._load_times_showed = True
        self._remark(event)

    def _attempt_opened(self, event: ev.AttemptOpened) -> None:
        run = None if event.block is None else self.runs[event.block]
        attempt = Attempt(event.ticket, len(self.attempts) + 1, event.seal, run, event.position, self.absent)
        self.current = self.attempts[event.ticket] = attempt
        attempt.scenario = run.opened.scenario if run else self.scenario or 0
        if event.warm_up is not None:
            attempt.warm_up = event.warm_up
            self.warm_ups.append(attempt)
        if run:
            run.attempts.append(attempt)

    def _motion_requested(self, event: ev.MotionRequested) -> None:
        self.motion, self.epoch = event, event.epoch
        self.counters = None if event.counters is None else dict(event.counters)
        if event.motion == "episode":
            self._starts.append(event.n)
            if self.night and not self.night.running:
                self.night = None
            attempt = self.attempts[event.ticket]
            attempt.started_at, attempt.operator, attempt.shift = event.at, self.operator, len(self.shifts)
            if attempt.run:
                attempt.run.latest[attempt.position] = attempt
                if self.consoles and self.consoles[-1].loads_after_start:
                    self._load_times_showed = True

    def _reset_ended(self, event: ev.ResetEnded) -> None:
        self.motion = None

    def _stop_requested(self, event: ev.StopRequested) -> None:
        self.attempts[event.ticket].stop_reason = event.reason

    def _episode_ended(self, event: ev.EpisodeEnded) -> None:
        attempt = self.attempts[event.ticket]
        attempt.episode, self.motion = event, None
        # An end that is found after a crash is logged late, and must not hide how long the block lay idle.
        attempt.ended_at = attempt.started_at if event.seconds is None else event.at

    def _clips_stored(self, event: ev.ClipsStored) -> None:
        self.attempts[event.ticket].footage = event

    def _attachments_sealed(self, event: ev.AttachmentsSealed) -> None:
        self.attempts[event.ticket].attachments_seal = event.seal

    def _milestone_ticked(self, event: ev.MilestoneTicked) -> None:
        self.attempts[event.ticket].ticks += (event,)

    def _milestone_taken_back(self, event: ev.MilestoneTakenBack) -> None:
        attempt = self.attempts[event.ticket]
        attempt.ticks = tuple(tick for tick in attempt.ticks if tick.milestone != event.milestone)

    def _safety_logged(self, event: ev.SafetyLogged) -> None:
        if event.source == "operator" and event.count > 0:
            self.keyed.append(event)
        if event.source == "controller" and self.counters and event.kind in self.counters:
            self.counters[event.kind] += event.count
        line = event.n
        if event.count < 0:
            same = [each for each in self.keyed if (each.ticket, each.kind) == (event.ticket, event.kind)]
            self.keyed.remove(same[-1])
            line = same[-1].n
        if event.ticket is None:
            self._correct(event if event.count < 0 else None, None, None)
            # As in an attempt, what both sources report in one gap between episodes happened once.
            gap = self._gaps.setdefault((bisect(self._starts, line), event.kind), Counter())
            self.totals.between_episodes[event.kind] -= max(gap.values(), default=0)
            gap[event.source] += event.count
            self.totals.between_episodes[event.kind] += max(gap.values())
            return
        attempt = self.attempts[event.ticket]
        self._correct(event if attempt.score else None, attempt.run, attempt.score)
        with self._changing(attempt.run, attempt):
            attempt.safety += (event,)

    def _measured(self, event: ev.Measured) -> None:
        attempt = self.attempts[event.ticket]
        with self._changing(attempt.run, attempt):
            attempt.measured[event.source] = event

    def _scored(self, event: ev.Scored) -> None:
        attempt = self.attempts[event.ticket]
        if attempt.started_at:
            self._last_correction, self._grades_came_last = None, False
        if attempt.run and attempt.moved:
            self.scorings.append(event.n)
        with self._changing(attempt.run, attempt):
            attempt.score, self.current = event.score, None

    def _corrected(self, event: ev.Corrected) -> None:
        attempt = self.attempts[event.ticket]
        self._correct(event, attempt.run, attempt.score)
        with self._changing(attempt.run, attempt):
            if attempt.run and event.score.outcome == "void" and not attempt.void:
                attempt.run.answers.clear()
            attempt.score, attempt.corrected = event.score, True

    def _answered(self, event: ev.Answered) -> None:
        run = self.runs[event.block]
        if event.question not in run.answers:
            self.scorings.append(event.n)
        self._correct(event if event.question in run.answers else None, run, None)
        with self._changing(run, None):
            run.answers[event.question] = event.position

    def _roster_changed(self, event: ev.RosterChanged) -> None:
        if not self.yet_to_run.issubset(event.absent):
            self.joinings.append(event.n)
            self.warm_ups, self.warm_up_round = [], self.warm_up_round + 1
        still_out = frozenset(event.absent)
        self.yet_to_run = self.yet_to_run & still_out if self.attempts else still_out
        self.absent = event.absent
        self._decision_moved(event)

    def _decided(self, event: ev.Decided) -> None:
        if self._grades_came_last and self.decision not in ("continue", event.decision):
            self.overturned[event.n] = self.decision
        self.decision = event.decision
        self._decision_moved(event)

    def _unblinded(self, event: ev.Unblinded) -> None:
        self.unblindings.append(Unblinding(event, self.decision == "continue"))

    def _recovered(self, event: ev.Recovered) -> None:
        runs = {block: run.opened.run for block, run in self.runs.items()}
        self.recoveries.append(Recovery(event, len(self.attempts), runs, frozenset(self.unfinished)))
        for run in self.unfinished.values():
            run.shown |= event.behind  # The lost events may have completed it.

    def _amended(self, event: ev.Amended) -> None:
        seen = self.totals.trials, len(self.completed), self.decision, bool(self.unblindings)
        self.amendments.append(Amendment(event, *seen))
        self.frozen |= event.frozen
        self.revision += 1
        self._last_correction, self._grades_came_last = None, False
        if event.reach or (self.warm_ups and not self.runs):
            self.warm_ups, self.warm_up_round = [], self.warm_up_round + 1
        last = next(reversed(self.attempts.values()), None)
        if event.reach and last and last.run and not last.moved:
            # Its policy may have failed to start for the reason that the amendment fixes.
            last.run.abandoned = True
        for run in self.unfinished.values():
            run.put_off = False

    def _study_closed(self, event: ev.StudyClosed) -> None:
        self.closed = event
        self._last_correction, self._grades_came_last = None, False
        self._remark(event)

    def _doubts_accepted(self, event: ev.DoubtsAccepted) -> None:
        self.acceptances.append(event)

    def _joined_fleet(self, event: ev.JoinedFleet) -> None:
        self.fleet = event

    def _fleet_act(self, event: ev.FleetAct) -> None:
        self.fleet_acts.append(event)

    def _bundle_exported(self, event: ev.BundleExported) -> None:
        self.bundles[event.bundle] = event

    def _graded(self, event: ev.Graded) -> None:
        stage = self.bundles[event.bundle].stage
        heading = replace(event, grades=())
        self.imports.append(Import(heading, len(event.grades)))
        if event.counts:
            self._last_correction, self._grades_came_last = None, True
        for grade in event.grades:
            attempt = self.attempts[grade.ticket]
            attempt.score_when_graded = attempt.score_when_graded or attempt.score
            with self._changing(attempt.run, attempt):
                attempt.grades[stage] = Marking(grade, heading)

    def _decision_moved(self, event: ev.RosterChanged | ev.Decided) -> None:
        self._remark(event)
        if self._last_correction:
            self._last_correction.changed_decision = True

    def _correct(
        self,
        event: ev.Corrected | ev.SafetyLogged | ev.Answered | None,
        run: Run | None,
        old: ev.Score | None,
    ) -> None:
        self._last_correction = Correction(event, old, bool(run and run.shown)) if event else None
        if self._last_correction:
            self.corrections.append(self._last_correction)
            self._grades_came_last = False

    @contextmanager
    def _changing(self, run: Run | None, attempt: Attempt | None) -> Iterator[None]:
        """Keep the totals and the lists of blocks true across a change to a run or one of its attempts."""
        live = self.runs[run.opened.block] if run else None
        was_complete = live is not None and live.opened.block not in self.unfinished
        was_past = attempt.past_limit if attempt else ()
        self._count(live, attempt, -1)
        yield
        self._count(live, attempt, +1)
        if attempt:
            self.past_limits += [
                (attempt.ticket, name) for name in attempt.past_limit if name not in was_past
            ]
        if live is None:
            return
        if was_complete:
            self.revision += 1
            if not live.complete:
                self.completed.remove(live)
                self.unfinished[live.opened.block] = live
        elif live.complete:
            live.shown = True
            live.as_first_scored = live.copy() if live.opened.stands else None
            self.completed.append(self.unfinished.pop(live.opened.block))

    def _count(self, run: Run | None, attempt: Attempt | None, sign: int) -> None:
        if run:
            self.totals.add_run(run, sign)
        if attempt:
            self.totals.add_attempt(attempt, sign)


_FOLD: dict[type[ev.Event], Callable[[State, Any], None]] = {
    ev.SessionStarted: State._session_started,
    ev.CellChanged: State._cell_changed,
    ev.ConsoleOpened: State._console_opened,
    ev.SignedIn: State._signed_in,
    ev.Paused: State._paused,
    ev.UnattendedBegan: State._unattended_began,
    ev.ChangeoverRequested: State._changeover_requested,
    ev.ChangedOver: State._changed_over,
    ev.BlockOpened: State._block_opened,
    ev.BlockPutOff: State._block_put_off,
    ev.LoadOverran: State._load_overran,
    ev.AttemptOpened: State._attempt_opened,
    ev.MotionRequested: State._motion_requested,
    ev.ResetEnded: State._reset_ended,
    ev.StopRequested: State._stop_requested,
    ev.EpisodeEnded: State._episode_ended,
    ev.ClipsStored: State._clips_stored,
    ev.AttachmentsSealed: State._attachments_sealed,
    ev.MilestoneTicked: State._milestone_ticked,
    ev.MilestoneTakenBack: State._milestone_taken_back,
    ev.SafetyLogged: State._safety_logged,
    ev.Measured: State._measured,
    ev.Scored: State._scored,
    ev.Corrected: State._corrected,
    ev.Answered: State._answered,
    ev.RosterChanged: State._roster_changed,
    ev.Decided: State._decided,
    ev.Unblinded: State._unblinded,
    ev.BundleExported: State._bundle_exported,
    ev.Amended: State._amended,
    ev.StudyClosed: State._study_closed,
    ev.DoubtsAccepted: State._doubts_accepted,
    ev.JoinedFleet: State._joined_fleet,
    ev.FleetAct: State._fleet_act,
    ev.Graded: State._graded,
    ev.Recovered: State._recovered,
}
