"""Building the operator's view, and publishing its status for watchers."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cellconsole.results.deviations import was_blind
from cellconsole.results.masking import Mask
from cellconsole.runner.monitor import CellMonitor
from cellconsole.runner.scene import Scene, scene_of
from cellconsole.runner.scoring import allowed_outcomes, void_reasons
from cellconsole.runner.steps import Step
from cellconsole.runner.trial_log import TrialLog
from cellconsole.runner.view import Asked, Card, HistoryEntry
from cellconsole.session.events import BlockOpened
from cellconsole.session.measured import blocks_lacking_values
from cellconsole.session.records import Attempt
from cellconsole.session.schedule import describe
from cellconsole.session.status import UNCHECKED, Device, Status, write_status
from cellconsole.session.versions import photo_file
from cellconsole.study.outcomes import policy_of
from cellconsole.util.text import count, spoken
from cellconsole.video.interfaces import CameraHealth

RECENT = 30
_HISTORY = 500


class Presenter:
    """Builds the parts of the operator's view, and writes `status.json`."""

    def __init__(self, trial_log: TrialLog, monitor: CellMonitor) -> None:
        self._trial_log, self._monitor = trial_log, monitor
        self._session, self._state = trial_log.session, trial_log.state
        self._mask = Mask(trial_log.live)
        self._recent: dict[str, HistoryEntry] = {}
        self._corrections = 0
        self._lacking = Counter[str]()
        self._lacking_at = 0, 0  # The state's revision when that was counted, and how many blocks it covers.

    def publish(self, step: Step, card: Card | None, waiting_for: str | None = None) -> Status:
        alert = next(iter(self._monitor.blockers(cameras=False)), self._monitor.alert or waiting_for)
        status = Status(
            **self._mask.standing(),
            console="closed" if step is Step.CLOSED else "running",
            heartbeat=time.time(),
            blind=was_blind(self._session.protocol, self._state),
            phase=step.value,
            ticket=card.ticket if card else None,
            alert=alert if card or step is Step.FAULT else None,
            devices=self.devices(),
        )
        if self._state.night:
            status["unattended"] = self._state.night.account()
        with suppress(OSError):  # It is derived, and the next heartbeat tries again.
            write_status(self._session.folder, status)
        return status

    def devices(self) -> list[Device]:
        monitor = self._monitor
        # The cell is connected only when a trial is owed, so until then its silence is no fault.
        heard = monitor.reading.problems if monitor.checked else ()
        problems = {problem.device: problem.message for problem in (*monitor.failures, *heard)}
        stops = ", ".join(sorted(map(spoken, monitor.reading.stops)))
        state = stops or ("fault" if problems else "ready" if monitor.checked else UNCHECKED)
        return [
            Device(name="cell", ok=not (stops or problems), detail=state),
            *(Device(name=name, ok=False, detail=message) for name, message in problems.items()),
            *(
                Device(name=name, ok=False, detail=f"missing in {count(blocks, 'block')}")
                for name, blocks in self.lacking_values().items()
            ),
            *map(self._camera, monitor.cameras),
        ]

    def lacking_values(self) -> Counter[str]:
        """How many blocks lack each measurement that has a limit.

        Counting reads the attempts' files, so only new blocks are added, unless an earlier one has changed.
        """
        revision, counted = self._lacking_at
        if revision != self._state.revision:
            self._lacking, counted = Counter(), 0
        if counted < len(self._state.completed):
            self._lacking = self._lacking + blocks_lacking_values(self._session, counted)
        self._lacking_at = self._state.revision, len(self._state.completed)
        return self._lacking

    def card(self) -> Card | None:
        attempt, place = self._state.current, self._trial_log.scheduler.next()
        if attempt and attempt.run:
            return self._card(attempt.ticket, attempt.run.opened, attempt.position, attempt)
        if place is None:
            return self._card(attempt.ticket, None, 0, attempt) if attempt else None
        ticket = attempt.ticket if attempt else self._trial_log.next_ticket()
        card = self._card(ticket, place.block, place.position, attempt)
        warm_up = (attempt.warm_up if attempt else place.warm_up) is not None
        return replace(card, block=None, warm_up=True, rerun=False) if warm_up else card

    def asked(self) -> Asked | None:
        run = self._trial_log.asked()
        if run is None or run.owed_question is None:
            return None
        return Asked(run.opened.block, run.owed_question, tuple(trial.ticket for trial in run.trials))

    def recent(self) -> tuple[HistoryEntry, ...]:
        """The latest scored attempts, newest first. Entries are cached until a correction is logged."""
        kept = self._recent if self._corrections == len(self._state.corrections) else {}
        if self._session.protocol.endpoint == "preference":  # Its answer comes after the scores.
            kept = {ticket: entry for ticket, entry in kept.items() if entry.preferred is not None}
        scored = (
            attempt for attempt in reversed(self._state.attempts.values()) if attempt.score and attempt.moved
        )
        self._recent = {
            attempt.ticket: kept.get(attempt.ticket) or self._entry(attempt)
            for attempt in islice(scored, RECENT)
        }
        self._corrections = len(self._state.corrections)
        return tuple(self._recent.values())

    def history(self, search: str) -> list[HistoryEntry]:
        """The scored attempts whose tickets contain `search`, newest first.

        It runs on the screen's thread while the runner adds attempts, so it iterates over a copy of the
        tickets.
        """
        wanted, attempts = search.strip().upper(), self._state.attempts
        newest = (attempts[ticket] for ticket in reversed(list(attempts)) if wanted in ticket)
        found = (attempt for attempt in newest if attempt.score and attempt.moved)
        return list(map(self._entry, islice(found, _HISTORY)))

    def _camera(self, camera: CameraHealth) -> Device:
        if not (self._monitor.checked or self._monitor.failures):
            return Device(name=camera.name, ok=True, detail=UNCHECKED)
        if camera.problem:
            return Device(name=camera.name, ok=False, detail=camera.problem.message)
        return Device(name=camera.name, ok=True, detail=f"{camera.fps:.0f} fps" if camera.fps else "starting")

    def _card(self, ticket: str, block: BlockOpened | None, position: int, attempt: Attempt | None) -> Card:
        session, practice = self._session, attempt is not None and attempt.run is None
        named = attempt is not None and session.protocol.display == "open"
        run = self._state.runs.get(block.block) if block else None
        version = session.versions[run.version if run and run.opened is block else -1]
        scenario = version.schedule.scenarios[block.scenario if block else self._state.scenario or 0]
        photo = scenario.task.photo_of(block.scene, block.start_state) if block else None
        attempts = (
            earlier for block_run in (run.with_earlier if run else []) for earlier in block_run.attempts
        )
        filmed = (earlier.footage for earlier in attempts if earlier.footage and not earlier.void)
        still = next((footage.clips[0].still for footage in filmed if footage.clips), None)
        layouts = scenario.task.start_states
        one_layout = not layouts or (isinstance(layouts, tuple) and len(layouts) == 1)
        reached = attempt.milestones_reached if attempt else 0
        return Card(
            ticket=ticket,
            task=scenario.task.name,
            instruction=scenario.task.instruction,
            condition=describe(scenario.condition),
            scene=scene_of(block, self._last_set(attempt), session.schedule) if block else Scene(),
            time_limit=scenario.task.time_limit,
            block=None if practice or block is None else block.block,
            position=position,
            size=block.size if block else 1,
            rerun=bool(block and block.rerun),
            policy=session.protocol.policies[policy_of(attempt, session.allocation)].name
            if named and attempt
            else None,
            match=session.folder.clips / still if still else None,
            photo=session.attachment(photo_file(photo)) if photo else None,
            photo_is_exact=photo != scenario.task.photo or one_layout,
            milestones_reached=reached,
            next_milestone=next(
                iter(session.plan.rubric_of(scenario.task.name).asks.milestones[reached:]), None
            ),
            props=scenario.task.props,
            clips=self._clips(attempt) if attempt else (),
        )

    def _last_set(self, current: Attempt | None) -> BlockOpened | None:
        """The block whose scene the last episode used. None after a practice, whose scene is not logged."""
        newest = reversed(self._state.attempts.values())
        last = next((attempt for attempt in newest if attempt.moved and attempt is not current), None)
        return last.run.opened if last and last.run else None

    def _clips(self, attempt: Attempt) -> tuple[Path, ...]:
        clips = attempt.footage.clips if attempt.footage else ()
        return tuple(self._session.folder.clips / clip.file for clip in clips)

    def _entry(self, attempt: Attempt) -> HistoryEntry:
        assert attempt.score
        block, episode = attempt.run.opened if attempt.run else None, attempt.episode
        reached, milestones = (
            attempt.score.milestones,
            self._session.plan.rubric_in(attempt.scenario).asks.milestones,
        )
        scenario = self._session.schedule.scenarios[attempt.scenario]
        return HistoryEntry(
            ticket=attempt.ticket,
            block=block.block if block else None,
            position=attempt.position,
            task=scenario.task.name,
            scenario=scenario.label if block else "practice" if attempt.warm_up is None else "warm-up",
            score=attempt.score,
            reached=None if reached is None else ("nothing", *milestones)[reached],
            ending=episode.ending if episode else None,
            seconds=episode.seconds if episode else None,
            interventions=dict(attempt.interventions),
            void_reasons=void_reasons(attempt, self._session.plan),
            corrected=attempt.corrected,
            outcomes=allowed_outcomes(attempt, self._session.plan),
            clips=self._clips(attempt),
            preferred=_preferred(attempt),
        )


def _preferred(attempt: Attempt) -> int | None:
    if attempt.run is None or "preference" not in attempt.run.answers:
        return None
    position = attempt.run.answers["preference"]
    return 2 if position is None else position
