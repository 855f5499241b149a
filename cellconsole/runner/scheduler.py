"""Choosing the next trial: the rest of a block, a rerun, a new block or a warm-up."""

from dataclasses import dataclass, replace

from cellconsole.session.events import BlockOpened, BlockQuestion, RerunReason
from cellconsole.session.records import Attempt, Run
from cellconsole.study.live import LiveStudy
from cellconsole.util import system

ONLY_DEFERRED = (
    "Only deferred tasks are left. Take one up again or drop it with `cellconsole amend`, "
    "or end the study with `cellconsole close`."
)


@dataclass(frozen=True)
class NextTrial:
    """The trial that is due: its block, and its position in that block."""

    block: BlockOpened  # Not yet in the log if `fresh`.
    fresh: bool
    position: int
    warm_up: int | None = None  # If a warm-up must run first, its position in the round of warm-ups.

    def holds(self, attempt: Attempt) -> bool:
        """Whether this attempt, which is already open, is an attempt at this trial."""
        run = attempt.run
        return (
            self.warm_up is None
            and run is not None
            and run.opened is self.block
            and run.owed_position == attempt.position
        )


class TrialScheduler:
    """Works out the next trial of a session that one cell runs alone."""

    def __init__(self, live: LiveStudy) -> None:
        self.live = live
        self._session = live.session
        self._last_end: tuple[str, float] | None = None

    def episode_ended(self, ticket: str) -> None:
        """Note when an episode ended, to measure how long its block then lies idle.

        This clock cannot be set, and keeps counting while the PC is suspended.
        """
        self._last_end = ticket, system.elapsed()

    def next(self) -> NextTrial | None:
        """The trial that is due. None once the study is decided, or while only deferred tasks are left."""
        if self.live.decision != "continue" or (owed := self._next_counted()) is None:
            return None
        state = self._session.state
        warm_ups = self._session.protocol.warm_up * (len(self._session.protocol.policies) - len(state.absent))
        # A crashed warm-up is repeated, except in a race: one broken checkpoint must not hold up the others.
        ran = [attempt for attempt in state.warm_ups if attempt.score and not attempt.void]
        done = sum(owed.block.stands or not attempt.crashed for attempt in ran)
        between_blocks = owed.fresh or not state.runs[owed.block.block].trials
        return replace(owed, warm_up=done) if between_blocks and done < warm_ups else owed

    def waits_for(self) -> str | None:
        """Why no trial can run although the study is undecided, if someone must act to change that."""
        return ONLY_DEFERRED if self.live.decision == "continue" and self.next() is None else None

    def waits_on_others(self) -> str | None:
        """Why no trial can run, if the cell only has to wait. That happens only in a fleet."""
        return None

    def _next_counted(self) -> NextTrial | None:
        study, schedule = self.live.study, self._session.schedule
        if place := study.next_place:
            return self._in_its_place(*place)
        needed = study.needed
        now = {each for each in needed if not schedule.scenarios[each].task.deferred}
        unfinished = self._session.state.unfinished.values()
        begun = [run for run in unfinished if run.opened.scenario in needed and not run.opened.stands]
        opened = {each: study.spent[each] + sum(r.opened.scenario == each for r in begun) for each in now}
        # A block that is half done is finished, even if its task has been deferred since.
        begun = [
            run for run in begun if run.opened.scenario in now or (run.trials and not self._spoiled(run))
        ]
        if due := [run for run in begun if not run.put_off]:
            return self._going_on(max(due, key=lambda each: each.opened.n))
        if fresh := [
            (schedule.number(each, done), each) for each, done in opened.items() if done < schedule.depth
        ]:
            number, scenario = min(fresh)
            return self._opening(number, scenario, opened[scenario])
        return self._going_on(min(begun, key=lambda each: each.opened.n)) if begun else None

    def _in_its_place(self, number: int, scenario: int, index: int) -> NextTrial | None:
        """The next trial of the one block that a race needs. An amendment may have changed its scenario."""
        run, schedule = self._session.state.unfinished.get(number), self._session.schedule
        if run and run.trials and run.opened.scenario in schedule.kept and not self._spoiled(run):
            return self._going_on(run)
        if schedule.scenarios[scenario].task.deferred:
            return None
        if run and run.opened.scenario == scenario:
            return self._going_on(run)
        fresh = self._opening(number, scenario, index)
        if run is None:
            return fresh
        return replace(fresh, block=replace(fresh.block, run=run.opened.run + 1, rerun="put_off"))

    @property
    def _block_size(self) -> int:
        """The trials in a new block.

        It counts the policies that the log has as present, as the order does.
        """
        protocol = self._session.protocol
        return protocol.block_size(len(protocol.policies) - len(self._session.state.absent))

    def _going_on(self, run: Run) -> NextTrial:
        """The next trial of an open block, or the first trial of its rerun if this run is spoiled."""
        if reason := self._spoiled(run):
            again = replace(run.opened, run=run.opened.run + 1, rerun=reason, size=self._block_size)
            return NextTrial(again, True, 0)
        return NextTrial(run.opened, False, run.owed_position or 0)

    def _opening(self, number: int, scenario: int, index: int) -> NextTrial:
        scene, start_state = self._session.schedule.start_state(scenario, index)
        owner = self.live.study.next_owner
        block = BlockOpened(
            block=number,
            run=0,
            scenario=scenario,
            size=self._block_size,
            scene=scene,
            start_state=start_state,
            questions=self._questions(number),
            owner=owner.kind if owner else None,
            stands=self.live.study.next_place is not None,
        )
        return NextTrial(block, True, 0)

    def _questions(self, block: int) -> tuple[BlockQuestion, ...]:
        protocol = self._session.protocol
        asked: dict[BlockQuestion, bool] = {
            "preference": protocol.endpoint == "preference",
            "guess": self._session.allocation.chance("guess", block) < protocol.blind_check_fraction,
        }
        return tuple(question for question, is_asked in asked.items() if is_asked)

    def _spoiled(self, run: Run) -> RerunReason | None:
        """Why this run of a block cannot be finished and must begin again, or None."""
        protocol = self._session.protocol
        if run.abandoned:
            return "put_off"
        if run.absent != self._session.state.absent:
            return "policies_changed"
        if run.shown and protocol.display == "masked":
            return "void_after_results"  # The results may have told the operator whose trial is owed.
        return "gap" if run.trials and self._idle(run) > protocol.max_block_gap * 60 else None

    def _idle(self, run: Run) -> float:
        """Seconds since the block's last episode ended."""
        last = next((each for each in reversed(run.attempts) if each.moved and each.ended_at), run.trials[-1])
        if self._last_end and self._last_end[0] == last.ticket:
            return system.elapsed() - self._last_end[1]
        return (self._session.clock() - last.ended_at).total_seconds() if last.ended_at else 0.0
