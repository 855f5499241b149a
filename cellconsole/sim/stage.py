"""What the simulated cell looks like at any moment.

Positions are in a side view 16 units wide and 9 high, with y pointing down.
"""

import random
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

Act = Literal["place", "drop", "miss"]
Xy = tuple[float, float]

WIDTH, HEIGHT = 16.0, 9.0
TABLE = 7.9
PART_SIZE = 1.7
TRAY_LEFT, TRAY_RIGHT, TRAY_RIM, TRAY_FLOOR = 10.8, 14.8, 5.9, 7.3

_ON_TABLE = TABLE - PART_SIZE / 2
_IN_TRAY = TRAY_FLOOR - PART_SIZE / 2
_TRAY_X = (TRAY_LEFT + TRAY_RIGHT) / 2
_CARRY = 4.6
_DROP_X = 8.9
_HOME = (7.4, 4.0)
_OPEN = PART_SIZE + 0.6


@dataclass(frozen=True)
class Pose:
    grip: Xy
    """The point between the fingertips."""
    gap: float
    """The distance between the fingers."""
    part: Xy
    """The centre of the part."""
    stopped: bool = False


_Keyframe = tuple[float, Pose]


def _spot(scene: int) -> Xy:
    return random.Random(scene).uniform(5.3, 6.7), _ON_TABLE


def _script(act: Act, start: Pose, spot: Xy) -> list[_Keyframe]:
    def holding(at: Xy) -> Pose:
        return Pose(at, PART_SIZE, at)

    above, over_tray, in_tray = (spot[0], _CARRY), (_TRAY_X, _CARRY), (_TRAY_X, _IN_TRAY)
    reach = [(0.0, replace(start, part=spot)), (0.15, Pose(above, _OPEN, spot))]
    if act == "miss":
        beside = (spot[0] + 2.4, _ON_TABLE)
        return [
            *reach,
            (0.22, Pose((beside[0], _CARRY + 0.6), _OPEN, spot)),
            (0.30, Pose(beside, _OPEN, spot)),
            (0.37, Pose(beside, 0.0, spot)),
            (0.50, Pose((beside[0], _CARRY), 0.0, spot)),
            (0.75, Pose(over_tray, 0.0, spot)),
            (0.85, Pose(in_tray, 0.0, spot)),
            (0.90, Pose(in_tray, _OPEN, spot)),
            (1.00, Pose(over_tray, _OPEN, spot)),
        ]
    midway = (_DROP_X, _CARRY - 0.5)
    carry = [
        *reach,
        (0.30, Pose(spot, _OPEN, spot)),
        (0.37, holding(spot)),
        (0.50, holding(above)),
        (0.62, holding(midway)),
    ]
    if act == "drop":
        fallen = (_DROP_X, _ON_TABLE)
        return [
            *carry,
            (0.64, Pose(midway, _OPEN, midway)),
            (0.72, Pose(midway, _OPEN, fallen)),
            (1.00, Pose(over_tray, _OPEN, fallen)),
        ]
    return [
        *carry,
        (0.75, holding(over_tray)),
        (0.85, holding(in_tray)),
        (0.90, Pose(in_tray, _OPEN, in_tray)),
        (1.00, Pose(over_tray, _OPEN, in_tray)),
    ]


def _blend(a: Pose, b: Pose, share: float) -> Pose:
    eased = share * share * (3 - 2 * share)

    def mix(p: float, q: float) -> float:
        return p + (q - p) * eased

    return Pose(
        (mix(a.grip[0], b.grip[0]), mix(a.grip[1], b.grip[1])),
        mix(a.gap, b.gap),
        (mix(a.part[0], b.part[0]), mix(a.part[1], b.part[1])),
    )


def _sample(script: Sequence[_Keyframe], progress: float) -> Pose:
    for (begin, a), (end, b) in pairwise(script):
        if progress < end:
            return _blend(a, b, (progress - begin) / (end - begin))
    return script[-1][1]


class Stage:
    """The simulated robot directs it and any number of cameras watch it, each from its own thread."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._spot = _spot(0)
        self._stopped = False
        self._begin([(1.0, Pose(_HOME, _OPEN, self._spot))], 0.0)

    def reset(self, scene: int, seconds: float) -> None:
        """Send the arm home and put the part on the spot of this scene."""
        with self._lock:
            self._spot = _spot(scene)
            start = replace(self.pose(), part=self._spot)
            self._begin([(0.0, start), (1.0, Pose(_HOME, _OPEN, self._spot))], seconds)

    def play(self, act: Act, seconds: float) -> None:
        """Act out one attempt. Its last pose stays."""
        with self._lock:
            self._begin(_script(act, self.pose(), self._spot), seconds)

    def freeze(self) -> None:
        """Stop everything where it is, until the next `reset` or `play`."""
        with self._lock:
            self._begin([(1.0, self.pose())], 0.0)

    def lamp(self, stopped: bool) -> None:
        with self._lock:
            self._stopped = stopped

    def pose(self) -> Pose:
        with self._lock:
            progress = (time.monotonic() - self._began) / self._seconds if self._seconds > 0 else 1.0
            return replace(_sample(self._script, progress), stopped=self._stopped)

    def _begin(self, script: Sequence[_Keyframe], seconds: float) -> None:
        self._script, self._seconds, self._began = script, seconds, time.monotonic()
