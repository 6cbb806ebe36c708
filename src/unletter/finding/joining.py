"""From candidates that repeat each other to lines that do not overlap, each in one piece."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
import pyclipper

from unletter.finding.evidence import UNLIKE
from unletter.finding.line import Line, Reading
from unletter.imaging.regions import SUBPIXELS, Box, Region, neighbours, region_mask, share_inside

WORD_GAP = 0.8
"""In heights of the line."""
STRAIGHT = 1.3
"""Two pieces are one line if, together, they are hardly higher than the higher one."""
REPEATED, MOSTLY, OVERLAPPING = 0.8, 0.6, 0.15
SURE = 0.9
PARTINGS = (0.5, 0.35, 0.65, 0.2, 0.8)
"""Across an overlap. Of equals, the first is taken."""
LETTER = 0.2
"""The area of its middle half, in squares of the line's height."""


def _together(first: Line, second: Line) -> Line:
    hull = cv2.convexHull(np.concatenate([first.polygon, second.polygon]))[:, 0]
    kinds = [(r.overlay, r.area) for r in (first, second) if r.overlay is not None]
    return Line(
        hull,
        score=max(first.score, second.score),
        located=max(first.located, second.located),
        detected=max(first.detected, second.detected),
        overlay=float(np.average([k for k, _ in kinds], weights=[w for _, w in kinds]))
        if kinds
        else None,
    )


def _height(line: Region) -> float:
    return min(cv2.minAreaRect(line.polygon)[1]) + 1


def _continues(first: Line, second: Line) -> bool:
    low, high = sorted((first.thickness, second.thickness))
    whole = _together(first, second)
    length, *parts = (max(cv2.minAreaRect(r.polygon)[1]) for r in (whole, first, second))
    return (
        high < UNLIKE * low
        and _height(whole) < min(STRAIGHT * max(_height(first), _height(second)), UNLIKE * high)
        and length - sum(parts) < WORD_GAP * high
    )


def _channel(line: Line, inner: Line) -> np.ndarray:
    """A hairline from the inner line to the nearest side: an outline can have no hole."""
    middle, corners = inner.polygon.mean(0), line.polygon
    sides = np.roll(corners, -1, 0) - corners
    shares = ((middle - corners) * sides).sum(1) / (np.square(sides).sum(1) + 1e-6)
    ways = corners + shares.clip(0, 1)[:, None] * sides - middle
    way = ways[(lengths := np.hypot(*ways.T)).argmin()] / (lengths.min() + 1e-6)
    end, across = middle + way * (lengths.min() + 2), way[::-1] * (0.25, -0.25)
    return np.array([middle + across, end + across, end - across, middle - across])


def _less(line: Line, other: Line, is_inside: bool) -> Line | None:
    """None if `other` would cut it in two."""
    clipper = pyclipper.Pyclipper()
    for number, path in enumerate(
        [line.polygon, other.polygon] + [_channel(line, other)] * is_inside
    ):
        points = np.round(path * SUBPIXELS).astype(np.int64)
        points = points if pyclipper.Orientation(points) else points[::-1]
        clipper.AddPath(points, pyclipper.PT_CLIP if number else pyclipper.PT_SUBJECT)
    parts = sorted(
        clipper.Execute(pyclipper.CT_DIFFERENCE, *[pyclipper.PFT_NONZERO] * 2), key=pyclipper.Area
    )
    if (
        not parts
        or sum(abs(pyclipper.Area(p)) for p in parts[:-1]) > 0.1 * other.area * SUBPIXELS**2
    ):
        return None
    polygon = np.array(parts[-1], np.float32) / SUBPIXELS
    return replace(line, polygon=polygon, reading=None, has_bays=line.has_bays or is_inside)


def _marks_crossed(image: np.ndarray, outline: Region, line: Line) -> float:
    """How much the picture varies along the part of an outline that runs through the line."""
    if not (window := outline.box.within(line.box).within(Box.of(image))).area:
        return math.inf
    path = np.zeros((window.height, window.width), np.uint8)
    cv2.polylines(path, [np.rint(outline.polygon - window[:2]).astype(np.int32)], True, 255)
    shades = image[window.slices][path & region_mask([line], window) > 0]
    return float(shades.std(0).sum()) if len(shades) else math.inf


