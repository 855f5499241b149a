"""A reference photo, drawn in half blocks."""

from functools import lru_cache
from pathlib import Path

from rich.color import Color
from rich.console import Console, ConsoleOptions, RenderResult
from rich.style import Style
from rich.text import Text

_MOST_ROWS = 18


class Photo:
    """It fits the room that it is given."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield _drawn(self._path, options.max_width, options.height or _MOST_ROWS)


@lru_cache(maxsize=8)
def _drawn(path: Path, width: int, height: int) -> Text:
    from cellconsole.video.picture import preview, read_jpeg

    if (picture := read_jpeg(path)) is None or min(width, height) < 1:
        return Text("The photo cannot be read.")
    rows = preview(picture, width, 2 * height, None).tolist()
    lines = (
        Text.assemble(
            *(
                ("▀", Style.from_color(Color.from_rgb(*a), Color.from_rgb(*b)))
                for a, b in zip(up, down, strict=True)
            )
        )
        for up, down in zip(rows[::2], rows[1::2], strict=False)
    )
    return Text("\n", no_wrap=True).join(lines)
