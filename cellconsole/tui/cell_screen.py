"""The one screen that an operator works at."""

import time

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Static

from cellconsole.results.status_text import device_line
from cellconsole.runner.steps import Step
from cellconsole.runner.view import View
from cellconsole.tui import prompts
from cellconsole.tui.base import is_large
from cellconsole.tui.card import PlacementCard
from cellconsole.tui.chart import EvidenceChart
from cellconsole.tui.dialogs import Form, Picker
from cellconsole.tui.keys import Keymap
from cellconsole.tui.lettering import letters
from cellconsole.tui.panel import ResultsPanel, TitleBar
from cellconsole.tui.photo import Photo
from cellconsole.tui.preview import Frames, Preview
from cellconsole.util.text import inert

_WORD = 23  # Columns, in the small letters.
_SETTING_UP = (Step.CHANGEOVER, Step.RESET, Step.RESETTING, Step.MANUAL, Step.LOADING, Step.START)


class CellScreen(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, keys: Keymap, frames: Frames | None, *, preview: bool) -> None:
        super().__init__()
        self._keys, self._frames, self._preview = keys, frames, preview
        self.asking = False  # An exchange is under way, even between two of its dialogs.
        self._view: View | None = None
        self._notice: str | None = None
        self._drawn: dict[str, object] = {}

    def compose(self) -> ComposeResult:
        yield TitleBar()
        with Horizontal(id="stage"):
            with Vertical(id="attempt"):
                with Horizontal(id="large"):
                    yield Static(id="ticket")
                    yield Static(id="timer")
                yield PlacementCard()
            yield Static(id="photo")
            if self._frames:
                yield Preview(self._frames)
        with Horizontal(id="banner", classes="wait"):
            word = Static(letters("WAIT"), id="word")
            word.styles.width = _WORD
            yield word
            yield Static("Opening the session.", id="prompt")
        with Horizontal(id="evidence"):
            with Vertical(id="figures"):
                yield ResultsPanel()
                yield Static(id="trials")
            yield EvidenceChart()
        yield Static(id="devices")
        yield Static(id="keys")

    def on_mount(self) -> None:
        self.set_interval(0.2, self._show_timer)
        self.query(Preview).set(display=self._preview)

    def on_resize(self) -> None:
        self.set_class(is_large(self.app.size), "large")
        self.set_class(self.app.size.height >= 30 and not is_large(self.app.size), "tall")
        if self._view:
            self.show(self._view, self._notice)

    def toggle_preview(self) -> None:
        self._preview = not self._preview
        self.query(Preview).set(display=self._preview)

    def give_way(self) -> None:
        for preview in self.query(Preview):
            preview.give_way()

    def show(self, view: View, notice: str | None) -> None:
        self._view, self._notice = view, notice
        if not self.is_mounted:
            return
        self.query_one(TitleBar).show(view.status)
        self.query_one(ResultsPanel).show(view.status)
        if self.has_class("large"):
            self.call_later(self.query_one(EvidenceChart).show, view.status)
        for preview in self.query(Preview):
            preview.overlay = view.card.match if view.card and view.step is Step.START else None
        self._show_attempt(view)
        self._show_prompt(view, notice)
        self._show_trials(view)
        self._show_keys(view)

    def on_screen_suspend(self) -> None:
        if self._view:
            self._show_keys(self._view)

    def on_screen_resume(self) -> None:
        self.clear_stand_ins()
        if self._view:
            self._show_keys(self._view)

    def clear_stand_ins(self) -> None:
        """Notifications stand in for the band while dialogs cover it."""
        if not self.asking and self.app.screen_stack == [self]:
            self.app.clear_notifications()

    def _show_keys(self, view: View) -> None:
        """A question takes the digits, so the safety keys must not be offered behind it."""
        covered = not view.moving and isinstance(self.app.screen, Picker | Form)
        hints = prompts.hints(view, self._keys)
        if covered:
            hints = [[prompts.Hint("ESC", "back to the cell and its keys", None)]]
        self._put("keys", Text("\n").join(Text(" ").join(map(_button, row)) for row in hints))

    def _put(self, name: str, content: Text) -> None:
        """Leave alone what has not changed. Nothing takes its size from its content."""
        if self._drawn.get(name) != content:
            self._drawn[name] = content
            self.query_one(f"#{name}", Static).update(content, layout=False)

    def _show_attempt(self, view: View) -> None:
        card = view.card
        words = card.ticket if card else prompts.LARGE_DECISIONS[view.status["decision"]]
        large = self.has_class("large") and (card is not None or self.app.size.width >= 144)
        self._put("ticket", Text(letters(words, large=large)))
        self.query_one("#timer").display = card is not None
        self._show_timer()
        photo = card.photo if card and view.step in _SETTING_UP else None
        if self._drawn.get("photo", "") != photo:
            self._drawn["photo"] = photo
            self.query_one("#photo", Static).update(Photo(photo) if photo else "")
            self.query_one("#photo").display = photo is not None
        self.query_one(PlacementCard).show(prompts.card_lines(view))

    def _show_timer(self) -> None:
        if (view := self._view) is None or not self.app.is_running:
            return
        seconds = int(time.monotonic() - view.running_since if view.running_since else view.seconds or 0)
        clock = f"{seconds // 60}:{seconds % 60:02d}"
        self._put("timer", Text(letters(clock, large=self.has_class("large") and self.app.size.width >= 156)))

    def _show_prompt(self, view: View, notice: str | None) -> None:
        prompt = prompts.prompt(view, self._keys)
        self.query_one("#banner").set_classes(prompt.tone)
        word = letters(prompt.word, large=self.has_class("large"))
        self._put("word", Text(word))
        # One width for nearly every word, since a change lays out and draws the whole screen twice.
        width = max(word.index("\n"), _WORD * (1 + self.has_class("large")))
        self.query_one("#word").styles.width = width
        playing = "The console is running by itself." if view.autoplay else None
        if view.needs_person:
            playing = "Unattended running waits for you, and goes on afterwards."
        parts = ((prompt.action, "bold"), (prompt.detail, ""), (notice or playing, "italic"))
        said = Text("\n").join(Text(inert(text), style=style) for text, style in parts if text)
        self._put("prompt", said)
        # A long message takes rows from the results, and is not cut short.
        rows = len(said.wrap(self.app.console, max(self.app.size.width - width - 4, 10)))
        self.query_one("#banner").styles.height = 7 if self.has_class("large") else min(max(rows, 3), 6) + 1

    def _show_trials(self, view: View) -> None:
        """A device's trouble comes first on its line, and pushes the recent trials off it."""
        marks = "  ".join(map(prompts.mark, view.recent[:12]))
        recent = [("  Recent ", "dim"), (marks, "")] if marks and not self.has_class("large") else []
        self._put("devices", Text.assemble(inert(device_line(view.status)), *recent))
        listed = [Text(inert(f"{prompts.mark(each):<11}{prompts.outcome(each)}")) for each in view.recent]
        self._put("trials", Text("\n").join([Text("Recent trials", style="bold"), *listed]))


def _button(hint: prompts.Hint) -> Text:
    key = (f" {hint.key} " if hint.key else "", "bold reverse")
    return Text.assemble(key, " " * bool(hint.key), hint.job, meta={"action": hint.action})
