"""The operator's console: from keys to commands, and from the runner's view to the screen."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

from textual import events
from textual.app import SystemCommand
from textual.containers import VerticalGroup
from textual.message import Message
from textual.screen import Screen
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
from cellconsole.runner.keyguard import HELD, QUIET_GAP
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import Console, View
from cellconsole.session.events import Score
from cellconsole.spec.plan import Plan
from cellconsole.spec.terms import SAFETY_KINDS, Outcome, SafetyKind
from cellconsole.tui.base import BaseApp
from cellconsole.tui.camera_page import CameraPage
from cellconsole.tui.card import WholeCard
from cellconsole.tui.cell_screen import CellScreen
from cellconsole.tui.dialogs import Pager, Picker, report
from cellconsole.tui.exchanges import Cancelled, Exchanges
from cellconsole.tui.help import console_help
from cellconsole.tui.keyboard import intercepting, key_name
from cellconsole.tui.keyfilter import KeyFilter
from cellconsole.tui.keys import ACTIONS, MOVES, Keymap, is_function_key
from cellconsole.tui.notes import MOST_MARKS, PendingNote
from cellconsole.tui.panel import Evidence
from cellconsole.tui.pictures import Frames, Photo
from cellconsole.tui.prompts import is_named
from cellconsole.util.stalls import stall_detector
from cellconsole.util.text import inert, spoken

Dialogue = Callable[[], Awaitable[OperatorCommand | None]]

_OUTCOMES: dict[str, Outcome] = {"success": "success", "failure": "failure", "void": "void"}
_PEDAL_MOVES = {"success": -1, "failure": 1}
_ENDED = "The session has ended. Add it to its trial, in the history."
_STALLED = "The console stood still. What was pressed meanwhile was dropped."
# A fuzzy match and Enter must not move the robot, or log a stop for one who is asking for it.
_BY_KEY_ONLY = (*MOVES, *SAFETY_KINDS)
_NOTICE_SECONDS = 2
_RINGS = (Step.SCORE, Step.FAULT, Step.CONFIRM, Step.STOP, Step.CHANGEOVER)


class Changed(Message):
    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Changed)


class ConsoleApp(BaseApp[None]):
    def __init__(
        self,
        runner: Console,
        plan: Plan,
        keys: Keymap,
        *,
        frames: Frames | None = None,
        page: CameraPage | None = None,
        preview: bool = True,
        notice: str | None = None,
        ask_name: bool = False,
        quiet_gap: float = QUIET_GAP,
    ) -> None:
        super().__init__()
        self._runner, self._plan, self._keys, self._page = runner, plan, keys, page
        self._cell = CellScreen(keys, frames, preview=preview)
        self._ask = Exchanges(self, plan, keys)
        self._filter, self._stalls = KeyFilter(quiet_gap), stall_detector()
        self._notice = notice  # The screen's own, until the next key.
        self._note = PendingNote("")
        self._ask_name = ask_name
        self.shown: View | None = None
        self.drawn = Event()
        self.driver_class = intercepting(self.driver_class, self._hears)

    def get_default_screen(self) -> Screen[Any]:
        return self._cell

    def on_mount(self) -> None:
        self.call_after_refresh(self.drawn.set)
        self.call_after_refresh(self.on_changed)

    def on_unmount(self) -> None:
        if self._page:
            self._page.close()

    def runner_changed(self) -> None:
        """Called on the runner's thread."""
        with suppress(RuntimeError):  # The screen has closed.
            self.post_message(Changed())

    def on_changed(self) -> None:
        before, view = self.shown, self._runner.view
        if self._runner.finished:
            return self.exit()
        if view is None or not self.is_running:  # A closing app takes its widgets away first.
            return None
        self.shown = view
        self._cell.show(view, self._notice or view.notice)
        stepped = before is None or before.step is not view.step
        alerted = view.alert and view.alert != (before and before.alert)
        scores_itself = view.autoplay and view.step is Step.SCORE and not view.needs_person
        if (alerted or (stepped and view.step in _RINGS)) and not scores_itself:
            self.bell()
        if len(self.screen_stack) > 1 and (alerted or (stepped and view.step is Step.FAULT)):
            trouble = inert(next(iter(view.blockers), view.alert or ""))
            self.notify(
                f"{trouble} Esc shows the cell.", title="FAULT", severity="error", timeout=3600, markup=False
            )
        if stepped and view.asked and view.step is Step.ASK and not view.autoplay:
            self._converse(partial(self._ask.answer, view.asked))
        self._ask_about_marks()
        if self._ask_name and view.step in (Step.RESET, Step.START, Step.CHANGEOVER):
            self._ask_name = False
            if view.status["operator"] is None:
                self._converse(partial(self._ask.sign_in, None))
        if view.named and view.named is not (before and before.named):
            self._read("Results by name", report(view.named))
        return None

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and self._take(event):
            return
        await super().on_event(event)

    def on_click(self, event: events.Click) -> None:
        """On a key in the footer. The second click of a double one would fall on the next step's key."""
        action = event.style.meta.get("action")
        if action in ("help", "quit"):
            self.call_later(self.run_action, action)
        elif action and event.button == 1 and (action == "abort" or len(self.screen_stack) == 1):
            objection = self._filter.objection("click", action, event.time)
            self._act(action, event.time, objection)

    def _hears(self, event: events.Event) -> bool:
        """Time every key, send an abort at once, and drop input that waited through a stall.

        It is called on the thread that reads the terminal, since a stalled terminal holds up the screen's.
        True keeps the event from the screen.
        """
        if isinstance(event, events.Key):
            self._filter.guard.hear(event.time)
            if self._aborts(event):
                return True
        if stale := self._stalls.casts_doubt():
            self.call_later(self._say, _STALLED)
        return stale

    def _aborts(self, event: events.Key) -> bool:
        view = self._runner.view
        if self._keys.action(key_name(event)) == "abort" and view and (view.moving or view.autoplay):
            self._notice = None
            self._runner.send(Press(Action.ABORT))
            return True
        return False

    def _take(self, event: events.Key) -> bool:
        """Act on a key or drop it, whichever screen is on top. False leaves it to that screen."""
        key, in_dialog = key_name(event), len(self.screen_stack) > 1
        action = self._keys.action(key)
        ours = not in_dialog or (action in SAFETY_KINDS and self._logs_safety(key))
        picker = self.screen if not ours and isinstance(self.screen, Picker) else None
        pedal = bool(picker and self._keys.keys["next"] and key not in picker.choices)
        picks = picker is not None and (event.is_printable or pedal or key == "enter")
        text_key = (picks or (ours and action not in (None, "abort"))) and not is_function_key(key)
        moves = text_key and self._may_move_robot(action if ours else None)
        if text_key:
            self._filter.wait_for_silence(event.time, moves=moves)
        stray = action is None and event.is_printable and not in_dialog
        objection = self._filter.objection(
            key, action if ours else None, event.time, stray=stray, moves=moves
        )
        if self._aborts(event):
            return True
        if action and ours:
            self._act(action, event.time, objection)
        elif picker and picks and objection and (objection != HELD or (moves and key == "enter")):
            if pedal or key in (*picker.choices, "enter"):  # The dialog covers the band.
                self.notify(objection, timeout=_NOTICE_SECONDS)
        elif picker and pedal and action == "next":
            picker.choose()
        elif picker and pedal and action in _PEDAL_MOVES:
            picker.move(_PEDAL_MOVES[action])
        else:
            return False
        return True

    def _may_move_robot(self, action: str | None) -> bool:
        """Whether motion can follow this action with no further key. None is a choice in a dialog."""
        view = self._runner.view
        if action in MOVES or view is None:
            return action in MOVES
        if action == "pause":
            return bool(view.autoplay)
        scores = action in _OUTCOMES or (action is None and view.step in (Step.SCORE, Step.ASK))
        return scores and (view.automatic_reset or bool(view.autoplay))

    def _act(self, action: str, at: float, objection: str | None) -> None:
        if objection and action != "abort":
            if action not in _OUTCOMES or self._ask.needs_more(_OUTCOMES[action], self.shown):
                self._filter.refuse(action)
            return self._say(objection)
        self._filter.guard.acted(at)
        return self.perform(action, at)

    def _logs_safety(self, key: str) -> bool:
        """Whether the safety keys work behind this dialog. Nobody should have to close the rubric first."""
        view, screen = self._runner.view, self.screen
        if isinstance(screen, Picker):
            return bool(view and view.moving) and key not in screen.choices
        return isinstance(screen, Pager) and bool(view and view.digits_log)

    def perform(self, action: str, at: float | None = None) -> None:
        """Keys are judged against what was on the screen, and again by the runner."""
        at, view = time.monotonic() if at is None else at, self.shown
        if view is None:
            return
        self._say(None)
        if action == "next":
            action = {Step.RESET: "reset", Step.START: "start", Step.SCORE: "void"}.get(view.step, "confirm")
        if action in _OUTCOMES:
            self._score(view, _OUTCOMES[action], at)
        elif action == "confirm" and view.step is Step.ASK and view.asked:
            self._converse(partial(self._ask.answer, view.asked))
        elif action == "confirm" and view.step is Step.FAULT:
            self._read("Faults", report([f"  {fault}" for fault in view.blockers]))
        elif action == "milestone":
            self._runner.send(TickMilestone(at=at))
        elif action in tuple(Action):
            self._cell.give_way()
            self._runner.send(Press(Action(action), at))
        elif kind := next((kind for kind in SAFETY_KINDS if kind == action), None):
            self._log_intervention(kind, view)
        elif not self._look(action, view):
            self._edit_record(action, view, at)

    def _log_intervention(self, kind: SafetyKind, view: View) -> None:
        if self._cell.asking and len(self.screen_stack) == 1:
            self._say("A question is about to open, so that key was dropped.")
        elif view.digits_log:
            self._runner.send(LogSafety(kind))
        elif view.step is Step.STOP:
            self._say(_ENDED)
        else:
            self._say(f"Nothing was logged. Between episodes, {self._keys.label('intervention')} logs one.")

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for action, (_, job) in ACTIONS.items():
            title = "Stop the robot (abort)" if action == "abort" else spoken(action).capitalize()
            if action not in _BY_KEY_ONLY:
                yield SystemCommand(title, job, partial(self.perform, action))
        yield SystemCommand("Light or dark", "Change the theme.", self.action_toggle_dark)
        yield SystemCommand("Help", "Every key.", self.action_help)
        yield SystemCommand("Quit", "The session can be resumed.", self.action_quit)

    def action_help(self) -> None:
        self._read("Help", console_help(self._keys))

    def action_help_quit(self) -> None:
        """Ctrl+C is abort. Textual would answer it with advice on quitting."""

    async def action_quit(self) -> None:
        view = self._runner.view
        if view is None or not (view.moving or view.mid_block or view.step in (Step.SCORE, Step.SAVING)):
            self._runner.send(Press(Action.CLOSE))
        else:
            self._converse(partial(self._ask.leave, view))

    def _score(self, view: View, outcome: Outcome, at: float) -> None:
        allowed = outcome in view.outcomes or (outcome == "failure" and bool(view.outcomes))
        if self._ask.needs_more(outcome, view) and not allowed:
            self._filter.refuse(outcome)
        if outcome == "void" and view.step is Step.START:
            return self._say(
                f"Nothing has run, so nothing is void. {self._keys.label('reset')} resets again."
            )
        if not view.outcomes or view.card is None:
            return self._say("There is no episode to score.")
        ticket, task, note = view.card.ticket, view.card.task, self._note_on(view.card.ticket)
        asks = allowed and self._ask.needs_more(outcome, view)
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
            measured = await self._ask.measure(ticket) if asks and outcome != "void" else None
            picks = self._ask.has_choices(outcome, view)
            if (noted or measured is not None) and not picks and self._may_move_robot(outcome):
                await self._ask.stand_clear()
            ticked = self.shown.card.milestones_reached if self.shown and self.shown.card else 0
            score = await self._ask.score(outcome, note.text, view.void_reasons, task, ticked=ticked)
            return ScoreTrial(ticket, replace(score, measured=measured))

        return self._converse(in_detail)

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
            photo = [Photo(view.card.photo)] if view.card and view.card.photo else []
            page = VerticalGroup(Static(WholeCard(view), classes="detail"), Static(rubric), *photo)
            self._read("The card and the rubric", page)
        elif action == "chart":
            self._read("Evidence", Evidence(view.status))
        elif action == "preview":
            self._cell.toggle_preview()
        elif action == "page":
            self._say(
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
            self._converse(partial(self._ask.intervention, view))
        elif action == "note" and view.step is Step.RUNNING and view.card and not view.autoplay:
            self._mark(self._note_on(view.card.ticket), at - (view.running_since or at))
        elif view.moving or view.autoplay:
            self._refuse(action, "Not while the robot may be moving.")
        elif action == "note" and view.step in (Step.SAVING, Step.SCORE) and view.card:
            self._converse(partial(self._keep_note, self._note_on(view.card.ticket)))
        elif action in ("correct", "note", "history") and last is None:
            # In a dialog, which swallows a note that is typed regardless.
            self.push_screen(Picker("No trial has been scored yet.", {}))
        elif action == "unblind" and view.step is not Step.STOP:
            self._refuse(action, "The console unblinds only after the decision.")
        elif last and action in ("correct", "note"):
            self._converse(partial(self._ask.correct if action == "correct" else self._ask.annotate, last))
        else:
            exchanges: dict[str, Dialogue] = {
                "history": self._review,
                "sign_in": partial(self._ask.sign_in, operator),
                "maintenance": self._ask.maintenance,
                "unblind": partial(self._ask.unblind, view.status),
            }
            self._converse(exchanges[action])

    def _take_back(self, view: View) -> None:
        card, keyed, milestone = view.card, view.keyed, None
        if card and card.milestones_reached and view.step is Step.RUNNING:
            milestone = self._plan.rubric_of(card.task).asks.milestones[card.milestones_reached - 1]
            keyed = keyed if keyed and keyed.ticket == card.ticket else None
        if keyed or milestone:
            self._converse(partial(self._ask.take_back, keyed, milestone))
        else:
            self._refuse("take_back", "No intervention has been keyed.")

    def _note_on(self, ticket: str) -> PendingNote:
        if self._note.ticket != ticket:
            self._note = PendingNote(ticket)
        return self._note

    def _mark(self, note: PendingNote, seconds: float) -> None:
        self._filter.marked()
        if note.mark(max(seconds, 0)):
            self._say(f"Marked at {max(seconds, 0):.1f} s. The note comes afterwards.")
        else:
            self._say(f"No more than {MOST_MARKS} moments can be marked.")

    def _ask_about_marks(self) -> None:
        view, note = self.shown, self._note
        scoring = view and view.step is Step.SCORE and view.card and view.card.ticket == note.ticket
        if scoring and note.marks and not note.asked:
            self._converse(partial(self._keep_note, note))

    async def _keep_note(self, note: PendingNote) -> None:
        note.asked = True
        await self._ask.keep_note(note)
        self._say("The note is saved with the score.")

    async def _review(self) -> OperatorCommand | None:
        from cellconsole.tui.history import HistoryScreen  # Not before the first frame.

        entry = await self.push_screen_wait(HistoryScreen(self._runner.history))
        return await self._ask.correct(entry) if entry else None

    def _converse(self, exchange: Dialogue) -> None:
        async def hold() -> None:
            try:
                with suppress(Cancelled):
                    if command := await exchange():
                        self._send(command)
            finally:
                self._cell.asking = False
                self._cell.clear_stand_ins()
            self._ask_about_marks()

        if not self._cell.asking:
            self._cell.asking = True
            self.run_worker(hold())

    def _read(self, title: str, body: Any) -> None:
        if not isinstance(self.screen, Pager):
            self.push_screen(Pager(title, body))

    def _refuse(self, action: str, notice: str) -> None:
        self._filter.refuse(action)
        self._say(notice)

    def _say(self, notice: str | None) -> None:
        if notice != self._notice and self.shown:
            self._notice = notice
            self._cell.show(self.shown, notice or self.shown.notice)
