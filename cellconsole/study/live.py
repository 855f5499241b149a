"""A session's study, kept in step with its log."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from statistics import median_high

from cellconsole.session.events import Decided, Event, RosterChanged, Verdict
from cellconsole.session.measured import values_of
from cellconsole.session.records import Run
from cellconsole.session.state import State
from cellconsole.session.store import Session
from cellconsole.study.grading import grades_owed
from cellconsole.study.outcomes import Block, open_block, policy_of
from cellconsole.study.overview import Overview
from cellconsole.study.study import Study
from cellconsole.study.tally import limit_reached

CLOSED = "closed"
_PACE_WINDOW = 40


class LiveStudy:
    """Keeps a `Study` up to date with a session's log.

    New blocks are added as they complete. Any change to an earlier block replays the study from the start.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self._study, self._revision = self._anew()
        self._last_turn = (0, 0)

    @property
    def study(self) -> Study:
        state = self.session.state
        fresh = state.completed[len(self._study.blocks) :]
        if state.revision != self._revision or any(run.turn < self._last_turn for run in fresh):
            self._study, self._revision = self._anew()
            fresh = state.completed
        for run in sorted(fresh, key=lambda run: run.turn):
            self._study.add(self.block_of(run))
            self._last_turn = run.turn
        self._study.halted = self.halted_by not in (None, CLOSED)
        self._study.safety_events = state.totals.interventions + state.totals.between_episodes
        return self._study

    def block_of(self, run: Run) -> Block:
        block, first = self._as_scored(run), run.as_first_scored
        return replace(block, first_trials=self._as_scored(first).trials) if first else block

    def _as_scored(self, run: Run) -> Block:
        asks = self.session.plan.rubric_in(run.opened.scenario).asks
        block = open_block(run, self.session.allocation, asks, partial(values_of, self.session))
        if asks.milestones or self.session.protocol.endpoint != "milestones":
            return block
        # A task that lists no milestones is pass or fail: all of the way, or none of it.
        trials = {at: replace(trial, progress=float(trial.success)) for at, trial in block.trials.items()}
        return replace(block, trials=trials)

    @property
    def halted_by(self) -> str | None:
        """The kind of safety event that reached its limit, CLOSED, or None. It can be set mid-block."""
        state = self.session.state
        unsafe = limit_reached(self.session.protocol.safety.halt_on, state.totals.interventions)
        return unsafe or (CLOSED if state.closed else None)

    @property
    def decision(self) -> Verdict:
        return "halted" if self.halted_by else self.study.decision

    def overview(self) -> Overview:
        session, state, begun = self.session, self.session.state, Counter[int]()
        for run in state.unfinished.values():
            begun[run.opened.scenario] += len(run.trials)
        return Overview(
            revision=state.revision,
            moment=session.log.length,
            head=session.log.head,
            simulated=state.simulated,
            unblinded=bool(state.unblindings),
            sampled=any(console.sampled for console in state.consoles),
            overturned=bool(state.overturned),
            totals=state.totals,
            blocks=len(state.completed),
            begun=begun,
            unfinished=lambda: map(self.block_of, state.unfinished.values()),
            grades_owed=lambda: grades_owed(session),
            unloaded=len(self._out() - self.study.absent) if self.study.next_place else 0,
            operator=state.operator,
            seconds_per_trial=_seconds_per_trial(state),
        )

    def log_changes(self) -> None:
        """Log any change in the decision, or in which policies are absent.

        A console and a command may both call this. It checks once before taking the lock, so that a slow
        replay does not hold the lock.
        """
        if self._unlogged():
            with self.session.log.locked():
                if events := self._unlogged():
                    self.session.record(*events)

    def _unlogged(self) -> list[Event]:
        """The changes to the roster and the decision that follow from the record and are not yet in it."""
        state, events = self.session.state, list[Event]()
        absent = tuple(sorted(map(self.session.allocation.token, self._out())))
        if absent != state.absent:
            events.append(RosterChanged(absent=absent))
        if self.decision != state.decision:
            events.append(Decided(decision=self.decision))
        return events

    def _out(self) -> set[int]:
        """The policies that are not in the next block.

        A race's block is run again without a policy that would not start in it, unless that would leave none.
        """
        study = self.study
        out, place = study.absent, study.next_place
        owed = self.session.state.unfinished.get(place[0]) if place else None
        for run in owed.with_earlier if owed else ():
            if run.would_not_start and len(out) + 1 < len(self.session.protocol.policies):
                out.add(policy_of(run.would_not_start, self.session.allocation))
        return out

    def _anew(self) -> tuple[Study, int]:
        session = self.session
        withdrawn, rules = session.versions[-1].withdrawn, session.started.rule_version
        return Study(session.protocol, session.schedule, withdrawn, rules), session.state.revision


def _seconds_per_trial(state: State) -> float | None:
    """The median time from one start to the next, which breaks and nights do not skew."""
    recent = islice(reversed(state.attempts.values()), _PACE_WINDOW)
    starts = [attempt.started_at for attempt in recent if attempt.started_at]
    gaps = [(later - earlier).total_seconds() for later, earlier in pairwise(starts)]
    return max(median_high(gaps), 0.0) if len(gaps) >= 3 else None
