"""The geometry elements: italic, curve and perspective."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from unletter.imaging.pixels import resized
from unletter.imaging.regions import Box, Region
from unletter.training.style import Style
from unletter_synth.rendering.chance import pick, signed
from unletter_synth.rendering.colours import clouds
from unletter_synth.rendering.layout import Lettering


def _framed(outlines: list[np.ndarray]) -> tuple[Box, list[Region]]:
    frame = Box.around(np.concatenate(outlines)).grown(3)
    return frame, [Region((points - frame[:2]).astype(np.float32)) for points in outlines]


def projected(lettering: Lettering, matrix: np.ndarray) -> Lettering:
    outlines = [cv2.perspectiveTransform(line.polygon[None], matrix)[0] for line in lettering.lines]
    frame, lines = _framed(outlines)
    shift = np.array([[1, 0, -frame.left], [0, 1, -frame.top], [0, 0, 1]])
    return Lettering(
        cv2.warpPerspective(lettering.ink, shift @ matrix, (frame.width, frame.height)), lines
    )


def bent(lettering: Lettering, radians: float) -> Lettering:
    """Set along an arc: an arch for a positive angle, a bowl for a negative one."""
    height, width = lettering.ink.shape
    radius = math.copysign(max(width / abs(radians), 1.5 * height), radians)

    def forward(points: np.ndarray) -> np.ndarray:
        angle, reach = (points[:, 0] - width / 2) / radius, radius - (points[:, 1] - height / 2)
        return np.stack([reach * np.sin(angle), radius - reach * np.cos(angle)], 1)

    frame, lines = _framed([forward(line.polygon) for line in lettering.lines])
    x = np.arange(frame.left, frame.right, dtype=np.float32)[None]
    y = radius - np.arange(frame.top, frame.bottom, dtype=np.float32)[:, None]
    sign = math.copysign(1, radius)
    across = np.arctan2(sign * x, sign * y) * radius + width / 2
    down = radius - sign * np.sqrt(x * x + y * y) + height / 2
    return Lettering(cv2.remap(lettering.ink, across, down, cv2.INTER_LINEAR), lines)


def turned(lettering: Lettering, radians: float) -> Lettering:
    cos, sin = math.cos(radians), math.sin(radians)
    return projected(lettering, np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))


def wobbled(lettering: Lettering, rng: Generator, em: int) -> Lettering:
    """As if drawn by hand: letters that lean, swell and leave their baseline."""
    reach = round(rng.uniform(0.06, 0.22) * em)
    ink = cv2.copyMakeBorder(lettering.ink, *[reach] * 4, cv2.BORDER_CONSTANT)
    rows, columns = np.indices(ink.shape, np.float32)
    across, down = (
        (clouds(rng, len(ink), ink.shape[1], 0.8 * em) - 0.5) * (2 * reach) for _ in range(2)
    )
    lines = (line.mapped(1, (reach, reach)).grown(reach / 3)[0] for line in lettering.lines)
    return Lettering(cv2.remap(ink, columns + across, rows + down, cv2.INTER_LINEAR), [*lines])


def shaped(lettering: Lettering, style: Style, rng: Generator) -> Lettering:
    slant, arc, turn = (
        rng.uniform(0.15, 0.35),
        signed(rng, 0.25, 2.2),
        signed(rng, pick(rng, (0.015, 0.2)), 0.9),
    )
    tilt = rng.uniform(-0.3, 0.3, 2)
    if style.italic:
        lettering = projected(lettering, np.array([[1, -slant, 0], [0, 1, 0], [0, 0, 1]]))
    if style.curve:
        lettering = bent(lettering, arc)
    if style.perspective:
        height, width = lettering.ink.shape
        cos, sin = math.cos(turn), math.sin(turn)
        view = np.array([[cos, -sin, 0], [sin, cos, 0], [*tilt / max(height, width), 1]])
        centre = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])
        lettering = projected(lettering, view @ centre)
    return lettering


def rescaled(lettering: Lettering, across: float, down: float) -> Lettering:
    height, width = lettering.ink.shape
    ink = resized(lettering.ink, round(width * across), round(height * down))
    scale = ink.shape[1] / width, ink.shape[0] / height
    return Lettering(ink, [line.mapped(scale) for line in lettering.lines])
