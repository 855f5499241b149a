"""The read-only dashboard. It draws only what has changed, so that it costs a slow link next to nothing."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from cellconsole.results.status_text import cause_lines, console_line, device_line
from cellconsole.session.status import Status, moment
from cellconsole.tui.base import BaseApp
from cellconsole.tui.chart import EvidenceChart
from cellconsole.tui.dialogs import Pager, report
from cellconsole.tui.help import key_table
from cellconsole.tui.panel import Evidence, ResultsPanel, TitleBar
from cellconsole.util.errors import ConsoleError
from cellconsole.util.text import inert

_EVERY = 2.0


class WatchApp(BaseApp[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,Q,ctrl+c", "quit"), Binding("g,G", "chart")]

    def __init__(self, read: Callable[[], Status], named: Callable[[int], list[str]] | None = None) -> None:
        super().__init__()
        self._read, self._named = read, named
        self._drawn: dict[str, object] = {}

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Not Textual's own, which would let a read-only account save a screenshot on this machine."""
        yield SystemCommand("Light or dark", "Change the theme.", self.action_toggle_dark)
        yield SystemCommand("Quit", "The session goes on.", self.action_quit)

    def compose(self) -> ComposeResult:
        yield TitleBar()
        yield Static(id="liveness")
        with VerticalScroll(id="watched"):
            yield ResultsPanel()
            yield Static(id="named") if self._named else EvidenceChart()
        yield Static(id="devices")
        yield Static("Read-only · G chart · Q quits · F1 help", id="footer")

    def on_mount(self) -> None:
        self.call_after_refresh(self.look)
        self.set_interval(_EVERY, self.look)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.height < 28, "short")

    def action_chart(self) -> None:
        status = self.screen_stack[0].query_one(ResultsPanel).status
        if status and not isinstance(self.screen, Pager):
            self.push_screen(Pager("Evidence", Evidence(status)))

    def action_help(self) -> None:
        if not isinstance(self.screen, Pager):
            self.push_screen(
                Pager(
                    "Watching takes no lock and cannot affect the session",
                    key_table({"G": "The chart.", "Q": "Quit."}),
                )
            )

    async def look(self) -> None:
        if not self.is_running:  # A closing app takes its widgets away first.
            return None
        screen = self.screen_stack[0]
        try:
            status = self._read()
        except ConsoleError as error:
            return self._liveness(f"No data. {error}", trouble=True)
        waiting = status["alert"] if status["console"] == "running" else None
        line = console_line(status) + (f" Waiting for the operator: {waiting}" if waiting else "")
        causes = cause_lines(status)
        trouble = status["console"] == "dead" or bool(waiting or causes)
        self._liveness(" ".join([line, *causes]), trouble=trouble)
        devices = device_line(status) if status["console"] == "running" else ""
        if self._changed("devices", devices):
            screen.query_one("#devices", Static).update(Text(inert(devices)), layout=False)
        if self._changed("results", moment(status)):
            screen.query_one(TitleBar).show(status)
            screen.query_one(ResultsPanel).show(status)
            if self._named:
                screen.query_one("#named", Static).update(report(self._named(max(self.size.width - 6, 40))))
            else:
                await screen.query_one(EvidenceChart).show(status)
        return None

    def _liveness(self, line: str, *, trouble: bool) -> None:
        widget = self.screen_stack[0].query_one("#liveness", Static)
        if self._changed("liveness", line):
            widget.update(
                Text(inert(line)), layout=self._changed("rows", len(line) // max(self.size.width - 12, 1))
            )
            widget.set_class(trouble, "trouble")

    def _changed(self, name: str, value: object) -> bool:
        before, self._drawn[name] = self._drawn.get(name), value
        return before != value