def _parted(line: Line, other: Line, share: float, image: np.ndarray) -> tuple[Line, Line] | None:
    """Rows whose margins overlap part in the gap between them. `share` is of the other's area."""
    if line.thickness > UNLIKE * other.thickness:
        return None
    shrunk = (other.grown(-step * share * other.thickness) for step in PARTINGS)
    cores = (parts[0] for parts in shrunk if len(parts) == 1)
    core = min(cores, key=lambda core: _marks_crossed(image, core, line), default=None)
    rest = _less(line, core, False) if core else None
    other_rest = _less(other, rest, False) if rest else None
    return (rest, other_rest) if rest and other_rest else None


def _stands_alone(inner: Line, line: Line) -> bool:
    """Small print among a title's letters, and not a piece of one of them."""
    is_small = inner.thickness * UNLIKE < line.thickness
    is_sure = inner.score > (0.8 if inner.detected else 0.97)
    return is_small and is_sure and inner.area > 2 * inner.thickness**2


def repeats(line: Line, others: Iterable[Line], read: Callable[[Line], Reading] | None) -> bool:
    """Whether they hold its text already. Small print beside a title is no part of the title.

    Where a box goes on past their end, only reading tells a letter from a bullet.
    """
    near = (r for r in others if r.box.within(line.box).area)
    alike = (r for r in near if r.thickness < UNLIKE * line.thickness)
    covers = [part for r in alike for part in r.grown(0.2 * line.thickness)]
    if not covers or (share := share_inside(line, covers)) < MOSTLY:
        return False
    if line.located or not read:
        return share > REPEATED
    middles = line.grown(-0.25 * line.thickness)
    beyond = sum(part.area * (1 - share_inside(part, covers)) for part in middles)
    return beyond < LETTER * line.thickness**2 or all(
        any(cv2.pointPolygonTest(part.polygon, place, False) >= 0 for part in covers)
        for place in read(line).sure_letters()
    )


def _without_blocks(lines: Sequence[Line]) -> list[Line]:
    """At a coarse scale, several lines pass for one."""

    def is_block(line: Line, near: np.ndarray) -> bool:
        thinner = (lines[n] for n in near if UNLIKE * lines[n].thickness < line.thickness)
        return repeats(line, (r for r in thinner if r.score > SURE), None)

    pairs = zip(lines, neighbours(lines, 0), strict=True)
    return [line for line, near in pairs if not is_block(line, near)]


def _in_one_piece(lines: list[Line]) -> list[Line]:
    homes = list(range(len(lines)))

    def home(index: int) -> int:
        return index if homes[index] == index else home(homes[index])

    for index, near in enumerate(neighbours(lines, WORD_GAP)):
        for other in near:
            first, second = home(index), home(other)
            if first != second and _continues(lines[first], lines[second]):
                lines[first], homes[second] = _together(lines[first], lines[second]), first
    return [line for index, line in enumerate(lines) if homes[index] == index]


def _apart(lines: list[Line], image: np.ndarray) -> list[Line]:
    """A line gives up what a smaller one shares with it, or else takes that one in."""
    lines, gone = sorted(lines, key=lambda line: -line.area), set[int]()
    for index, near in enumerate(neighbours(lines, 0)):
        for other in near[near > index] if index not in gone else ():
            if other in gone or (share := share_inside(lines[other], [lines[index]])) < OVERLAPPING:
                continue
            if share < 0.5 and (parts := _parted(lines[index], lines[other], share, image)):
                lines[index], lines[other] = parts
                continue
            is_own = share < 0.9 or _stands_alone(lines[other], lines[index])
            if is_own and (rest := _less(lines[index], lines[other], share >= 0.9)):
                lines[index] = rest
            elif share > 0.5:
                gone.add(other)
    return [line for index, line in enumerate(lines) if index not in gone]


def joined(lines: Sequence[Line], image: np.ndarray) -> list[Line]:
    """From top to bottom."""
    whole = _apart(_in_one_piece(_without_blocks(lines)), image)
    return sorted(whole, key=lambda line: (line.box.top, line.box.left))
