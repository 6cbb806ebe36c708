"""What speaks for and against each candidate being a line of text, as numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from unletter.finding.line import Line
from unletter.finding.locator import Level
from unletter.imaging.patches import patches
from unletter.imaging.pixels import difference
from unletter.imaging.regions import Box, Region, neighbours, share_inside
from unletter.models.session import Model

BEST_SEEN = 30
"""The height, in a level's pixels, at which the locator judges a line best."""
UNLIKE = 1.8
"""Lines whose heights differ by more are not of one size."""
SMALLEST_PAGE = 150_000
INK_UNKNOWN = np.zeros(6)


@dataclass(frozen=True)
class Candidate:
    line: Line
    evidence: np.ndarray
    """All but the ink's."""


def _logit(chance: float) -> float:
    return math.log((chance + 0.004) / (1.004 - chance)) / 3


def _looks(line: Line, levels: Sequence[Level], index: int, frame: Box) -> tuple[list[float], Line]:
    """What the locator sees in it at its level, at the one finer and at the one coarser."""
    finer, own, coarser = (
        levels[i].means(line) if 0 <= i < len(levels) else np.full(4, -1.0)
        for i in (index - 1, index, index + 1)
    )
    # The decision is fitted on pages. A small picture is judged as a part of one.
    coarser, area = own if len(levels) == 1 else coarser, max(frame.area, SMALLEST_PAGE)
    numbers = [
        *map(_logit, (line.located or own[0], *own[:3])),
        finer[0],
        coarser[0],
        math.log(line.thickness * levels[index].scale[0] / 12),
        math.log(line.thickness / 30),
        math.log(line.area / line.thickness**2),
        math.log(line.area / area * 100) / 2,
        line.area / max(1, cv2.contourArea(cv2.convexHull(line.polygon))),
        line.box.within(frame.grown(-2)) != line.box,
    ]
    return numbers, replace(line, overlay=float(own[3]) if len(own) > 3 else None)


def _company(line: Line, near: Sequence[Line]) -> list[float]:
    """Whether it holds smaller lines, lies in a larger one, or stands beside one of its size."""
    sure = [other for other in near if other.located > 0.8]
    smaller = [r for r in sure if r.thickness * UNLIKE < line.thickness]
    larger = [r for r in sure if r.thickness > UNLIKE * line.thickness]
    alike = (
        r
        for r in near
        if max(r.thickness, line.thickness) < UNLIKE * min(r.thickness, line.thickness)
    )
    beside = (
        r.located
        for r in alike
        if r.box.within(line.box).area < 0.4 * min(r.box.area, line.box.area)
    )
    return [
        share_inside(line, smaller) ** 0.5 if smaller else 0,
        share_inside(line, larger) if larger else 0,
        max(beside, default=0) ** 4,
    ]


def candidates(levels: Sequence[Level], boxes: Sequence[Line], frame: Box) -> list[Candidate]:
    """The locator's lines at every level, and then the `boxes`."""
    heights = np.array([2 * level.scale[0] / BEST_SEEN for level in levels])
    placed = [(line, index) for index, level in enumerate(levels) for line in level.lines()]
    placed += [(box, int(np.abs(np.log(heights * box.thickness)).argmin())) for box in boxes]
    lines = [line for line, _ in placed]
    sureness, found = np.array([line.located for line in lines]) ** 8, []
    for own, ((line, index), near) in enumerate(zip(placed, neighbours(lines, 2), strict=True)):
        looks, line = _looks(line, levels, index, frame)
        elsewhere = math.tanh((sureness.sum() - sureness[own]) / 4)
        company = _company(line, [lines[other] for other in near])
        found.append(Candidate(line, np.array([*looks, *company, elsewhere])))
    return found


def ink_evidence(eraser: Model, image: np.ndarray, line: Region) -> np.ndarray:
    """How much ink the eraser sees in it, how surely, and how far erasing would change it."""
    patch = next(patches([line], Box.of(image)), None)
    if patch is None or not (inside := patch.mask([line])).any():
        return INK_UNKNOWN
    crop = patch.crop(image)
    fill, hole, *_ = eraser.run(crop, region=inside, forced=np.zeros_like(inside))
    hole, change = hole[..., 0], difference(fill, crop * np.float32(1 / 255))
    planes = hole, hole * (1 - hole), hole * change, (1 - hole) * change
    share, doubt, removed, left = (cv2.mean(plane, inside)[0] for plane in planes)
    within = share * cv2.countNonZero(inside) / (hole.sum() + 1)
    return np.array(
        [1, 2 * share**0.5, 4 * doubt / (share + 0.01), 3 * removed**0.5, 4 * left**0.5, within]
    )
