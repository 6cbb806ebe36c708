"""From candidates that repeat each other to lines that do not overlap, each in one piece."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
import pyclipper

from unletter.finding.evidence import UNLIKE
from unletter.finding.line import Line, Reading
from unletter.imaging.regions import SUBPIXELS, Region, neighbours, share_inside

WORD_GAP = 0.8
"""In heights of the line."""
STRAIGHT = 1.3
"""Two pieces are one line if, together, they are hardly higher than the higher one."""
REPEATED, MOSTLY, OVERLAPPING = 0.8, 0.6, 0.15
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


def _less(line: Line, other: Line) -> Line | None:
    """None if `other` would leave a hole in it, or cut it in two."""
    clipper = pyclipper.Pyclipper()
    for region, role in ((line, pyclipper.PT_SUBJECT), (other, pyclipper.PT_CLIP)):
        clipper.AddPath(np.round(region.polygon * SUBPIXELS).astype(np.int64), role)
    parts = sorted(clipper.Execute(pyclipper.CT_DIFFERENCE), key=pyclipper.Area)
    if (
        not parts
        or sum(abs(pyclipper.Area(p)) for p in parts[:-1]) > 0.1 * other.area * SUBPIXELS**2
    ):
        return None
    return replace(line, polygon=np.array(parts[-1], np.float32) / SUBPIXELS, reading=None)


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


def _apart(lines: list[Line]) -> list[Line]:
    """A line gives up what a smaller one shares with it, or else takes that one in."""
    lines, gone = sorted(lines, key=lambda line: -line.area), set[int]()
    for index, near in enumerate(neighbours(lines, 0)):
        for other in near[near > index] if index not in gone else ():
            if other in gone or (share := share_inside(lines[other], [lines[index]])) < OVERLAPPING:
                continue
            if share < 0.9 and (rest := _less(lines[index], lines[other])):
                lines[index] = rest
            elif share > 0.5:
                gone.add(other)
    return [line for index, line in enumerate(lines) if index not in gone]


def joined(lines: Sequence[Line]) -> list[Line]:
    """From top to bottom."""
    whole = _apart(_in_one_piece(list(lines)))
    return sorted(whole, key=lambda line: (line.box.top, line.box.left))
