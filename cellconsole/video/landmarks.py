"""Whether a picture shows the same view as a reference.

The reference is cut into tiles, and each tile with detail is looked for near its old place. An arm or a
part disturbs some neighbouring tiles; a knocked camera carries tiles all over the frame the same way.
"""

import numpy as np

from cellconsole.video.libraries import cv2
from cellconsole.video.picture import Picture, resized

# In pixels of a copy that is WIDTH wide.
WIDTH = 256
TILE = 24
REACH = 24
SLACK = 3

DETAIL = 0.012  # The least contrast of a usable tile, as a share of its brightness.
MATCH = 0.7


def _detail(picture: Picture, height: int) -> Picture:
    """Edges on a logarithmic scale, where a change of lighting only adds a smooth term that drops out."""
    grey = resized(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), WIDTH, height)
    level = np.log(grey.astype(np.float32) + 16)
    detail: Picture = cv2.GaussianBlur(level, (0, 0), 1) - cv2.GaussianBlur(level, (0, 0), 3)
    # Limited, so that one hard shadow cannot outweigh the rest of its tile.
    return np.asarray(np.clip(detail, -0.1, 0.1))


def _aspect(picture: Picture) -> float:
    return float(picture.shape[0] / picture.shape[1])


class Landmarks:
    def __init__(self, reference: Picture) -> None:
        self._aspect = _aspect(reference)
        self._height = max(TILE, round(WIDTH * self._aspect))
        detail = _detail(reference, self._height)
        grid = [
            (y, x)
            for y in range(self._height % TILE // 2, self._height - TILE + 1, TILE)
            for x in range(WIDTH % TILE // 2, WIDTH - TILE + 1, TILE)
        ]
        tiles = {(y, x): detail[y : y + TILE, x : x + TILE] for y, x in grid}
        self._tiles = {place: tile for place, tile in tiles.items() if tile.std() > DETAIL}
        # Over a blank table the only detail is the arm's, and losing all of that proves nothing.
        centres = ((y + TILE // 2, x + TILE // 2) for y, x in self._tiles)
        quarters = {(4 * y // self._height, 4 * x // WIDTH) for y, x in centres}
        corners = quarters & {(0, 0), (0, 3), (3, 0), (3, 3)}
        self._has_background = len(corners) >= 3 or len(self._tiles) > len(grid) / 2

    def moved(self, picture: Picture) -> bool:
        if abs(_aspect(picture) / self._aspect - 1) > 0.02:
            return True
        places = np.array(list(self._tiles))
        if not self._widespread(places):
            return False
        padded = np.pad(_detail(picture, self._height), REACH)
        span = TILE + 2 * REACH
        scores = np.array(
            [
                cv2.matchTemplate(padded[y : y + span, x : x + span], tile, cv2.TM_CCOEFF_NORMED)
                for (y, x), tile in self._tiles.items()
            ]
        )
        near = slice(REACH - SLACK, REACH + SLACK + 1)
        at_rest = scores[:, near, near].max(axis=(1, 2))
        if self._has_background and np.mean(at_rest > MATCH) < 0.2:
            return True
        # A straight edge matches all along itself, so only a tile that prefers one place has a vote.
        gains = scores - at_rest[:, None, None]
        carried = (scores > MATCH) & (gains > 0.1)
        y, x = np.unravel_index(carried.sum(axis=0).argmax(), carried.shape[1:])
        stayed = (at_rest > MATCH) & (gains[:, y, x] < -0.1)
        return bool(carried[:, y, x].sum() > 2 * stayed.sum()) and self._widespread(places[carried[:, y, x]])

    def _widespread(self, places: Picture) -> bool:
        """Detail in one corner or along one line may be nothing but the arm."""
        if len(places) < 6:
            return False
        down, across = np.ptp(places, axis=0) + TILE
        return bool(down >= self._height / 2 and across >= WIDTH / 2)
