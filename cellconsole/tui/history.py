"""Past trials, to review and to pick one for correcting."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import DataTable, Input, Static

from cellconsole.runner.view import HistoryEntry
from cellconsole.tui.prompts import mark, outcome
from cellconsole.util.text import fit, inert, spoken

_WIDEST = 120  # The dialog's, in the stylesheet.
_OTHER_COLUMNS = 49  # With the frame, the gaps and a scroll bar.


class HistoryScreen(ModalScreen[HistoryEntry | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("slash", "find"),
    ]
    AUTO_FOCUS = "DataTable"

    def __init__(self, find: Callable[[str], list[HistoryEntry]]) -> None:
        super().__init__()
        self._find = find
        self._entries: list[HistoryEntry] = []

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog page"):
            yield Static("History, newest first", classes="title")
            yield Input(placeholder="/ finds a ticket", id="find", compact=True, max_length=6)
            yield DataTable[Text](cursor_type="row")
            yield Static(id="particulars")
            yield Static("↑ ↓ choose · Enter corrects · Esc goes back", classes="hint")

    def on_mount(self) -> None:
        self.query_one(DataTable).add_columns("Ticket", "Block", "Outcome", "Time", "Safety")
        self._fill("")

    def action_find(self) -> None:
        self.query_one(Input).focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._fill(event.value)

    def on_input_submitted(self) -> None:
        self.query_one(DataTable).focus()

    def on_data_table_row_highlighted(self, event: DataTable.RowHighlighted) -> None:
        if 0 <= event.cursor_row < len(self._entries):
            entry = self._entries[event.cursor_row]
            lines = (
                f"{entry.scenario} · ended by: {spoken(entry.ending or 'unknown')}",
                f"Safety: {_interventions(entry) or 'none'}",
                f"Note: {entry.score.note or 'none'}",
                f"Clips: {', '.join(clip.name for clip in entry.clips) or 'none'}",
            )
            self.query_one("#particulars", Static).update(Text("\n".join(map(inert, lines))))

    def on_data_table_row_selected(self, event: DataTable.RowSelected) -> None:
        if self.is_active and 0 <= event.cursor_row < len(self._entries):
            self.dismiss(self._entries[event.cursor_row])

    def _fill(self, search: str) -> None:
        self._entries = self._find(search)
        table = self.query_one(DataTable).clear()
        room = max(min(self.app.size.width, _WIDEST) - _OTHER_COLUMNS, 10)
        for entry in self._entries:
            cells = (
                mark(entry),
                "practice" if entry.block is None else f"{entry.block}.{entry.position + 1}",
                fit(outcome(entry), room).rstrip(),
                "" if entry.seconds is None else f"{entry.seconds:.1f} s",
                str(sum(entry.interventions.values()) or ""),
            )
            table.add_row(*(Text(inert(cell)) for cell in cells))


def _interventions(entry: HistoryEntry) -> str:
    return ", ".join(f"{spoken(kind)} {number}" for kind, number in entry.interventions.items())
