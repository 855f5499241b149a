"""What each of the operator's actions does: send a command, ask its questions first, or show something."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from textual.app import App
from textual.containers import VerticalGroup
from textual.widgets import Static

from cellconsole.runner.commands import (
    Answer,
    LogSafety,
    OperatorCommand,
    Press,
    ScoreTrial,
    ShowResults,
    TickMilestone,
)
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import Console, View
from cellconsole.session.events import Score
from cellconsole.spec.plan import Plan
from cellconsole.spec.terms import SAFETY_KINDS, Outcome, SafetyKind
from cellconsole.tui.camera_page import CameraPage
from cellconsole.tui.card import WholeCard
from cellconsole.tui.cell_screen import CellScreen
from cellconsole.tui.dialogs import Pager, Picker, report
from cellconsole.tui.exchanges import Cancelled, Exchanges
from cellconsole.tui.keyfilter import KeyFilter
from cellconsole.tui.keys import MOVES, Keymap
from cellconsole.tui.notes import MOST_MARKS, PendingNote
from cellconsole.tui.panel import Evidence
from cellconsole.tui.pictures import Photo
from cellconsole.tui.prompts import is_named
from cellconsole.util.text import inert

Dialogue = Callable[[], Awaitable[OperatorCommand | None]]

_OUTCOMES: dict[str, Outcome] = {"success": "success", "failure": "failure", "void": "void"}
_ENDED = "The session has ended. Add it to its trial, in the history."


class Actions:
    """Carries out the actions of `keys.py`, once the app has decided that a key press counts."""

    def __init__(
        self,
        app: App[Any],
        cell: CellScreen,
        runner: Console,
        plan: Plan,
        keys: Keymap,
        key_filter: KeyFilter,
        page: CameraPage | None,
    ) -> None:
        self._app, self._cell, self._runner, self._plan = app, cell, runner, plan
        self._keys, self._filter, self._page = keys, key_filter, page
        self._note = PendingNote("")
        self.ask = Exchanges(app, plan, keys)
        self.shown: View | None = None  # The view that is on the screen.
        self.notice: str | None = None  # The screen's own, until the next key.

    def drop(self, action: str, objection: str) -> None:
        """Say why its key did not count. If it would have asked a question, its answer is dropped too."""
        if action not in _OUTCOMES or self.ask.needs_more(_OUTCOMES[action], self.shown):
            self._filter.refuse(action)
        self.say(objection)

    def perform(self, action: str, at: float | None = None) -> None:
        """Keys are judged against what was on the screen, and again by the runner."""
        at, view = time.monotonic() if at is None else at, self.shown
        if view is None:
            return
        self.say(None)
        if action == "next":
            action = {Step.RESET: "reset", Step.START: "start", Step.SCORE: "void"}.get(view.step, "confirm")
        if action in _OUTCOMES:
            self._score(view, _OUTCOMES[action], at)
        elif action == "confirm" and view.step is Step.ASK and view.asked:
            self.converse(partial(self.ask.answer, view.asked))
        elif action == "confirm" and view.step is Step.FAULT:
            self.read("Faults", report([f"  {fault}" for fault in view.blockers]))
        elif action == "milestone":
            self._runner.send(TickMilestone(at=at))
        elif action in tuple(Action):
            self._cell.give_way()
            self._runner.send(Press(Action(action), at))
        elif kind := next((kind for kind in SAFETY_KINDS if kind == action), None):
            self._log_intervention(kind, view)
        elif not self._look(action, view):
            self._edit_record(action, view, at)

    def may_move_robot(self, action: str | None) -> bool:
        """Whether motion can follow this action with no further key. None is a choice in a dialog."""
        view = self._runner.view
        if action in MOVES or view is None:
            return action in MOVES
        if action == "pause":
            return bool(view.autoplay)
        scores = action in _OUTCOMES or (action is None and view.step in (Step.SCORE, Step.ASK))
        return scores and (view.automatic_reset or bool(view.autoplay))

    def is_weighty(self, action: str | None) -> bool:
        """Whether this action can move the robot or decide a result. None is a choice in a dialog."""
        view = self._runner.view
        decides = action in _OUTCOMES or (action is None and view is not None and view.step is Step.ASK)
        return decides or self.may_move_robot(action)

    def _log_intervention(self, kind: SafetyKind, view: View) -> None:
        if self._cell.asking and len(self._app.screen_stack) == 1:
            self.say("A question is about to open, so that key was dropped.")
        elif view.digits_log or (self._runner.view or view).digits_log:  # The screen may lag the robot.
            self._runner.send(LogSafety(kind))
        elif view.step is Step.STOP:
            self.say(_ENDED)
        else:
            self.say(f"Nothing was logged. Between episodes, {self._keys.label('intervention')} logs one.")

    def _score(self, view: View, outcome: Outcome, at: float) -> None:
        allowed = outcome in view.outcomes or (outcome == "failure" and bool(view.outcomes))
        if self.ask.needs_more(outcome, view) and not allowed:
            self._filter.refuse(outcome)
        if outcome == "void" and view.step is Step.START:
            return self.say(f"Nothing has run, so nothing is void. {self._keys.label('reset')} resets again.")
        if not view.outcomes or view.card is None:
            return self.say("There is no episode to score.")
        ticket, task, note = view.card.ticket, view.card.task, self._note_on(view.card.ticket)
        asks = allowed and self.ask.needs_more(outcome, view)
        if not (asks or (note.marks and not note.asked)):
            return self._send(ScoreTrial(ticket, Score(outcome=outcome, note=note.text), at))

        async def in_detail() -> OperatorCommand | None:
            if view.step is Step.RUNNING:  # The robot does not wait for the questions.
                self._runner.send(Press(Action.FINISH, at))
                while self.shown and self.shown.step in (Step.RUNNING, Step.SAVING):
                    await asyncio.sleep(0.02)
            noted = bool(note.marks and not note.asked)
            if noted:
                await self._keep_note(note)
            measured = await self.ask.measure(ticket) if asks and outcome != "void" else None
            picks = self.ask.has_choices(outcome, view)
            if (noted or measured is not None) and not picks and self.may_move_robot(outcome):
                await self.ask.stand_clear()
            ticked = self.shown.card.milestones_reached if self.shown and self.shown.card else 0
            score = await self.ask.score(outcome, note.text, view.void_reasons, task, ticked=ticked)
            return ScoreTrial(ticket, replace(score, measured=measured))

        return self.converse(in_detail)

    def _send(self, command: OperatorCommand) -> None:
        if isinstance(command, ScoreTrial | Answer):
            self._filter.scored()
        self._runner.send(command)

    def _look(self, action: str, view: View) -> bool:
        """The keys that only show something."""
        if action == "rubric":
            from rich.markdown import Markdown  # Too slow to import before the first frame.

            written = self._plan.rubric_of(view.card.task if view.card else "").text
            text = written or "No rubric was written. The only question is success."
            rubric = Markdown("\n".join(map(inert, text.splitlines())), hyperlinks=False)
            photo = [Photo(self._cell.graphics, view.card.photo)] if view.card and view.card.photo else []
            page = VerticalGroup(Static(WholeCard(view), classes="detail"), Static(rubric), *photo)
            self.read("The card and the rubric", page)
        elif action == "chart":
            self.read("Evidence", Evidence(view.status))
        elif action == "preview":
            self._cell.toggle_preview()
        elif action == "page":
            self.say(
                f"The camera, in a browser: {self._page.serve()}" if self._page else "There is no camera."
            )
        elif action == "unblind" and view.step is Step.STOP and is_named(view):
            self._runner.send(ShowResults())
        else:
            return False
        return True

    def _edit_record(self, action: str, view: View, at: float) -> None:
        operator, last = view.status["operator"], next(iter(view.recent), None)
        if action == "take_back":
            self._take_back(view)
        elif action == "intervention" and view.step is Step.STOP:
            self._refuse(action, _ENDED)
        elif action == "intervention":
            self.converse(partial(self.ask.intervention, view))
        elif action == "note" and view.step is Step.RUNNING and view.card and not view.autoplay:
            self._mark(self._note_on(view.card.ticket), at - (view.running_since or at))
        elif view.moving or view.autoplay:
            self._refuse(action, "Not while the robot may be moving.")
        elif action == "note" and view.step in (Step.SAVING, Step.SCORE) and view.card:
            self.converse(partial(self._keep_note, self._note_on(view.card.ticket)))
        elif action in ("correct", "note", "history") and last is None:
            # In a dialog, which swallows a note that is typed regardless.
            self._app.push_screen(Picker("No trial has been scored yet.", {}))
        elif action == "unblind" and view.step is not Step.STOP:
            self._refuse(action, "The console unblinds only after the decision.")
        elif last and action in ("correct", "note"):
            self.converse(partial(self.ask.correct if action == "correct" else self.ask.annotate, last))
        else:
            exchanges: dict[str, Dialogue] = {
                "history": self._review,
                "sign_in": partial(self.ask.sign_in, operator),
                "maintenance": self.ask.maintenance,
                "unblind": partial(self.ask.unblind, view.status),
            }
            self.converse(exchanges[action])

    def _take_back(self, view: View) -> None:
        card, keyed, milestone = view.card, view.keyed, None
        if card and card.milestones_reached and view.step is Step.RUNNING:
            milestone = self._plan.rubric_of(card.task).asks.milestones[card.milestones_reached - 1]
            keyed = keyed if keyed and keyed.ticket == card.ticket else None
        if keyed or milestone:
            self.converse(partial(self.ask.take_back, keyed, milestone))
        else:
            self._refuse("take_back", "No intervention has been keyed.")

    def _note_on(self, ticket: str) -> PendingNote:
        if self._note.ticket != ticket:
            self._note = PendingNote(ticket)
        return self._note

    def _mark(self, note: PendingNote, seconds: float) -> None:
        self._filter.marked()
        if note.mark(max(seconds, 0)):
            self.say(f"Marked at {max(seconds, 0):.1f} s. The note comes afterwards.")
        else:
            self.say(f"No more than {MOST_MARKS} moments can be marked.")

    def ask_about_marks(self) -> None:
        view, note = self.shown, self._note
        scoring = view and view.step is Step.SCORE and view.card and view.card.ticket == note.ticket
        if scoring and note.marks and not note.asked:
            self.converse(partial(self._keep_note, note))

    async def _keep_note(self, note: PendingNote) -> None:
        note.asked = True
        await self.ask.keep_note(note)
        self.say("The note is saved with the score.")

    async def _review(self) -> OperatorCommand | None:
        from cellconsole.tui.history import HistoryScreen  # Not before the first frame.

        entry = await self._app.push_screen_wait(HistoryScreen(self._runner.history))
        return await self.ask.correct(entry) if entry else None

    def converse(self, exchange: Dialogue) -> None:
        async def hold() -> None:
            try:
                with suppress(Cancelled):
                    if command := await exchange():
                        self._send(command)
            finally:
                self._cell.asking = False
                self._cell.clear_stand_ins()
            self.ask_about_marks()

        if not self._cell.asking:
            self._cell.asking = True
            self._app.run_worker(hold())

    def read(self, title: str, body: Any) -> None:
        if not isinstance(self._app.screen, Pager):
            self._app.push_screen(Pager(title, body))

    def _refuse(self, action: str, notice: str) -> None:
        self._filter.refuse(action)
        self.say(notice)

    def say(self, notice: str | None) -> None:
        if notice != self.notice and self.shown:
            self.notice = notice
            self._cell.show(self.shown, notice or self.shown.notice)
