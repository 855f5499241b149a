"""The operator's console: it decides which key presses count, and puts the runner's view on the screen."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from threading import Event
from typing import Any

from textual import events
from textual.app import SystemCommand
from textual.message import Message
from textual.screen import Screen

from cellconsole.runner.commands import (
    Press,
)
from cellconsole.runner.keyguard import HELD, QUIET_GAP
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import Console, View
from cellconsole.spec.plan import Plan
from cellconsole.spec.terms import SAFETY_KINDS
from cellconsole.tui.actions import Actions
from cellconsole.tui.base import BaseApp
from cellconsole.tui.camera_page import CameraPage
from cellconsole.tui.cell_screen import CellScreen
from cellconsole.tui.dialogs import Pager, Picker, report
from cellconsole.tui.help import console_help
from cellconsole.tui.keyboard import intercepting, key_name
from cellconsole.tui.keyfilter import KeyFilter
from cellconsole.tui.keys import ACTIONS, MOVES, Keymap, is_function_key
from cellconsole.tui.pictures import Frames, terminal_graphics
from cellconsole.util.stalls import stall_detector
from cellconsole.util.text import inert, spoken

_PEDAL_MOVES = {"success": -1, "failure": 1}
_STALLED = "The console froze. Keys pressed meanwhile were dropped."
# A click may be meant only to bring the window to the front.
_NO_CLICK = "A click never moves the robot. Press the key."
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
        self._runner, self._keys, self._page = runner, keys, page
        self._cell = CellScreen(keys, frames, preview=preview)
        self._filter, self._stalls = KeyFilter(quiet_gap), stall_detector()
        self._actions = Actions(self, self._cell, runner, plan, keys, self._filter, page)
        self._actions.notice = notice
        self._ask_name = ask_name
        self.drawn = Event()
        self.driver_class = intercepting(self.driver_class, self._hears)

    @property
    def shown(self) -> View | None:
        return self._actions.shown

    def get_default_screen(self) -> Screen[Any]:
        return self._cell

    def run_on_terminal(self) -> None:
        if self._page:  # There is a camera or a photo.
            self._cell.graphics = terminal_graphics()
        return super().run_on_terminal()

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
        self._actions.shown = view
        self._cell.show(view, self._actions.notice or view.notice)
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
            self._actions.converse(partial(self._actions.ask.answer, view.asked))
        self._actions.ask_about_marks()
        if self._ask_name and view.step in (Step.RESET, Step.START, Step.CHANGEOVER):
            self._ask_name = False
            if view.status["operator"] is None:
                self._actions.converse(partial(self._actions.ask.sign_in, None))
        if view.named and view.named is not (before and before.named):
            self._actions.read("Results by name", report(view.named))
        return None

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and self._take(event):
            return
        clicks = isinstance(event, events.MouseDown | events.MouseUp)
        if clicks and isinstance(self.screen, Picker) and self._actions.may_move_robot(None):
            if isinstance(event, events.MouseUp):  # The dialog covers the band.
                self.notify(_NO_CLICK, timeout=_NOTICE_SECONDS)
            return
        await super().on_event(event)

    def on_click(self, event: events.Click) -> None:
        """On a key in the footer. The second click of a double one would fall on the next step's key."""
        action = event.style.meta.get("action")
        if action in ("help", "quit"):
            self.call_later(self.run_action, action)
        elif action and event.button == 1 and (action == "abort" or len(self.screen_stack) == 1):
            objection = self._filter.objection("click", action, event.time)
            self._act(action, event.time, _NO_CLICK if self._actions.may_move_robot(action) else objection)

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
            self.call_later(self._actions.say, _STALLED)
        return stale

    def _aborts(self, event: events.Key) -> bool:
        view = self._runner.view
        if self._keys.action(key_name(event)) == "abort" and view and (view.moving or view.autoplay):
            self._actions.notice = None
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
        weighty = text_key and self._actions.is_weighty(action if ours else None)
        if text_key:
            self._filter.wait_for_silence(event.time, weighty=weighty)
        stray = action is None and event.is_printable and not in_dialog
        objection = self._filter.objection(
            key, action if ours else None, event.time, stray=stray, weighty=weighty
        )
        if self._aborts(event):
            return True
        if action and ours:
            self._act(action, event.time, objection)
        elif picker and picks and objection and (objection != HELD or (weighty and key == "enter")):
            if pedal or key in (*picker.choices, "enter"):  # The dialog covers the band.
                self.notify(objection, timeout=_NOTICE_SECONDS)
        elif picker and pedal and action == "next":
            picker.choose()
        elif picker and pedal and action in _PEDAL_MOVES:
            picker.move(_PEDAL_MOVES[action])
        else:
            return False
        return True

    def _act(self, action: str, at: float, objection: str | None) -> None:
        if objection and action != "abort":
            return self._actions.drop(action, objection)
        self._filter.guard.acted(at)
        return self._actions.perform(action, at)

    def _logs_safety(self, key: str) -> bool:
        """Whether the safety keys work behind this dialog. Nobody should have to close the rubric first."""
        view, screen = self._runner.view, self.screen
        if isinstance(screen, Picker):
            return bool(view and view.moving) and key not in screen.choices
        return isinstance(screen, Pager) and bool(view and view.digits_log)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for action, (_, job) in ACTIONS.items():
            title = "Stop the robot (abort)" if action == "abort" else spoken(action).capitalize()
            if action not in _BY_KEY_ONLY:
                yield SystemCommand(title, job, partial(self._actions.perform, action))
        yield SystemCommand("Light or dark", "Change the theme.", self.action_toggle_dark)
        yield SystemCommand("Help", "Every key.", self.action_help)
        yield SystemCommand("Quit", "The session can be resumed.", self.action_quit)

    def action_help(self) -> None:
        self._actions.read("Help", console_help(self._keys))

    def action_help_quit(self) -> None:
        """Ctrl+C is abort. Textual would answer it with advice on quitting."""

    async def action_quit(self) -> None:
        view = self._runner.view
        if view is None or not (view.moving or view.mid_block or view.step in (Step.SCORE, Step.SAVING)):
            self._runner.send(Press(Action.CLOSE))
        else:
            self._actions.converse(partial(self._actions.ask.leave, view))
