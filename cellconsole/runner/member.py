"""Running a console as one cell of a fleet.

The database is used from a separate thread, so no abort, episode or score waits for it. The console waits for
it only when it opens, to check that this folder is not a copy of the cell's.
"""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from threading import Event, Thread

from cellconsole.fleet.copies import CellLog, CopiedCell
from cellconsole.fleet.reporting import adopt, cell_report, has_begun, membership
from cellconsole.fleet.shared import IN_A_TRIAL, CellReport, Snapshot
from cellconsole.fleet.store import ConsoleState, StudyStore
from cellconsole.fleet.study import SharedStudy
from cellconsole.results.masking import Mask
from cellconsole.runner.scheduler import NextTrial, TrialScheduler
from cellconsole.runner.steps import Step
from cellconsole.session.events import Verdict
from cellconsole.session.records import Run
from cellconsole.session.schedule import Place
from cellconsole.session.status import CellState
from cellconsole.session.store import Session
from cellconsole.spec.protocol import Policy
from cellconsole.study.live import LiveStudy
from cellconsole.study.overview import Overview
from cellconsole.study.study import Study
from cellconsole.util import system
from cellconsole.util.errors import ConsoleError, InputError

_BEAT = 1.0  # Seconds between exchanges while nothing happens here.
_UNHEARD = 5.0
_LAST_WORDS = 5.0
_MOST_WANTED = 500
_STATES = {
    Step.FAULT: "fault",
    Step.PAUSED: "paused",
    Step.WAIT: "waiting",
    Step.STOP: "stopped",
    Step.CLOSED: "closed",
}
_ENDED = (Step.WAIT, Step.STOP, Step.CLOSED)
# No new report is built during these steps, so that no start or abort waits for one.
_BUSY = (Step.RESETTING, Step.LOADING, Step.START, Step.RUNNING, Step.SAVING, Step.SCORE)
_NOT_GIVEN = (
    "An amendment changed how a policy is reached, and this cell has not been given it. "
    "Quit, and resume with the amended protocol: cellconsole run PROTOCOL --session DIR."
)


