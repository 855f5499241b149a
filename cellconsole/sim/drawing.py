"""Draws a pose as a camera beside the simulated cell would see it."""

import math
import random
from functools import lru_cache
from itertools import cycle

import cv2
import numpy as np
from numpy.typing import NDArray

from cellconsole.sim.stage import (
    HEIGHT,
    PART_SIZE,
    TABLE,
    TRAY_FLOOR,
    TRAY_LEFT,
    TRAY_RIGHT,
    TRAY_RIM,
    WIDTH,
    Pose,
    Xy,
)

Image = NDArray[np.uint8]
_Bgr = tuple[int, int, int]

_PART, _TRAY, _TRAY_INSIDE = (0, 215, 255), (255, 130, 20), (125, 55, 10)
_SHELL, _STEEL, _JOINT = (205, 200, 195), (140, 135, 130), (62, 58, 55)
_WALLS = ((44, 36, 30), (30, 46, 32), (42, 30, 48), (28, 38, 50))
_SHOULDER, _LINK, _HAND = (2.3, 6.4), 5.7, 1.9
_SUBPIXEL_BITS = 4


def _shade(colour: _Bgr, factor: float) -> _Bgr:
    blue, green, red = (min(255, round(channel * factor)) for channel in colour)
    return blue, green, red


def _elbow(wrist: Xy) -> Xy:
    """The elbow-up solution for two links of equal length."""
    dx, dy = wrist[0] - _SHOULDER[0], wrist[1] - _SHOULDER[1]
    angle = math.atan2(dy, dx) - math.acos(min(1.0, math.hypot(dx, dy) / (2 * _LINK)))
    return _SHOULDER[0] + _LINK * math.cos(angle), _SHOULDER[1] + _LINK * math.sin(angle)


