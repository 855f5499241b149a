"""The library's Sixel widget, changed so that the screen never waits for a picture to be encoded.

Importing this asks the terminal what it can draw: see `terminal_graphics` in `pictures.py`.
"""

import asyncio
import time
from typing import Any

from textual import work
from textual.app import ComposeResult
from textual_image.widget import sixel

from cellconsole.tui.sixel_encoder import SixelEncoder

_REST = 4  # Times as long as the last picture took to encode.
_LONGEST_REST = 1.0  # Seconds. The first picture also waits for the encoder to start.
_ENCODER = SixelEncoder()


class SixelPicture(sixel.Image, Renderable=sixel._NoopRenderable):
    """A picture that appears once it is encoded. Until then, the one before it stays on the terminal."""

    def compose(self) -> ComposeResult:
        yield _Drawer(self.image)

    @property
    def resting(self) -> bool:
        """Whether the last picture is being encoded, or just was. So a slow PC draws fewer of them."""
        return any(time.monotonic() < drawer.rests_until for drawer in self.query(_Drawer))

    def draw_over(self, image: Any) -> None:
        """Show an image of the same size. Setting `image` would blank the last one first, and flicker."""
        for drawer in self.query(_Drawer):
            drawer.image = image
            drawer.refresh()


class _Drawer(sixel._ImageSixelImpl):
    rests_until = 0.0

    def _image_to_sixels(self, image: Any, sixel_options: Any = None, background: Any = None) -> str:
        """The library calls this while it draws, and caches the answer, which `_encode` then replaces."""
        self.rests_until = float("inf")
        self._encode(image, sixel_options, background)
        return ""

    @work(exclusive=True, description="encoding")
    async def _encode(self, *arguments: object) -> None:
        began = time.monotonic()
        sixels = await asyncio.to_thread(_ENCODER.encode, *arguments)
        now = time.monotonic()
        self.rests_until = now + min(_REST * (now - began), _LONGEST_REST)
        if self._cached_sixels:
            self._cached_sixels = self._cached_sixels._replace(sixel_data=sixels)
            self.refresh()
