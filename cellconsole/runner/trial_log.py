"""The runner's bookkeeping: everything that it writes about trials. It touches no device."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cellconsole.cell.interfaces import Order
from cellconsole.pages.text import results_lines
from cellconsole.results.build import session_results
from cellconsole.results.unblinded import is_unblinded, unblind
from cellconsole.runner import commands
from cellconsole.runner.commands import MISKEYED, Refused
from cellconsole.runner.scheduler import NextTrial, TrialScheduler
from cellconsole.runner.scoring import allowed_outcomes, checked
from cellconsole.session import events as ev
from cellconsole.session.records import Attempt, Run
from cellconsole.session.store import Session
from cellconsole.spec.protocol import Policy
from cellconsole.study.live import LiveStudy
from cellconsole.study.outcomes import policy_of
from cellconsole.util.errors import InputError
from cellconsole.util.text import spoken
from cellconsole.video.interfaces import Clip

# Gives the protocol's policies as this cell reaches them.
Reach = Callable[[Sequence[Policy]], Sequence[Policy]]


class TrialLog:
    """Writes the log's events about attempts, scores and corrections, after checking that each is allowed."""

    def __init__(
        self,
        session: Session,
        reach: Reach = lambda policies: policies,
        scheduler: TrialScheduler | None = None,
    ) -> None:
        self.session = session
        self.state = session.state
        self.scheduler = scheduler or TrialScheduler(LiveStudy(session))
        self.live = self.scheduler.live
        self.unblinded_lines: tuple[str, ...] | None = None
        self._reach = reach

    def next_ticket(self) -> str:
        return self.session.allocation.ticket(len(self.state.attempts) + 1, self.state.attempts)

    def owed_attempt(self, *, practice: bool) -> tuple[Attempt, NextTrial]:
        """The attempt to run next: the one that is already open, or else a new one.

        It holds the log's lock, because an import of grades could change which policies take part.
        """
        with self.session.log.locked():
            self.tidy()
            self.withdraw_if_stale()
            place, attempt = self.scheduler.next(), self.state.current
            if place is None:
                raise Refused("No trial is owed.")
            if attempt and (attempt.run or attempt.warm_up is not None) and practice:
                self.void(attempt)
            return self.state.current or self.open_attempt(place, practice=practice), place

    def open_attempt(self, place: NextTrial, *, practice: bool) -> Attempt:
        allocation, ticket, absent = self.session.allocation, self.next_ticket(), self.state.absent
        if place.warm_up is not None and not practice:
            round_, position = self.state.warm_up_round, place.warm_up
            seal = allocation.seal(ticket, allocation.warm_up(round_, position, absent))
            self.session.record(ev.AttemptOpened(ticket=ticket, position=position, warm_up=round_, seal=seal))
        elif practice:
            policy = allocation.practice(len(self.state.attempts) + 1, absent)
            self.session.record(ev.AttemptOpened(ticket=ticket, seal=allocation.seal(ticket, policy)))
        else:
            block = place.block
            seal = allocation.seal(ticket, allocation.order(block.block, block.run, absent)[place.position])
            opened = ev.AttemptOpened(ticket=ticket, block=block.block, position=place.position, seal=seal)
            self.session.record(*([block] if place.fresh else []), opened)
        return self.state.attempts[ticket]

    def order(self, attempt: Attempt, block: ev.BlockOpened, load_time: float = 0) -> Order:
        """What the drivers are told about this attempt, including its policy.

        `load_time` is the cell file's, or 0. If a load has overrun it, the longer time from then is used
        until the cell file gives another value.
        """
        version = self.session.versions[attempt.run.version if attempt.run else -1]
        scenario, policies = (
            version.schedule.scenarios[block.scenario],
            self._reach(version.plan.protocol.policies),
        )
        return Order(
            ticket=attempt.ticket,
            attempt=attempt.number,
            scene=block.scene,
            task=scenario.task.name,
            instruction=scenario.task.instruction,
            condition=scenario.condition,
            start_state=block.start_state,
            time_limit=scenario.task.time_limit,
            policy=policies[policy_of(attempt, self.session.allocation)],
            policies=tuple(policies[index] for index in self.session.allocation.present(self.state.absent)),
            others_may_fail=block.stands,
            load_time=self.state.load_times.get(load_time, load_time) if load_time else 0,
            attachments=self.session.folder.incoming.absolute() / attempt.ticket,
            _milestone_notes=self.session.folder.milestone_notes(attempt.ticket).absolute(),
            _measurements=self.session.protocol.measurements,
            _values_file=self.session.folder.measured_values(attempt.ticket, "episode").absolute(),
        )

    def store_clips(self, ticket: str, clips: list[Clip], cameras: list[str]) -> None:
        stored = tuple(
            ev.StoredClip(
                camera=clip.camera,
                file=clip.path.name,
                sha256=clip.sha256,
                seconds=round(clip.seconds, 3),
                pre_roll=round(clip.pre_roll, 3),
                complete=clip.complete,
                still=clip.still.name if clip.still else None,
                still_sha256=clip.still_sha256,
            )
            for clip in clips
        )
        missing = tuple(name for name in cameras if name not in {clip.camera for clip in clips})
        self.session.record(ev.ClipsStored(ticket=ticket, clips=stored, missing=missing))

    def score(self, attempt: Attempt, score: ev.Score, *, by_signal: bool) -> None:
        if score.milestones is None and attempt.ticks:
            score = replace(score, milestones=attempt.milestones_reached)
        score = checked(score, attempt, self.session.plan)
        self.session.record(
            ev.Scored(ticket=attempt.ticket, score=score, by="signal" if by_signal else "operator")
        )

    def tidy(self) -> None:
        """Log what needs no person: a forced void, a policy's leaving, and the decision."""
        attempt = None if self.state.motion else self.state.current
        if attempt and attempt.footage and allowed_outcomes(attempt, self.session.plan) == ("void",):
            self.void(attempt)
        self.live.log_changes()

    def void(self, attempt: Attempt) -> None:
        score = ev.Score(outcome="void", void_reason=ev.INTERRUPTED if attempt.moved else ev.NOT_STARTED)
        self.session.record(ev.Scored(ticket=attempt.ticket, score=score, by="console"))

    def may_put_off(self, attempt: Attempt) -> bool:
        """Whether its block can be put off. In a race that takes its policy out, even in a warm-up."""
        if attempt.run:
            return not attempt.run.abandoned
        still_in = attempt.warm_up is not None and attempt.absent == self.state.absent
        return still_in and self.live.study.next_place is not None

    def put_off(self, attempt: Attempt) -> None:
        """Give up the block of an attempt whose policy would not start, or the one that it warmed up for."""
        if self.state.current:
            self.void(self.state.current)
        place = NextTrial(attempt.run.opened, False, 0) if attempt.run else self.scheduler.next()
        if place is None:
            raise Refused("No trial is owed.")
        put_off = ev.BlockPutOff(block=place.block.block, ticket=attempt.ticket)
        self.session.record(*([place.block] if place.fresh else []), put_off)

    def withdraw_if_stale(self) -> bool:
        """Void an attempt that has not started, if a correction or a long wait has made another one due."""
        attempt = self.state.current
        if attempt is None or attempt.started_at or self.state.motion:
            return False
        place = self.scheduler.next()
        practice = attempt.run is None and attempt.absent == self.state.absent
        if place and (
            place.holds(attempt) or (practice and attempt.warm_up in (None, self.state.warm_up_round))
        ):
            return False
        self.void(attempt)
        return True

    def asked(self) -> Run | None:
        """The block that is waiting for the operator's preference or guess, if any."""
        return next((run for run in self.state.unfinished.values() if run.owed_question), None)

    def file(self, command: commands.RecordCommand) -> str:
        """Carry out a command that moves nothing, and say what was done."""
        match command:
            case commands.Correct():
                return self._correct(command)
            case commands.LogSafety():
                return self._correct_safety(command)
            case commands.TakeBack(event):
                return self._take_back(event)
            case commands.Answer():
                return self._answer(command)
            case commands.SignIn(operator, note):
                self.session.record(
                    ev.SignedIn(operator=_given(operator, "name"), note=(note or "").strip() or None)
                )
                return f"Signed in: {operator.strip()}."
            case commands.LogMaintenance(note):
                self.session.record(ev.Maintenance(note=_given(note, "note")))
                return "Maintenance logged."
            case commands.Unblind(by, reason):
                return self._unblind(by, reason)
            case commands.ShowResults():
                return self._show_results()

    def _scored(self, ticket: str | None) -> Attempt:
        attempt = self.state.attempts.get(ticket or "")
        if attempt is None or attempt.score is None:
            raise Refused("There is no scored attempt with that ticket.")
        return attempt

    def _correct(self, command: commands.Correct) -> str:
        attempt = self._scored(command.ticket)
        score, run = checked(command.score, attempt, self.session.plan), attempt.run
        if score == attempt.score:
            raise Refused(f"{attempt.ticket} already has that score.")
        if run and attempt.void and score.outcome != "void" and run.latest[attempt.position] is not attempt:
            raise Refused(f"{attempt.ticket} has been repeated since, so it stays void.")
        self.session.record(
            ev.Corrected(ticket=attempt.ticket, score=score, reason=_given(command.reason, "reason"))
        )
        return f"{attempt.ticket} is now: {score.outcome}."

    def _correct_safety(self, command: commands.LogSafety) -> str:
        attempt = self.state.attempts.get(command.ticket or "")
        if attempt is None or not attempt.moved:
            raise Refused("No episode ran under that ticket.")
        if attempt.logged_by("operator")[command.kind] + command.count < 0:
            raise Refused(f"No {spoken(command.kind)} was keyed in for {attempt.ticket}.")
        event = ev.SafetyLogged(
            ticket=attempt.ticket,
            kind=command.kind,
            source="operator",
            count=command.count,
            reason=_given(command.reason or "", "reason"),
        )
        allowed = allowed_outcomes(replace(attempt, safety=(*attempt.safety, event)), self.session.plan)
        if attempt.score and attempt.score.outcome not in allowed and command.count > 0:
            raise Refused(f"That makes {attempt.ticket} a failure. Correct its score first.")
        self.session.record(event)
        change = "added to" if command.count > 0 else "taken off"
        return f"{spoken(command.kind).capitalize()} {change} {attempt.ticket}."

    def _take_back(self, line: int) -> str:
        keyed = next((event for event in reversed(self.state.keyed) if event.n == line), None)
        if keyed is None:
            raise Refused("That intervention has been taken back already.")
        self.session.record(replace(keyed, count=-1, seconds=None, reason=MISKEYED))
        return f"Taken back: {spoken(keyed.kind)}."

    def _answer(self, command: commands.Answer) -> str:
        run = self.state.runs.get(command.block)
        owed = run is not None and run.owed_question == command.question
        # A guess cannot be changed, because the operator has seen the block's results since making it.
        changed = run is not None and command.question == "preference" and "preference" in run.answers
        if not (owed or (changed and command.reason)) or command.position not in (0, 1, None):
            raise Refused("That question is not open.")
        self.session.record(
            ev.Answered(
                block=command.block,
                question=command.question,
                position=command.position,
                reason=command.reason,
            )
        )
        return "Answer logged."

    def _unblind(self, by: str, reason: str) -> str:
        if self.live.decision == "continue":
            raise Refused("The console unblinds only after the decision.")
        try:
            unblind(self.session, by, reason)
        except InputError as error:
            raise Refused(str(error)) from error
        return self._show_results()

    def _show_results(self) -> str:
        if self.state.fleet:
            raise Refused("Several cells ran this study. `cellconsole fleet results` shows it.")
        if not is_unblinded(self.session):
            raise Refused("The session is still blind.")
        self.unblinded_lines = tuple(results_lines(session_results(self.live), 74))
        return "Unblinded."


def _given(text: str, what: str) -> str:
    if not text.strip():
        raise Refused(f"Give a {what}.")
    return text.strip()