class Member(LiveStudy):
    """This cell's view of the fleet's study, as of its last exchange with the database.

    Until the first exchange succeeds, it knows only this cell's own blocks.
    """

    def __init__(self, session: Session, store: StudyStore, runnable: Collection[int]) -> None:
        super().__init__(session)
        self.wanted: list[Place] = []
        self.shared: SharedStudy | None = None
        self.cell = session.started.session
        self._store, self._runnable = store, runnable
        self._heard: Snapshot | None = None
        self._heard_at, self._failure = time.monotonic(), ""
        self._outbox: tuple[CellReport, ConsoleState] | None = None
        self._active_at, self._length, self._waiting_since = system.elapsed(), 0, 0.0
        self._wake, self._ended = Event(), Event()
        self._sent: object = None
        self.is_copy = False  # Another folder has reported as this cell since the console opened.
        try:
            store.require_own_folder(self.cell, CellLog.of(session))
        except CopiedCell:
            raise
        except ConsoleError as error:  # It goes on with its block, and the exchanges keep trying.
            self._failure = str(error)

    @property
    def study(self) -> Study:
        return self.shared.study if self.shared else super().study

    @property
    def halted_by(self) -> str | None:
        return super().halted_by or (self.shared.halted_by if self.shared else None)

    @property
    def decision(self) -> Verdict:
        """The study's decision.

        It stays `continue` until this cell ends a block it has begun, unless halted.
        """
        if self.halted_by or self.shared is None:
            return "halted" if self.halted_by else self.session.state.decision
        return "continue" if (run := self.in_hand) and has_begun(run) else self.shared.decision

    @property
    def in_hand(self) -> Run | None:
        """This cell's unfinished run of a block, unless that block has since been leased to another cell."""
        holders = self.shared.snapshot.holders if self.shared else {}
        runs = (
            run
            for run in self.session.state.unfinished.values()
            if not run.abandoned and run.opened.scenario in self.session.schedule.kept
            if not (run.opened.stands and self.shared and self.shared.study.next_place is None)
            if (holder := holders.get(run.opened.block)) is None
            or holder.key <= (run.opened.lease or 0, self.cell)
        )
        return max(runs, key=lambda run: run.opened.n, default=None)

    @property
    def trouble(self) -> str | None:
        """Why the database cannot be used at present, or None."""
        silent = time.monotonic() - self._heard_at > _UNHEARD
        return self._failure or ("The database does not answer." if silent else None)

    def overview(self) -> Overview:
        own = super().overview()
        whole = self.shared.overview() if self.shared else replace(own, revision=-own.revision - 1)
        lost = [CellState(name="database", state="out of reach", blocks=0)] * bool(self.trouble)
        return replace(whole, head=own.head, operator=own.operator, cells=[*lost, *whole.cells])

    def log_changes(self) -> None:
        if self.shared or self.halted_by:
            super().log_changes()

    def _out(self) -> set[int]:
        return super()._out() | (self.shared.unsafe if self.shared else set())

    def moment(self) -> object:
        snapshot = self.shared.snapshot if self.shared else None
        return self.trouble, snapshot and (snapshot.revision, snapshot.states)

    def start(self, wake_runner: Callable[[], object]) -> None:
        Thread(target=self._serve, args=(wake_runner,), name="fleet", daemon=True).start()

    def tick(self, step: Step, *, halted: bool = False, cause: str | None = None) -> None:
        """Apply the database's latest answer, and prepare the next report. Call it on the runner's thread.

        `halted` says that unattended running has stopped, so this step may last until the morning. `cause`
        says what holds the cell up. Watchers read it, so it must name no policy.
        """
        now, log = system.elapsed(), self.session.log
        self._waiting_since = (self._waiting_since or now) if step is Step.WAIT else 0.0
        if log.length != self._length or step is Step.RUNNING or 0 < self._waiting_since < now - _UNHEARD:
            self._active_at, self._length = now, log.length
        before = self._outbox
        # The others must hear of the stop that halted this cell, though nobody is here to score it.
        if step in _BUSY and before and not (halted and step is Step.SCORE):
            report, presence = before
        else:
            presence = self._take_in() or (before[1] if before else ConsoleState(state="", idle=False))
            report = (
                before[0] if before and before[0].summary.events == log.length else cell_report(self.session)
            )
        begun = (run := self.in_hand) is not None and has_begun(run)
        away = step in (Step.FAULT, Step.PAUSED, Step.CLOSED) or (halted and step is Step.CONFIRM)
        idle = (away and not begun) or now - self._active_at > self.session.protocol.max_block_gap * 60
        wanted = [] if step is Step.CLOSED or begun else [place[0] for place in self.wanted]
        state = "halted" if halted and step not in (Step.STOP, Step.CLOSED) else _STATES.get(step, "running")
        attempt = self.session.state.current
        if state in ("halted", "fault") and cause:
            state += f": {cause}"
        elif state == "running" and step in _BUSY and attempt and attempt.moved:
            state += f": {IN_A_TRIAL}"
        presence = replace(presence, state=state, idle=idle, wanted=wanted)
        if before is None or before[0] is not report or before[1] != presence:
            self._outbox = report, presence
            # News from the others alone is no reason to answer at once, or the cells would never rest.
            if (
                before is None
                or before[0] is not report
                or before[1].state != presence.state
                or step in _ENDED
            ):
                self._wake.set()

    def close(self) -> None:
        """Send the last report, and end the database thread.

        It reports twice, because the status that watchers read is built from the answer to the first report.
        """
        deadline = time.monotonic() + _LAST_WORDS
        for _ in range(2):
            self.tick(Step.CLOSED)
            while self._sent is not self._outbox and not self._failure and time.monotonic() < deadline:
                time.sleep(0.005)
        self._ended.set()
        self._wake.set()

    def _take_in(self) -> ConsoleState | None:
        """Update the shared study from the latest snapshot.

        Returns the status to publish, if it has changed.
        """
        snapshot, shared = self._heard, self.shared
        if snapshot is None or (shared and snapshot is shared.snapshot):
            return None
        if shared and (snapshot.instance, snapshot.revision) == (
            shared.snapshot.instance,
            shared.snapshot.revision,
        ):
            shared.snapshot = snapshot
            return None
        adopt(self.session, snapshot.charter)
        if shared is None:
            self.shared = shared = SharedStudy(snapshot)
            self._mask = Mask(shared)
        else:
            shared.update(snapshot)
        self.wanted = shared.wanted(self.cell, self._runnable, self.session.state.scenario)[:_MOST_WANTED]
        return ConsoleState(state="", idle=False, standing=(snapshot.revision, self._mask.standing()))

    def exchange(self) -> None:
        """Send the report that `tick` prepared, and keep the answer for the next `tick`. It blocks."""
        if outbox := self._outbox:
            try:
                self._heard = self._store.exchange(*outbox)
                self._heard_at, self._failure, self._sent = time.monotonic(), "", outbox
                self.is_copy = False
            except ConsoleError as error:
                self._failure = str(error)
                self.is_copy |= isinstance(error, CopiedCell)

    def _serve(self, wake_runner: Callable[[], object]) -> None:
        beat = min(_BEAT, membership(self.session).lease_seconds / 4)
        while not self._ended.is_set():
            self._wake.clear()
            self.exchange()
            wake_runner()
            (self._ended if self._failure else self._wake).wait(beat)
        self._store.database.close()


