"""Which trial is owed next."""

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
    block: BlockOpened  # Not yet in the log if `fresh`.
    fresh: bool
    position: int
    warm_up: int | None = None  # The place of a warm-up that is owed before it.

    def holds(self, attempt: Attempt) -> bool:
        run = attempt.run
        return (
            self.warm_up is None
            and run is not None
            and run.opened is self.block
            and run.owed_position == attempt.position
        )


class TrialScheduler:
    def __init__(self, live: LiveStudy) -> None:
        self.live = live
        self._session = live.session
        self._last_end: tuple[str, float] | None = None

    def episode_ended(self, ticket: str) -> None:
        """Within one sitting the gap is timed on a clock that nobody can set, and that counts a suspend."""
        self._last_end = ticket, system.elapsed()

    def next(self) -> NextTrial | None:
        """None once the decision has fallen, and while only deferred tasks are left."""
        if self.live.decision != "continue" or (owed := self._next_counted()) is None:
            return None
        state = self._session.state
        warm_ups = self._session.protocol.warm_up * (len(self._session.protocol.policies) - len(state.absent))
        done = sum(each.score is not None and not (each.void or each.crashed) for each in state.warm_ups)
        between_blocks = owed.fresh or not state.runs[owed.block.block].trials
        return replace(owed, warm_up=done) if between_blocks and done < warm_ups else owed

    def waits_for(self) -> str | None:
        """Why no trial is owed although the decision has not fallen."""
        return ONLY_DEFERRED if self.live.decision == "continue" and self.next() is None else None

    def waits_on_others(self) -> str | None:
        """Why no trial is owed, where the operator has nothing to put right."""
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
        """The one block that the study can use now. An amendment may have moved it to another scenario."""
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
        """By the roster in the log, from which a block's order is drawn."""
        protocol = self._session.protocol
        return protocol.block_size(len(protocol.policies) - len(self._session.state.absent))

    def _going_on(self, run: Run) -> NextTrial:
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