class _Pen:
    """Draws anti-aliased shapes in the stage's units."""

    def __init__(self, image: Image, mirrored: bool) -> None:
        self._image, self._mirrored = image, mirrored
        self._sx, self._sy = image.shape[1] / WIDTH, image.shape[0] / HEIGHT

    def polygon(self, corners: list[Xy], colour: _Bgr) -> None:
        points = np.array([self._fixed(corner) for corner in corners], np.int32)
        cv2.fillConvexPoly(self._image, points, colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def box(self, left: float, top: float, right: float, bottom: float, colour: _Bgr) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def disc(self, centre: Xy, radius: float, colour: _Bgr) -> None:
        axes = round(radius * self._sx * 2**_SUBPIXEL_BITS), round(radius * self._sy * 2**_SUBPIXEL_BITS)
        cv2.ellipse(
            self._image, self._fixed(centre), axes, 0, 0, 360, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS
        )

    def link(self, a: Xy, b: Xy, radius_a: float, radius_b: float, colour: _Bgr) -> None:
        nx, ny = (a[1] - b[1]) / math.dist(a, b), (b[0] - a[0]) / math.dist(a, b)
        edges = ((a, radius_a), (b, radius_b), (b, -radius_b), (a, -radius_a))
        self.polygon([(x + nx * radius, y + ny * radius) for (x, y), radius in edges], colour)

    def label(self, text: str, centre: Xy, width: float, colour: _Bgr) -> None:
        font, thickness = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(self._sy / 20))
        scale = width * min(self._sx, self._sy) / cv2.getTextSize(text, font, 1, thickness)[0][0]
        (wide, high), _ = cv2.getTextSize(text, font, scale, thickness)
        x, y = (value >> _SUBPIXEL_BITS for value in self._fixed(centre))
        cv2.putText(
            self._image, text, (x - wide // 2, y + high // 3), font, scale, colour, thickness, cv2.LINE_AA
        )

    def _fixed(self, point: Xy) -> tuple[int, int]:
        x = WIDTH - point[0] if self._mirrored else point[0]
        return round(x * self._sx * 2**_SUBPIXEL_BITS), round(point[1] * self._sy * 2**_SUBPIXEL_BITS)


def _draw_room(pen: _Pen, view: int) -> None:
    wall, chance = _WALLS[view % len(_WALLS)], random.Random(view)
    pen.box(0, 0, WIDTH, HEIGHT, wall)
    # Irregular on purpose: a shift of a periodic fence would look like no shift at all.
    for _ in range(70):
        x, y = chance.uniform(-1, WIDTH), chance.uniform(-1, TABLE)
        right, bottom = x + chance.uniform(0.3, 1.8), y + chance.uniform(0.3, 1.4)
        pen.box(x, y, right, bottom, _shade(wall, chance.uniform(0.45, 1.8)))
    for rail in (1.7, 5.1):
        pen.box(0, rail, WIDTH, rail + 0.07, _shade(wall, 2.1))
    for post in (0.5, 4.3, 9.9, 15.25):
        pen.box(post, 1.4, post + 0.2, TABLE, _shade(wall, 2.4))
    pen.box(0, TABLE, WIDTH, HEIGHT, (70, 70, 72))
    pen.box(0, TABLE, WIDTH, TABLE + 0.14, (125, 125, 128))
    for bolt in (0.6, 1.5, 3.9, 6.2, 7.1, 10.3, 13.4, 15.3):
        pen.disc((bolt, TABLE + 0.6), 0.13, (28, 28, 28))
    pen.box(TRAY_LEFT, TRAY_RIM, TRAY_RIGHT, TABLE, _TRAY)
    pen.box(TRAY_LEFT + 0.55, TRAY_RIM, TRAY_RIGHT - 0.55, TRAY_FLOOR, _TRAY_INSIDE)
    x, y = _SHOULDER
    pen.polygon([(x - 0.65, y), (x + 0.65, y), (x + 1.0, TABLE), (x - 1.0, TABLE)], _STEEL)
    pen.box(x - 1.3, TABLE - 0.3, x + 1.3, TABLE, _shade(_STEEL, 0.75))
    pen.box(10.3, 0.25, 14.5, 1.2, (18, 18, 18))
    pen.label("SIMULATED", (12.4, 0.72), 3.7, (235, 235, 235))


def _draw_lamp(pen: _Pen, stopped: bool) -> None:
    pen.box(14.95, 0.3, 15.75, 1.2, (40, 40, 255) if stopped else (25, 25, 65))
    pen.box(14.95, 1.25, 15.75, 2.1, (25, 55, 25) if stopped else (70, 215, 60))


def _draw_part(pen: _Pen, centre: Xy) -> None:
    (x, y), half = centre, PART_SIZE / 2
    pen.box(x - half, y - half, x + half, y + half, _PART)
    pen.disc(centre, 0.25, _shade(_PART, 0.8))


def _draw_arm(pen: _Pen, pose: Pose) -> None:
    x, y = pose.grip
    wrist = (x, y - _HAND)
    elbow = _elbow(wrist)
    pen.link(_SHOULDER, elbow, 0.55, 0.4, _shade(_SHELL, 0.88))
    pen.link(elbow, wrist, 0.42, 0.27, _SHELL)
    palm, half = y - PART_SIZE / 2 - 0.1, pose.gap / 2
    pen.box(x - 0.28, wrist[1], x + 0.28, palm, _STEEL)
    for side in (-1, 1):
        inner, outer = x + side * half, x + side * (half + 0.26)
        pen.polygon([(inner, palm), (outer, palm), (outer, y + 0.1), (inner, y + 0.45)], _SHELL)
    pen.box(x - max(half + 0.26, 0.8), palm - 0.34, x + max(half + 0.26, 0.8), palm, _STEEL)
    for joint, radius in ((_SHOULDER, 0.75), (elbow, 0.58), (wrist, 0.42)):
        pen.disc(joint, radius, _SHELL)
        pen.disc(joint, radius * 0.58, _JOINT)


class Painter:
    """One camera's pictures, in BGR. Odd views look from the other side, and views differ in backdrop."""

    def __init__(self, size: tuple[int, int], view: int = 0) -> None:
        width, height = size
        self._mirrored = view % 2 == 1
        self._room: Image = np.zeros((height, width, 3), np.uint8)
        _draw_room(_Pen(self._room, self._mirrored), view)
        # JPEG discards faint noise of single pixels, but keeps that of 4x4 blocks.
        blocks = np.random.default_rng(0).integers(0, 6, (7, height // 4 + 1, width // 4 + 1, 1), np.uint8)
        noise = blocks.repeat(4, axis=1).repeat(4, axis=2)[:, :height, :width].repeat(3, axis=3)
        self._noise = cycle(noise)
        self._scene = lru_cache(1)(self._draw_scene)  # Between episodes, only the noise changes.

    def draw(self, pose: Pose) -> Image:
        return np.asarray(cv2.add(self._scene(pose), next(self._noise)), np.uint8)

    def _draw_scene(self, pose: Pose) -> Image:
        image = self._room.copy()
        pen = _Pen(image, self._mirrored)
        _draw_lamp(pen, pose.stopped)
        _draw_part(pen, pose.part)
        _draw_arm(pen, pose)
        return image

    def darkness(self) -> Image:
        """What the sensor sees with the lens covered."""
        noise: Image = next(self._noise)
        return noise.copy()
