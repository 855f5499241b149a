"""The placement card: what is to be set up, and for which ticket."""

from rich.table import Table
from rich.text import Text
from textual.widget import Widget

from cellconsole.util.text import inert

Lines = list[tuple[str, str]]

_LABELS = 7
_TO_MATCH = ("Start", "Setup")


def card_table(lines: Lines) -> Table:
    return _table([(label, Text(inert(text))) for label, text in lines])


class PlacementCard(Widget):
    """Where it cannot all fit, the start state keeps its room and the other lines are cut short."""

    _lines: Lines | None = None

    def show(self, lines: Lines) -> None:
        if lines != self._lines:
            self._lines = lines
            self.refresh()

    def render(self) -> Table:
        lines, width = self._lines or [], max(self.size.width - _LABELS - 1, 10)
        wrapped = {label: list(Text(inert(text)).wrap(self.app.console, width)) for label, text in lines}
        for label in sorted(wrapped, key=lambda label: (label in _TO_MATCH, label == "Note")):
            excess, rows = sum(map(len, wrapped.values())) - self.size.height, wrapped[label]
            if excess > 0 and len(rows) > 1:
                del rows[max(len(rows) - excess, 1) :]
                rows[-1].truncate(width - 1)
                rows[-1].append("…")
        return _table([(label, Text("\n").join(rows)) for label, rows in wrapped.items()])


def _table(rows: list[tuple[str, Text]]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows:
        text.stylize("bold" if label in _TO_MATCH else "")
        table.add_row(label, text)
    return table
