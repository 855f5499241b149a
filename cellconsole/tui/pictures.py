"""The live camera and the protocol's photo, drawn in half blocks."""

import time
from collections.abc import Callable
from functools import cache, lru_cache, partial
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


class Picture(Widget):
    """An RGB array, two pixels to a character. Only the rows that change are drawn again."""

    def __init__(self) -> None:
        super().__init__()
        self._picture: Any = None
        self._rows: list[list[int]] = []

    def draw(self, source: Callable[[int, int], Any]) -> None:
        """`source` is given the room in pixels, and gives a picture that fits it, or None."""
        frame = source(self.size.width, self.size.height * 2)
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


class Photo(Picture):
    """The protocol's picture of the scene. It takes no room while there is none."""

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._path = path
        self.display = path is not None

    def show(self, path: Path | None) -> None:
        if path != self._path:
            self._path, self.display = path, path is not None
            self.on_resize()

    def on_resize(self) -> None:
        if self._path and self.size.area:
            self.draw(partial(_photo, self._path))


class Preview(Picture):
    """The live camera, with the still `overlay` blended in."""

    def __init__(self, frames: Frames) -> None:
        super().__init__()
        self.overlay: Path | None = None
        self.robot_moves = False
        self._frames = frames
        self._still_until = 0.0

    def on_mount(self) -> None:
        self.set_interval(1 / _FPS, self.fetch)

    def give_way(self) -> None:
        """Skip a frame that is due now: drawing it would hold up a command on its way to the wire."""
        self._still_until = time.monotonic() + _GIVES_WAY

    def fetch(self) -> None:
        if (
            time.monotonic() >= self._still_until
            and self.display
            and self.size.area
            and self.screen.is_current
        ):
            self.draw(lambda width, height: self._frames(width, height, self.overlay))


def _photo(path: Path, width: int, height: int) -> Any:
    from cellconsole.video.picture import preview, read_jpeg  # Too slow to import before the first frame.

    picture = read_jpeg(path)
    return None if picture is None else preview(picture, width, height, None)


@lru_cache(4096)
def _half_blocks(upper: int, lower: int) -> Segment:
    return Segment("▀", Style.from_color(_colour(upper), _colour(lower)))


@cache
def _colour(code: int) -> Color:
    """Four bits of each channel. With more, every frame brings new styles, which are slow to draw."""
    return Color.from_rgb(*(17 * (code >> shift & 15) for shift in (8, 4, 0)))
