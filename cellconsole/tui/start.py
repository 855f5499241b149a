"""The start screen: resume a session, or pick a protocol and a cell, look them over, and lock."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import Screen
from textual.widgets import Input, OptionList, Static

from cellconsole.tui.base import BaseApp
from cellconsole.tui.dialogs import Pager, report
from cellconsole.tui.help import key_table
from cellconsole.tui.lettering import letters
from cellconsole.util.text import inert

# From a protocol and a cell file to the plan and the device check, and whether a session may be locked.
Review = Callable[[Path, Path], tuple[list[str], bool]]


@dataclass(frozen=True)
class Choice:
    action: Literal["resume", "new", "demo"]
    paths: tuple[Path, ...] = ()


class Menu(Screen[int | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, options: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self._options = options

    def compose(self) -> ComposeResult:
        yield Static("Blinded, paired, sequential evaluation of robot policies", id="heading")
        with Vertical(id="menu"):
            yield Static(letters("CELLCONSOLE"), id="name")
            labels = (
                Text.assemble((inert(name), "bold"), "\n", (f"  {inert(about)}", "dim"))
                for name, about in self._options
            )
            yield OptionList(*labels)
        yield Static("↑ ↓ choose · Enter opens · Esc goes back · F1 help", id="footer")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_active:
            self.dismiss(event.option_index)


class FilePicker(Screen[Path | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, what: str, found: Sequence[Path]) -> None:
        super().__init__()
        self._what, self._found = what, found

    def compose(self) -> ComposeResult:
        yield Static(f"New session: which {self._what}?", id="heading")
        with Vertical(id="menu"):
            yield Input(placeholder="Type a path", compact=True)
            if self._found:
                yield OptionList(*(Text(inert(str(path))) for path in self._found))
            else:
                yield Static(f"No {self._what} is in this folder. `cellconsole new` writes one.")
        yield Static("Enter goes on · Tab moves between the list and the path · Esc goes back", id="footer")

    def on_mount(self) -> None:
        self.query_one(Input).cursor_blink = False
        self.query_one(OptionList if self._found else Input).focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_active and event.value.strip():
            self.dismiss(Path(event.value.strip()).expanduser())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self.is_active:
            self.dismiss(self._found[event.option_index])


class Lock(Screen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(False)"),
        Binding("r,R", "review"),
        Binding("l,L", "lock"),
    ]

    def __init__(self, review: Callable[[], tuple[list[str], bool]]) -> None:
        super().__init__()
        self._review = review
        self._checking = self.fit = False

    def compose(self) -> ComposeResult:
        yield Static("New session: the device check and the plan", id="heading")
        with VerticalScroll(id="menu"):
            yield Static(id="review")
        yield Static(id="footer")

    def on_mount(self) -> None:
        self.action_review()

    @work
    async def action_review(self) -> None:
        if self._checking:
            return
        self._checking, self.fit = True, False
        self.query_one("#footer", Static).update("Checking every device. Nothing moves.")
        lines, self.fit = await asyncio.to_thread(self._review)
        self._checking = False
        self.query_one("#review", Static).update(report(lines))
        lock = "L locks this plan, for good" if self.fit else "Put the failures right"
        self.query_one("#footer", Static).update(f"{lock} · R checks again · ↑ ↓ scroll · Esc goes back")

    def action_lock(self) -> None:
        if self.fit and self.is_active:
            self.dismiss(True)


class StartApp(BaseApp[Choice]):
    def __init__(
        self,
        sessions: dict[Path, tuple[str, str]],
        protocols: Sequence[Path],
        cells: Sequence[Path],
        review: Review,
    ) -> None:
        super().__init__()
        self._sessions, self._protocols, self._cells, self._review = sessions, protocols, cells, review

    def action_help(self) -> None:
        if not isinstance(self.screen, Pager):
            keys = {
                "↑ ↓": "Choose.",
                "Enter": "Open.",
                "Esc": "Go back.",
                "L": "Lock a plan that has been checked.",
            }
            self.push_screen(Pager("Nothing here moves the robot", key_table(keys)))

    @work
    async def on_mount(self) -> None:
        options = [
            *self._sessions.values(),
            ("New session", "Pick a protocol and a cell, see the plan and the device check, lock."),
            ("Demo", "The console on a simulated cell."),
        ]
        while (chosen := await self.push_screen_wait(Menu(options))) is not None:
            if chosen < len(self._sessions):
                return self.exit(Choice("resume", (list(self._sessions)[chosen],)))
            if chosen > len(self._sessions):
                return self.exit(Choice("demo"))
            if paths := await self._new_session():
                return self.exit(Choice("new", paths))
        return self.exit()

    async def _new_session(self) -> tuple[Path, Path] | None:
        protocol = await self.push_screen_wait(FilePicker("protocol", self._protocols))
        cell = protocol and await self.push_screen_wait(FilePicker("cell file", self._cells))
        if not (protocol and cell):
            return None
        locked = await self.push_screen_wait(Lock(lambda: self._review(protocol, cell)))
        return (protocol, cell) if locked else None
