"""Building the runner after the screen is first drawn, since its drivers and statistics import slowly."""

import gc
from collections.abc import Callable
from threading import Event, Thread
from typing import TYPE_CHECKING, Self

from cellconsole.runner.commands import OperatorCommand, Press
from cellconsole.runner.steps import Action
from cellconsole.runner.view import HistoryEntry, View

if TYPE_CHECKING:
    from cellconsole.runner.runner import Runner

_FIRST_FRAME_PATIENCE = 1.0


class PendingRunner:
    """Stands in for the runner while that is built on another thread, and then forwards to it.

    Use it as a context manager. Leaving it closes the runner, and raises any error that it met.
    """

    def __init__(self, build: Callable[[], "Runner"], first: list[OperatorCommand]) -> None:
        self.runner: Runner | None = None
        self.drawn = Event()
        self.on_change: Callable[[], object] = lambda: None
        self._build, self._first = build, first
        self._closing = False
        self._left = Event()
        self._failure: Exception | None = None
        self._thread = Thread(target=self._hold, name="opening")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    @property
    def view(self) -> View | None:
        return self.runner.view if self.runner else None

    @property
    def finished(self) -> bool:
        return self.runner.finished if self.runner else self._failure is not None

    def send(self, command: OperatorCommand) -> None:
        """Forward a command. Until the runner exists, every command but a close is dropped."""
        self._closing |= isinstance(command, Press) and command.action is Action.CLOSE
        if self.runner:
            self.runner.send(command)

    def history(self, search: str = "") -> list[HistoryEntry]:
        return self.runner.history(search) if self.runner else []

    def _hold(self) -> None:
        self.drawn.wait(_FIRST_FRAME_PATIENCE)
        try:
            runner = self._build()
            gc.freeze()  # Or each full collection walks every library, and can hold up an abort by 0.1 s.
            runner.on_change, self.runner = self.on_change, runner
            for command in [*self._first, *[Press(Action.CLOSE)] * self._closing]:
                runner.send(command)
            with runner:
                self._left.wait()
        except Exception as error:
            self._failure = error
            self.on_change()
