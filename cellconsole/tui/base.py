"""What the three apps share: the stylesheet, the themes and the size classes."""

from typing import ClassVar, TypeVar

from rich.console import RenderableType
from textual.app import App
from textual.binding import Binding, BindingType
from textual.geometry import Size

from cellconsole.tui.hangup import terminating_without_terminal
from cellconsole.tui.keyboard import ignore_keys_that_lose_their_alt
from cellconsole.util.errors import CheckError, ConsoleError

Result = TypeVar("Result")


def is_large(size: Size) -> bool:
    return size.width >= 132 and size.height >= 40


class BaseApp(App[Result]):
    CSS_PATH = "cellconsole.tcss"
    TITLE = "cellconsole"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "help", "Help", priority=True),
        Binding("f2", "toggle_dark", "Light or dark", priority=True),
    ]
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.animation_level = "none"
        ignore_keys_that_lose_their_alt()

    @property
    def failure(self) -> Exception | None:
        return self._exception

    def panic(self, *renderables: RenderableType) -> None:
        """Close as a failure. Textual gives no exception if it was the reader of the terminal that failed."""
        self._exception = self._exception or RuntimeError("The terminal's input could not be read.")
        super().panic(*renderables)

    def run_on_terminal(self) -> Result | None:
        """Run until the app exits. If the terminal closes first, the process is told to end."""
        with terminating_without_terminal():
            return self.run()

    def run_to_end(self) -> Result | None:
        """Run on the terminal, and raise whatever made the screen fail."""
        result = self.run_on_terminal()
        if isinstance(self.failure, ConsoleError):
            raise self.failure
        if self.failure:
            raise CheckError(
                f"The screen met an internal error ({type(self.failure).__name__}). Open it again."
            )
        return result

    def _print_error_renderables(self) -> None:
        """Textual would print a traceback with its local variables, which can name a policy."""
