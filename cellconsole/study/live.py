"""A session's study, kept in step with its log."""

from collections.abc import Iterable, Iterator

from cellconsole.session.events import Decided, Event, RosterChanged, Verdict
from cellconsole.session.records import Run
from cellconsole.session.store import Session
from cellconsole.spec.protocol import CANDIDATE
from cellconsole.study.outcomes import Block, open_block
from cellconsole.study.questions.canary import declared_event
from cellconsole.study.study import Study
from cellconsole.study.tally import limit_reached


class LiveStudy:
    """New blocks are added as they come. Any change to an old one replays the rule from the first pair."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._study, self._revision = self._anew()
        self._last_turn = (0, 0)

    @property
    def study(self) -> Study:
        state = self.session.state
        fresh = state.completed[self._study.blocks_done :]
        if state.revision != self._revision or any(run.turn < self._last_turn for run in fresh):
            self._study, self._revision = self._anew()
            fresh = state.completed
        self._last_turn = max((run.turn for run in fresh), default=self._last_turn)
        for block in self._opened(fresh):
            self._study.add(block)
        self._study.halted = self.halted_by is not None
        return self._study

    def blocks(self) -> list[Block]:
        """Those that the study has taken in. It keeps only their sums."""
        return list(self._opened(self.session.state.completed))

    @property
    def halted_by(self) -> str | None:
        """The kind of intervention that reached the protocol's limit. Pooled, so it needs no whole block."""
        return limit_reached(self.session.protocol.safety.halt_on, self.session.state.totals.interventions)

    @property
    def rollback(self) -> str | None:
        """Why a canary's candidate is given no more jobs: "rule", or a kind of safety event."""
        if (canary := self.study.canary) is None:
            return None
        return "rule" if canary.fired else declared_event(self.session.protocol, self.session.state)

    @property
    def decision(self) -> Verdict:
        return "halted" if self.halted_by else self.study.decision

    def log_changes(self) -> None:
        """A console and a command may both call this. The first look keeps a replay out of the lock."""
        if self._unlogged():
            with self.session.log.locked():
                if events := self._unlogged():
                    self.session.record(*events)

    def _unlogged(self) -> list[Event]:
        """The changes to the roster and the decision that follow from the record and are not yet in it."""
        state, events = self.session.state, list[Event]()
        out = [CANDIDATE] if self.rollback else self.study.departures
        absent = tuple(sorted(map(self.session.allocation.token, out)))
        if absent != state.absent:
            events.append(RosterChanged(absent=absent))
        if self.decision != state.decision:
            events.append(Decided(decision=self.decision))
        return events

    def _anew(self) -> tuple[Study, int]:
        return Study(self.session.protocol, self.session.schedule), self.session.state.revision

    def _opened(self, runs: Iterable[Run]) -> Iterator[Block]:
        session = self.session
        for run in sorted(runs, key=lambda run: run.turn):
            yield open_block(run, session.allocation, session.plan.rubric.asks)
