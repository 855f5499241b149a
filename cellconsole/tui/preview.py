"""The live camera, drawn in half blocks."""

import time
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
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
        self._rows: list[list[int]] = []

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
        before, self._picture = self._rows, frame
        self._rows = [] if frame is None else ((frame.astype(int) + 8) // 17 @ (256, 16, 1)).tolist()
        if len(before) != len(self._rows):
            self.refresh()
        for y in {
            at // 2 for at, (old, new) in enumerate(zip(before, self._rows, strict=False)) if old != new
        }:
            self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        if 2 * y + 1 >= len(self._rows):
            return Strip.blank(self.size.width, self.rich_style)
        drawn = list(map(_half_blocks, self._rows[2 * y], self._rows[2 * y + 1]))
        return Strip(
            [Segment(" " * (self.size.width - len(drawn)), self.rich_style), *drawn], self.size.width
        )


@lru_cache(4096)
def _half_blocks(upper: int, lower: int) -> Segment:
    return Segment("▀", Style.from_color(_colour(upper), _colour(lower)))


@cache
def _colour(code: int) -> Color:
    """Four bits of each channel. With more, every frame brings new styles, which are slow to draw."""
    return Color.from_rgb(*(17 * (code >> shift & 15) for shift in (8, 4, 0)))