class LeaseScheduler(TrialScheduler):
    """The scheduler of a fleet's cell, which runs only the blocks that are leased to it.

    `check_policies` raises InputError for policies that this cell cannot run.
    """

    def __init__(self, member: Member, check_policies: Callable[[Sequence[Policy]], None]) -> None:
        super().__init__(member)
        self.member, self._check_policies = member, check_policies

    def waits_for(self) -> str | None:
        """A fault that waiting would not clear.

        Either a copy of this folder has taken over the cell, or the cell cannot run an amended policy.
        """
        if self.member.is_copy:
            return self.member.trouble
        versions = self._session.versions
        if len(versions) == 1 or self.member.decision != "continue":
            return None
        place, version = self.next(), versions[-1]
        if place and not place.fresh and place.warm_up is None:  # A block ends under the version it began in.
            version = versions[self._session.state.runs[place.block.block].version]
        try:
            self._check_policies(version.plan.protocol.policies)
        except InputError:
            return _NOT_GIVEN
        return None

    def waits_on_others(self) -> str | None:
        member = self.member
        if member.decision != "continue" or member.is_copy or self.next() is not None:
            return None
        if member.trouble:
            return f"Waiting for the study's database. Every trial is saved here. {member.trouble}"
        if member.shared and not member.wanted:
            return "No block that this cell can run is left. Waiting for the other cells, or an amendment."
        return "Waiting for a block. Other cells may hold all that are left."

    def _next_counted(self) -> NextTrial | None:
        member = self.member
        if member.is_copy:
            return None
        wanted = {number: (scenario, index) for number, scenario, index in member.wanted}
        if (run := member.in_hand) and (has_begun(run) or run.opened.block in wanted):
            return self._going_on(run)
        holders = member.shared.snapshot.holders if member.shared else {}
        for number, (scenario, index) in wanted.items():
            lease, earlier = holders.get(number), self._session.state.runs.get(number)
            if (
                lease
                and lease.cell == member.cell
                and not (earlier and (earlier.opened.lease or 0) >= lease.number)
            ):
                block = replace(self._opening(number, scenario, index).block, lease=lease.number)
                if earlier:
                    block = replace(
                        block, run=earlier.opened.run + 1, rerun="put_off" if earlier.abandoned else "gap"
                    )
                return NextTrial(block, True, 0)
        return None
