"""Which trial is owed next."""

from dataclasses import dataclass, replace

from cellconsole import system
from cellconsole.session.events import BlockOpened, Question, RerunReason
from cellconsole.session.records import Attempt, Run
from cellconsole.study.live import LiveStudy


@dataclass(frozen=True)
class NextTrial:
    block: BlockOpened  # Not yet in the log if `fresh`.
    fresh: bool
    position: int

    def holds(self, attempt: Attempt) -> bool:
        run = attempt.run
        return run is not None and run.opened is self.block and run.owed_position == attempt.position


class TrialScheduler:
    def __init__(self, replay: LiveStudy) -> None:
        self._replay = replay
        self._session = replay.session
        self._last_end: tuple[str, float] | None = None

    def episode_ended(self, ticket: str) -> None:
        """Within one sitting the gap is timed on a clock that nobody can set, and that counts a suspend."""
        self._last_end = ticket, system.elapsed()

    def next(self) -> NextTrial | None:
        if self._replay.decision != "continue":
            return None
        study, schedule = self._replay.study, self._session.schedule
        needed = study.needed
        begun = [run for run in self._session.state.unfinished.values() if run.opened.scenario in needed]
        opened = {
            each: study.blocks_in[each] + sum(r.opened.scenario == each for r in begun) for each in needed
        }
        fresh = [
            (schedule.number(each, done), each) for each, done in opened.items() if done < schedule.depth
        ]
        due = [run for run in begun if not run.put_off]
        if due or not fresh:
            # Of those put off, the one that has waited longest.
            run = (
                max(due, key=lambda each: each.opened.n)
                if due
                else min(begun, key=lambda each: each.opened.n)
            )
            if reason := self._spoiled(run):
                again = replace(run.opened, run=run.opened.run + 1, rerun=reason, size=study.block_size)
                return NextTrial(again, True, 0)
            return NextTrial(run.opened, False, run.owed_position or 0)
        number, scenario = min(fresh)
        scene, start_state = schedule.start_state(scenario, opened[scenario])
        block = BlockOpened(
            block=number,
            run=0,
            scenario=scenario,
            size=study.block_size,
            scene=scene,
            start_state=start_state,
            questions=self._questions(number),
        )
        return NextTrial(block, True, 0)

    def _questions(self, block: int) -> tuple[Question, ...]:
        protocol = self._session.protocol
        asked: dict[Question, bool] = {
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
