"""The live camera and the protocol's photo: real pictures on a Sixel terminal, or else half blocks."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual import work
from textual.app import ComposeResult
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

if TYPE_CHECKING:
    from cellconsole.tui.sixels import SixelPicture

# Width, height and a still to blend in; gives an RGB array that fits, or None.
Frames = Callable[[int, int, Path | None], Any]

_FPS = 8
_GIVES_WAY = 0.05
_NOISE = 10  # Of 255. A pixel that changes by less is left alone, so a still scene is not redrawn.
# A real picture is encoded and sent whole, so it is drawn less often, and only if enough of it has changed.
_REAL_FPS = 3
_REAL_REST = 4  # Times as long as the last one took to draw.
_REAL_CHANGE = 0.001  # The share of its pixels.
_REAL_NOISE = 30
_CELL_WIDTH = 10  # In pixels. The library scales a picture to the terminal's own.

# A remote link may be slow, and tmux claims Sixel whether or not the terminal outside it has any.
_HALF_BLOCKS_ONLY = ("SSH_CONNECTION", "TMUX", "NO_COLOR")

Graphics = type["SixelPicture"]


def terminal_graphics() -> Graphics | None:
    """The widget that shows real pictures, if this terminal has Sixel graphics.

    The library asks the terminal as it is imported, so call this before the screen takes over the input.
    Its Kitty graphics are not used. It sends them from the screen's own thread, which then falls seconds
    behind the robot, and a terminal that lacks their placeholders draws boxes.
    """
    if any(map(os.environ.get, _HALF_BLOCKS_ONLY)) or not shutil.get_terminal_size((0, 0)).lines:
        return None
    logging.getLogger("textual_image").addHandler(logging.NullHandler())  # It warns of a silent terminal.
    from textual_image import renderable

    from cellconsole.tui.sixels import SixelPicture

    return SixelPicture if renderable.Image is renderable.SixelImage else None


class Picture(Widget):
    """An RGB array. Without `graphics`, a character is two pixels, and only changed rows are drawn."""

    def __init__(self, graphics: Graphics | None) -> None:
        super().__init__()
        self._real = graphics() if graphics else None
        self._coarse = False  # Half blocks for now, although the terminal has graphics.
        self._picture: Any = None
        self._rows: list[list[int]] = []

    def compose(self) -> ComposeResult:
        yield from [self._real] if self._real else []

    @property
    def room(self) -> tuple[int, int]:
        """The most pixels that a picture may have, across and down."""
        scale = _CELL_WIDTH if self._real and not self._coarse else 1
        return self.size.width * scale, self.size.height * 2 * scale

    def draw(self, source: Callable[[int, int], Any]) -> None:
        """`source` is given the room in pixels, and gives a picture that fits it, or None."""
        if self._real and not self._coarse:
            self._draw_real(self._real, source(*self.room))
        else:
            self._draw_blocks(source(*self.room))

    def _draw_real(self, widget: "SixelPicture", frame: Any) -> None:
        from PIL import Image

        before = self._picture
        if frame is None or before is None or frame.shape != before.shape or not widget.children:
            self._picture = frame
            if frame is not before:
                widget.image = None if frame is None else Image.fromarray(frame)
        elif (abs(frame[::2, ::2].astype("int16") - before[::2, ::2]) > _REAL_NOISE).mean() > _REAL_CHANGE:
            self._picture = frame
            widget.draw_over(Image.fromarray(frame))

    def _draw_blocks(self, frame: Any) -> None:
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
        # Cut to the width: until the next frame, the rows may be those of a wider layout.
        drawn = list(map(_half_blocks, self._rows[2 * y], self._rows[2 * y + 1]))[: self.size.width]
        return Strip(
            [Segment(" " * (self.size.width - len(drawn)), self.rich_style), *drawn], self.size.width
        )


class Photo(Picture):
    """The protocol's picture of the scene. It takes no room while there is none."""

    def __init__(self, graphics: Graphics | None, path: Path | None = None) -> None:
        super().__init__(graphics)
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

    def __init__(self, graphics: Graphics | None, frames: Frames) -> None:
        super().__init__(graphics)
        self.overlay: Path | None = None
        self._frames = frames
        self._still_until = 0.0

    def on_mount(self) -> None:
        self.set_interval(1 / _FPS, self.fetch)

    def keep_coarse(self, coarse: bool) -> None:
        """While the robot moves, no real picture may hold up the abort key, the clock or the band."""
        if self._real and coarse != self._coarse:
            self._coarse, self._real.display = coarse, not coarse
            self._picture, self._rows, self._still_until = None, [], 0.0
            self.refresh()

    def give_way(self) -> None:
        """Skip a frame that is due now: drawing it would hold up a command on its way to the wire."""
        self._still_until = max(self._still_until, time.monotonic() + _GIVES_WAY)

    def fetch(self) -> None:
        shown = self.display and self.size.area and self.screen.is_current
        if not shown or time.monotonic() < self._still_until:
            return
        if not self._real or self._coarse:
            self._draw_blocks(self._frames(*self.room, self.overlay))
        elif not self._real.resting:
            self._still_until = float("inf")
            self._fetch_real()

    @work(exclusive=True)
    async def _fetch_real(self) -> None:
        """Scaling a frame to this size takes about 10 ms, for which a start key must not wait."""
        frame = await asyncio.to_thread(self._frames, *self.room, self.overlay)
        if self._real and not self._coarse:
            began = time.monotonic()
            self._draw_real(self._real, frame)
            self.call_after_refresh(self._rest, began)

    def _rest(self, began: float) -> None:
        """A slow PC or terminal gets fewer real pictures, so that the screen stays free for the keys."""
        now = time.monotonic()
        self._still_until = 0.0 if self._coarse else now + max(1 / _REAL_FPS, _REAL_REST * (now - began))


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
