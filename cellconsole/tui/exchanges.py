"""The exchanges that take more than one key. Each asks its questions and gives a command."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from textual.app import App

from cellconsole.results.status_text import unblinding_warning
from cellconsole.runner.commands import (
    MISKEYED,
    Answer,
    Correct,
    LogMaintenance,
    LogSafety,
    OperatorCommand,
    Press,
    SignIn,
    TakeBack,
    TickMilestone,
    Unblind,
)
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import Asked, HistoryEntry, View
from cellconsole.session.events import INTERRUPTED, NOT_STARTED, SafetyLogged, Score
from cellconsole.session.status import Status
from cellconsole.spec.plan import Plan
from cellconsole.spec.terms import SAFETY_KINDS, Outcome
from cellconsole.tui import prompts
from cellconsole.tui.dialogs import Form, Picker
from cellconsole.tui.keys import Keymap
from cellconsole.tui.notes import PendingNote
from cellconsole.util.text import spoken

_REASONS = (MISKEYED, "Looked again at the cell or the clip")
# The console's own void reasons, with their keys.
_UNSEEN = {INTERRUPTED: ("n", "nobody saw it end"), NOT_STARTED: ("m", "the robot never moved")}


class Cancelled(Exception):
    """The operator went back, and nothing is sent."""


class Exchanges:
    def __init__(self, app: App[Any], plan: Plan, keys: Keymap) -> None:
        self._app, self._plan, self._keys = app, plan, keys
        self._measurements = [measurement for measurement in plan.protocol.measurements if measurement.ask]

    def needs_more(self, outcome: Outcome, view: View | None) -> bool:
        return self.has_choices(outcome, view) or bool(self._measurements)

    def has_choices(self, outcome: Outcome, view: View | None) -> bool:
        """Whether `score` asks anything."""
        rubric = self._plan.rubric_of(view.card.task if view and view.card else "").asks
        return outcome == "void" or (outcome != "success" and bool(rubric.milestones or rubric.failure_modes))

    async def score(
        self,
        outcome: Outcome,
        note: str | None,
        void_reasons: Sequence[str],
        task: str,
        present: Score | None = None,
        ticked: int = 0,
    ) -> Score:
        """Ask what goes with this outcome. Each question opens at the `present` answer, if there is one."""
        rubric = self._plan.rubric_of(task).asks
        if outcome == "void":
            numbers = self._keys.choice_keys(len(void_reasons), 1)
            rows = {
                reason: _UNSEEN.get(reason, (key, spoken(reason)))
                for key, reason in zip(numbers, void_reasons, strict=True)
            }
            now = rows[present.void_reason][0] if present and present.void_reason in rows else None
            title = "Why is it void? Never for the policy's own fault."
            key = await self._choose(Picker(title, dict(rows.values()), present=now))
            reason = next(reason for reason, row in rows.items() if row[0] == key)
            return Score(outcome=outcome, void_reason=reason, note=note)
        failed = present if present and present.outcome in ("failure", "timeout") else None
        reached = mode = None
        if outcome != "success" and rubric.milestones:
            labels = ["none", *rubric.milestones]
            reached = await self._pick(
                "The last milestone reached", labels, 0, failed.milestones if failed else ticked or None
            )
        if outcome != "success" and rubric.failure_modes:
            names = [None, *(kind.name for kind in rubric.failure_modes)]
            labels = ["none of these", *(f"{kind.name} ({kind.severity})" for kind in rubric.failure_modes)]
            place = names.index(failed.failure_mode) if failed and failed.failure_mode in names else None
            mode = names[await self._pick("How did it fail?", labels, 0, place)]
        return Score(outcome=outcome, milestones=reached, failure_mode=mode, note=note)

    async def measure(
        self, ticket: str, present: Mapping[str, float] | None = None
    ) -> dict[str, float] | None:
        """The measurements that the protocol asks of the operator. None if it asks for none."""
        if not (asked := self._measurements):
            return None
        known = {name: str(value).removesuffix(".0") for name, value in (present or {}).items()}
        fields = {measurement.label: known.get(measurement.name, "") for measurement in asked}
        hint = "Leave one empty if it could not be measured."
        typed = await self._fill(
            Form(f"Measure {ticket}", fields, hint, check=lambda at, text: asked[at].read(text))
        )
        values = {
            measurement.name: measurement.read(text) for measurement, text in zip(asked, typed, strict=True)
        }
        return {name: value for name, value in values.items() if value is not None}

    async def stand_clear(self) -> None:
        """Follows a form where the score sets off a reset, since a scanner ends its text with Enter."""
        await self._choose(
            Picker("Stand clear. The robot resets once this is saved.", {"1": "Save the score"})
        )

    async def correct(self, entry: HistoryEntry) -> OperatorCommand:
        outcomes = {_outcome_key(outcome): outcome for outcome in entry.outcomes}
        choices = {
            key: f"It was a {each}" if each != "void" else "It was void" for key, each in outcomes.items()
        }
        choices |= {"n": "Change its note", "i": "Add a safety intervention"}
        if self._measurements:
            choices["m"] = "Change its measurements"
        if entry.interventions:
            choices["t"] = "Take off a mis-keyed intervention"
        if self._plan.protocol.endpoint == "preference" and entry.block is not None:
            choices["p"] = "Change the preference in its pair"
        title = f"Correct {entry.ticket}, now: {prompts.outcome(entry)}"
        detail = ["The first entry stays in the log."]
        key = await self._choose(Picker(title, choices, detail, _outcome_key(entry.score.outcome)))
        if key == "n":
            return await self.annotate(entry)
        if key == "m":
            score = replace(entry.score, measured=await self.measure(entry.ticket, entry.score.measured))
            return Correct(entry.ticket, score, await self._reason())
        if key == "p" and entry.block is not None:
            labels = ["the first trial", "the second trial", "neither"]
            position = await self._pick("Which was better?", labels, present=entry.preferred)
            return Answer(entry.block, "preference", position if position < 2 else None, await self._reason())
        if key in "it":
            kind = SAFETY_KINDS[await self._pick("Which kind?", SAFETY_KINDS)]
            return LogSafety(kind, entry.ticket, 1 if key == "i" else -1, await self._reason())
        score = await self.score(outcomes[key], entry.score.note, entry.void_reasons, entry.task, entry.score)
        # The runner refuses a score that is unchanged, and says so. That needs no reason.
        return Correct(
            entry.ticket,
            score,
            MISKEYED
            if score == replace(entry.score, measured=None, past_limit=None)
            else await self._reason(),
        )

    async def annotate(self, entry: HistoryEntry) -> OperatorCommand:
        note = await self.note(entry.ticket, entry.score.note)
        return Correct(entry.ticket, replace(entry.score, note=note), "Note")

    async def note(self, ticket: str, before: str | None) -> str:
        return (await self._fill(Form(f"Note on {ticket}", {"Note": before or ""}, adds=True)))[0]

    async def keep_note(self, note: PendingNote) -> None:
        """Ask for the words of each marked moment, or else for the note itself."""
        if note.marks:
            form = Form(
                f"What happened in {note.ticket}?", dict.fromkeys(note.moments, ""), "The score comes next."
            )
            note.describe_marks(await self._fill(form))
        else:
            note.written = await self.note(note.ticket, note.written)

    async def intervention(self, view: View) -> OperatorCommand:
        between = f"It is logged between episodes. To add one to a trial, use {self._keys.label('history')}."
        detail = [] if view.digits_log else [between]
        return LogSafety(
            SAFETY_KINDS[await self._pick("Log which intervention?", SAFETY_KINDS, detail=detail)]
        )

    async def answer(self, asked: Asked) -> OperatorCommand:
        preference = asked.question == "preference"
        title = (
            "Which trial was better?" if preference else "Check of the blind: which trial was the baseline's?"
        )
        first, second = asked.tickets
        choices = [f"the first, {first}", f"the second, {second}", "neither" if preference else "no idea"]
        position = await self._pick(title, choices)
        return Answer(asked.block, asked.question, position if position < 2 else None)

    async def sign_in(self, operator: str | None) -> OperatorCommand:
        if operator is None:
            return SignIn((await self._fill(Form("Sign in", {"Your name": ""})))[0])
        fields = {"Next operator's name": "", "Note for the next operator": ""}
        name, note = await self._fill(Form(f"Hand over from {operator}", fields))
        return SignIn(name, note)

    async def maintenance(self) -> OperatorCommand:
        return LogMaintenance((await self._fill(Form("Log maintenance", {"What was done": ""})))[0])

    async def take_back(self, keyed: SafetyLogged | None, milestone: str | None) -> OperatorCommand | None:
        """The last intervention that was keyed, or the last milestone that was ticked in this run."""
        titles, choices = [], {}
        if keyed:
            where = f"in {keyed.ticket}" if keyed.ticket else "between episodes"
            titles.append(f"the {spoken(keyed.kind)} that was keyed {where}")
            choices["y"] = f"The {spoken(keyed.kind)} was the wrong key"
        if milestone:
            titles.append("the last milestone")
            choices["l" if keyed else "y"] = f"It has not reached: {spoken(milestone)}"
        chosen = await self._choose(Picker(f"Take back {', or '.join(titles)}?", choices | {"n": "Keep it"}))
        if chosen == "n":
            return None
        return TakeBack(keyed.n) if keyed and chosen == "y" else TickMilestone(back=True)

    async def unblind(self, status: Status) -> OperatorCommand | None:
        if warning := unblinding_warning(status["decision"], status["grades_owed"]):
            choices = {"n": "Stay blind until the clips are graded", "y": "Unblind all the same"}
            if await self._choose(Picker("Unblind before the grades?", choices, [warning])) == "n":
                return None
        fields = {"Your name": status["operator"] or "", "Reason": "The session has ended"}
        return Unblind(*await self._fill(Form("Unblind", fields, "This is logged, and cannot be undone.")))

    async def leave(self, view: View) -> OperatorCommand | None:
        gap = self._plan.protocol.max_block_gap
        if view.resetting_by_hand:
            warning = "This trial has not begun. It will be set up again on resuming."
            warning += f" After {gap:g} idle minutes its whole block is run again." if view.mid_block else ""
        elif view.moving:
            warning = "The robot is moving. Quitting stops it, and an episode is then void."
        elif view.step in (Step.SCORE, Step.SAVING):
            warning = "This episode has no score yet. It will be asked for on resuming."
        else:
            warning = f"This block is half done. After {gap:g} idle minutes it must be run again, whole."
        chosen = await self._choose(Picker("Quit now?", {"y": "Quit", "n": "Stay"}, [warning]))
        return Press(Action.CLOSE) if chosen == "y" else None

    async def _reason(self) -> str:
        chosen = await self._pick("Why?", [*_REASONS, "Another reason"])
        return (
            _REASONS[chosen]
            if chosen < len(_REASONS)
            else (await self._fill(Form("Why?", {"Reason": ""})))[0]
        )

    async def _pick(
        self,
        title: str,
        labels: Sequence[str],
        first: int = 1,
        present: int | None = None,
        detail: Sequence[str] = (),
    ) -> int:
        """The place in `labels` of the one that is chosen. Their keys count from `first`."""
        keys = self._keys.choice_keys(len(labels), first)
        choices = dict(zip(keys, map(spoken, labels), strict=True))
        now = None if present is None else keys[present]
        return keys.index(await self._choose(Picker(title, choices, detail, now)))

    async def _choose(self, picker: Picker) -> str:
        picker.hint = self._keys.pedal_hint()
        if (key := await self._app.push_screen_wait(picker)) is None:
            raise Cancelled
        return key

    async def _fill(self, form: Form) -> list[str]:
        if (values := await self._app.push_screen_wait(form)) is None:
            raise Cancelled
        return values


def _outcome_key(outcome: Outcome) -> str:
    return "f" if outcome == "timeout" else outcome[0]
