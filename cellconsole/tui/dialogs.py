"""Small modal screens. Whatever text they are given stays text."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from cellconsole.util.text import inert

_LONGEST_ENTRY = 500
_ONE_COLUMN = 12  # A list of more choices than this stands in two.


class Picker(ModalScreen[str | None]):
    """A question with one key for each choice. Gives the key, or None if cancelled.

    None is preselected, but for the `present` answer of a question that is asked again. The arrows and Enter
    choose too, and so do the mouse and a pedal, whose keys the app passes to `move` and `choose`.
    """

    hint = ""

    def __init__(
        self, title: str, choices: Mapping[str, str], detail: Sequence[str] = (), present: str | None = None
    ) -> None:
        super().__init__()
        self._title, self.choices, self._detail = title, choices, detail
        self._marked = list(choices).index(present) if present and present in choices else None

    def compose(self) -> ComposeResult:
        rows = []
        for place, (key, label) in enumerate(self.choices.items()):
            now = place == self._marked
            text = Text.assemble((f" {key.upper()} ", "bold reverse"), " now: " if now else " ", inert(label))
            rows.append(Static(text, name=key, classes="choice marked" if now else "choice"))
        half = len(rows) if len(rows) <= _ONE_COLUMN else (len(rows) + 1) // 2
        with Vertical(classes="dialog wide" if rows[half:] else "dialog"):
            yield Static(Text(inert(self._title)), classes="title")
            for line in self._detail:
                yield Static(Text(inert(line)), classes="detail")
            columns = (Vertical(*column) for column in (rows[:half], rows[half:]) if column)
            yield Horizontal(*columns, classes="choices")
            keeps = "" if self._marked is None else "Enter keeps it · "
            yield Static(Text(f"{keeps}Esc goes back{self.hint}"), classes="choice hint")

    def move(self, rows: int) -> None:
        choices = list(self.query(".choice"))
        self._marked = (min(rows, 0) if self._marked is None else self._marked + rows) % len(choices)
        for place, row in enumerate(choices):
            row.set_class(place == self._marked, "marked")

    def choose(self) -> None:
        if self.is_active and self._marked is not None:
            self.dismiss([*self.choices, None][self._marked])

    def on_click(self, event: events.Click) -> None:
        if self.is_active and event.chain == 1 and event.widget and event.widget.has_class("choice"):
            self.dismiss(event.widget.name)

    def on_key(self, event: events.Key) -> None:
        key = (event.character or "").lower()
        if self.is_active and (key in self.choices or event.key == "escape"):
            event.stop()
            self.dismiss(key if key in self.choices else None)
        elif event.key in ("up", "down"):
            self.move(1 if event.key == "down" else -1)
        elif event.key == "enter":
            self.choose()


class Form(ModalScreen[list[str] | None]):
    """Lines of text. Enter moves on, and at the last line gives them all."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(
        self,
        title: str,
        fields: Mapping[str, str],
        detail: str = "",
        *,
        adds: bool = False,
        check: Callable[[int, str], object] = lambda place, text: None,
    ) -> None:
        """Typing replaces what a field holds, unless it `adds` to that. `check` raises ValueError."""
        super().__init__()
        self._title, self._fields, self._detail, self._adds = title, fields, detail, adds
        self._check = check

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False):
            yield Static(Text(inert(self._title)), classes="title")
            if self._detail:
                yield Static(Text(inert(self._detail)), classes="detail")
            for label, value in self._fields.items():
                yield Static(Text(inert(label)))
                yield Input(
                    inert(value), max_length=_LONGEST_ENTRY, compact=True, select_on_focus=not self._adds
                )
            yield Static("Enter goes on · Esc goes back", classes="hint")

    def on_mount(self) -> None:
        for field in self.query(Input):
            field.cursor_blink = False
            if self._adds:
                field.action_end()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if inert(event.value) != event.value:  # Pasted control characters.
            event.input.value = inert(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        fields = list(self.query(Input))
        for place, field in enumerate(fields):
            try:
                if event.input in (field, fields[-1]):
                    self._check(place, field.value)
            except ValueError as error:
                self.query_one(".hint", Static).update(Text(inert(str(error)), "bold reverse"))
                field.focus()
                return
        if event.input is not fields[-1]:
            self.focus_next()
        elif self.is_active:
            self.dismiss([field.value for field in fields])


class Pager(ModalScreen[None]):
    """Something to read."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter", "dismiss")]

    def __init__(self, title: str, body: RenderableType | Widget) -> None:
        super().__init__()
        self._title, self._body = title, body

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog page"):
            yield Static(Text(inert(self._title)), classes="title")
            with VerticalScroll():
                yield self._body if isinstance(self._body, Widget) else Static(self._body)
            yield Static("↑ ↓ PgUp PgDn scroll · Esc goes back", classes="hint")


def report(lines: Sequence[str]) -> Text:
    """Lines whose headings start in the first column."""
    return Text("\n").join(Text(inert(line), style="" if line[:1] == " " else "bold") for line in lines)
