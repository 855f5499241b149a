"""The one screen that an operator works at. The card takes the rows it needs, and the results the rest."""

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
from cellconsole.tui.card import CardRows, card_rows
from cellconsole.tui.dialogs import Form, Picker
from cellconsole.tui.keys import Keymap
from cellconsole.tui.lettering import letters
from cellconsole.tui.panel import ResultsPanel, TitleBar
from cellconsole.tui.pictures import Frames, Graphics, Photo, Preview
from cellconsole.util.text import inert

_WORD = 23  # Columns, in the small letters.
_NARROWEST_PICTURE = 10
# In rows.
_FRAME = 4  # The title, the devices and the keys.
_LEAST_RESULTS = 2  # The decision with McNemar, and Wilson with the safety count.
_RESULTS_WITH_BARS = 6
_LEAST_STAGE = 6  # So that the band stays in one place from one short card to the next.
_PICTURE = 8
_BAND = 6


class CellScreen(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, keys: Keymap, frames: Frames | None, *, preview: bool) -> None:
        super().__init__()
        self._keys, self._frames, self._preview = keys, frames, preview
        self.graphics: Graphics | None = None  # Set before the screen is mounted.
        self.asking = False  # An exchange is under way, even between two of its dialogs.
        self._view: View | None = None
        self._notice: str | None = None
        self._drawn: dict[str, object] = {}

    def compose(self) -> ComposeResult:
        yield TitleBar()
        with Vertical(id="stage"):
            yield Static(id="job")
            with Horizontal(id="scene"):
                yield Static(id="values")
                yield Photo(self.graphics)
                if self._frames:
                    yield Preview(self.graphics, self._frames)
        with Horizontal(id="banner", classes="wait"):
            word = Static(letters("WAIT"), id="word")
            word.styles.width = _WORD
            yield word
            yield Static("Opening the session.", id="prompt")
        with Horizontal(id="evidence"):
            yield ResultsPanel(distance=False)
            yield Static(id="trials")
        yield Static(id="devices")
        yield Static(id="keys")

    def on_mount(self) -> None:
        self.set_interval(0.2, self._show_clock)
        self.query(Preview).set(display=self._preview)

    def on_resize(self) -> None:
        self.set_class(is_large(self.app.size), "large")
        if self._view:
            self.show(self._view, self._notice)

    def toggle_preview(self) -> None:
        self._preview = not self._preview
        self.on_resize()

    def give_way(self) -> None:
        for preview in self.query(Preview):
            preview.give_way()

    def show(self, view: View, notice: str | None) -> None:
        self._view, self._notice = view, notice
        if not self.is_mounted:
            return
        self.query_one(TitleBar).show(view.status)
        self.query_one(ResultsPanel).show(view.status)
        band = self._show_prompt(view, notice)
        self._show_stage(view, self.app.size.height - _FRAME - band)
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

    def _show_stage(self, view: View, room: int) -> None:
        """`room` is the rows that the card and the results share."""
        large, card = self.has_class("large"), view.card
        margin = 2 if large else 0  # Rows above and below, and columns beyond the usual one on each side.
        width = self.app.size.width - 2 - margin
        filmed = self._preview and self._frames is not None
        pictured = filmed or bool(card and card.photo)
        # The line of devices gives way to the card, unless one of them is in trouble.
        spare = int(all(device["ok"] for device in view.status["devices"]))
        most = room + spare - margin - _LEAST_RESULTS - large
        rest = f"… {self._keys.label('rubric')} shows it all"
        rows = card_rows(view, self.app.console, width, most, pictures=pictured, rest=rest)
        if card is None:
            verdict = letters(prompts.LARGE_DECISIONS[view.status["decision"]], large=large)
            rows = CardRows([*Text(verdict).split(), Text(), *rows.job], [])
        needed = rows.height + margin
        self.query_one("#devices").display = not (spare and room - needed <= _LEAST_RESULTS)

        results = self.query_one(ResultsPanel).rows_wanted(width, airy=large) + large
        if pictured:
            beside_bars = min(len(rows.job) + _PICTURE + margin, room - _RESULTS_WITH_BARS)
            wanted = max(room - results, beside_bars)
        else:
            wanted = min(max(needed + 1, _LEAST_STAGE + margin), max(room - results, _LEAST_STAGE))
        self.query_one("#stage").styles.height = max(needed, wanted)
        self._show_card(view, rows, width, filmed=filmed)

    def _show_card(self, view: View, rows: CardRows, width: int, *, filmed: bool) -> None:
        self._put("job", Text("\n").join(rows.job))
        self._put("values", Text("\n").join(rows.values))
        used = max((row.cell_len for row in rows.values), default=0)
        self.query_one("#job").styles.height = len(rows.job)
        self.query_one("#values").styles.width = used
        places = (width - used) // _NARROWEST_PICTURE
        card = view.card if view.setting_scene else None
        self.query_one(Photo).show(card.photo if card and places > filmed else None)
        for preview in self.query(Preview):
            preview.display = filmed and places > 0
            preview.overlay = card.match if card else None
            preview.keep_coarse(view.moving or bool(view.autoplay))

    def _show_clock(self) -> None:
        if self._view and self._view.step is Step.RUNNING and self.app.is_running:
            self._show_word(self._view, prompts.prompt(self._view, self._keys).word)

    def _show_word(self, view: View, word: str) -> int:
        """Draw the band's large word, with the clock during an episode. Gives its width."""
        large = self.has_class("large")
        if view.step is Step.RUNNING:
            seconds = int(time.monotonic() - view.running_since if view.running_since else view.seconds or 0)
            word = f"{word} {seconds // 60}:{seconds % 60:02d}"
        drawn = letters(word, large=large)
        self._put("word", Text(drawn))
        # One width for nearly every word, since a change lays out and draws the whole screen twice.
        width = max(drawn.index("\n"), _WORD * (1 + large))
        self.query_one("#word").styles.width = width
        return width

    def _show_prompt(self, view: View, notice: str | None) -> int:
        """Draw the band, and give its height."""
        prompt = prompts.prompt(view, self._keys)
        self.query_one("#banner").set_classes(prompt.tone)
        width = self._show_word(view, prompt.word)
        playing = "The console is running by itself." if view.autoplay else None
        if view.needs_person:
            playing = "Unattended running waits for you, and goes on afterwards."
        parts = ((prompt.action, "bold"), (prompt.detail, ""), (notice or playing, "italic"))
        said = Text("\n").join(Text(inert(text), style=style) for text, style in parts if text)
        self._put("prompt", said)
        # A long message takes rows from the results. Beyond a few, it takes only those that the card leaves.
        rows = len(said.wrap(self.app.console, max(self.app.size.width - width - 4, 10)))
        if rows > _BAND:
            columns, lines = self.app.size
            card = card_rows(view, self.app.console, columns - 2, lines).height
            rows = min(rows, max(lines - _FRAME - _LEAST_RESULTS - max(card, _LEAST_STAGE) - 2, _BAND))
        height = 7 if self.has_class("large") else max(rows, 3) + 1
        self.query_one("#banner").styles.height = height
        return height

    def _show_trials(self, view: View) -> None:
        """A device's trouble comes first on its line, and pushes the recent trials off it."""
        marks = "  ".join(map(prompts.mark, view.recent[:12]))
        recent = [("  Recent ", "dim"), (marks, "")] if marks and not self.has_class("large") else []
        self._put("devices", Text.assemble(inert(device_line(view.status)), *recent))
        listed = [Text(inert(f"{prompts.mark(entry):<11}{prompts.outcome(entry)}")) for entry in view.recent]
        self._put("trials", Text("\n").join([Text("Recent trials", style="bold"), *listed]))


def _button(hint: prompts.Hint) -> Text:
    key = (f" {hint.key} " if hint.key else "", "bold reverse")
    return Text.assemble(key, " " * bool(hint.key), hint.job, meta={"action": hint.action})
