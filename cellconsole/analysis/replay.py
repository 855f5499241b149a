"""A session's study, kept in step with its log."""

from cellconsole.analysis.canary import declared_event
from cellconsole.analysis.outcomes import open_block
from cellconsole.analysis.study import Study
from cellconsole.analysis.tally import limit_reached
from cellconsole.session.events import Decided, Event, RosterChanged, Verdict
from cellconsole.session.store import Session
from cellconsole.spec.protocol import CANDIDATE


class Replay:
    """New blocks are added as they come. Any change to an old one replays the rule from the first pair."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._study = Study(session.protocol, session.schedule)
        self._revision = session.state.revision

    @property
    def study(self) -> Study:
        state, blocks = self.session.state, self._study.blocks
        fresh = state.completed[len(blocks) :]
        out_of_turn = blocks and any(run.opened.block < blocks[-1].number for run in fresh)
        if out_of_turn or state.revision != self._revision:
            self._study, self._revision = Study(self.session.protocol, self.session.schedule), state.revision
            fresh = state.completed
        for run in sorted(fresh, key=lambda run: run.opened.block):
            self._study.add(open_block(run, self.session.allocation, self.session.plan.rubric.asks))
        self._study.halted = self.halted_by is not None
        return self._study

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

    def unlogged(self) -> list[Event]:
        """The changes to the roster and the decision that follow from the record and are not yet in it."""
        state, events = self.session.state, list[Event]()
        out = [CANDIDATE] if self.rollback else self.study.departures
        absent = tuple(sorted(map(self.session.allocation.token, out)))
        if absent != state.absent:
            events.append(RosterChanged(absent=absent))
        if self.decision != state.decision:
            events.append(Decided(decision=self.decision))
        return events
