"""The live camera, drawn in half blocks."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

# Width, height and a still to blend in; gives an RGB array that fits, or None.
Frames = Callable[[int, int, Path | None], Any]

_FPS = 8
_GIVES_WAY = 0.05
_NOISE = 10  # Of 255. A pixel that changes by less is left alone, so a still scene is not redrawn.


class Preview(Widget):
    def __init__(self, frames: Frames) -> None:
        super().__init__()
        self.overlay: Path | None = None
        self._frames = frames
        self._picture: Any = None
        self._still_until = 0.0
        self._rows: list[list[list[int]]] = []

    def on_mount(self) -> None:
        self.set_interval(1 / _FPS, self.fetch)

    def give_way(self) -> None:
        """Skip a frame that is due now: drawing it would hold up a command on its way to the wire."""
        self._still_until = time.monotonic() + _GIVES_WAY

    def fetch(self) -> None:
        if time.monotonic() < self._still_until:
            return
        if not self.display or not self.size.area or not self.screen.is_current:
            return
        frame = self._frames(self.size.width, self.size.height * 2, self.overlay)
        if frame is not None and self._picture is not None and frame.shape == self._picture.shape:
            steady = abs(frame.astype(int) - self._picture).max(axis=2) < _NOISE
            frame[steady] = self._picture[steady]
        self._picture, rows = frame, [] if frame is None else frame.tolist()
        if rows != self._rows:
            self._rows = rows
            self.refresh()

    def render_line(self, y: int) -> Strip:
        if 2 * y + 1 >= len(self._rows):
            return Strip.blank(self.size.width, self.rich_style)
        cells = zip(self._rows[2 * y], self._rows[2 * y + 1], strict=True)
        drawn = [
            Segment("▀", Style.from_color(Color.from_rgb(*up), Color.from_rgb(*down))) for up, down in cells
        ]
        return Strip([Segment(" " * (self.size.width - len(drawn)), self.rich_style), *drawn]).simplify()
