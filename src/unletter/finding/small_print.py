"""A closer look at a small picture, whose small print is too small for either detector.

It needs PaddleOCR as a witness: alone, the locator takes too many fine details for print.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from unletter.finding.evidence import Candidate, candidates
from unletter.finding.line import Line
from unletter.finding.locator import Level, Locator
from unletter.finding.ocr import Ocr
from unletter.imaging.regions import Box, Region, merged, outlines, share_inside
from unletter.models.presets import LOCATOR_STRIDE
from unletter.runtime.threads import side_by_side

ZOOM, MOST_PIXELS = LOCATOR_STRIDE, 800 * 800
THICKEST, SHORTEST = 16, 24
"""In the picture's pixels, as the next. Many a glint passes for a shorter line."""
ALONG, AROUND = 80, 16
ASPECT = 2.5
GLIMPSED, SURE = 0.1, 0.9
"""The locator's scores."""


def _is_slender(line: Region, thickest: float) -> bool:
    length = line.area / line.thickness
    return line.thickness < thickest and length > max(SHORTEST, ASPECT * line.thickness)


def _glimpses(level: Level, least: float) -> list[Region]:
    kernels = outlines(cv2.compare(level.maps[..., 1], 255 * least, cv2.CMP_GT))
    return [kernel.mapped(1 / level.scale[0]) for kernel in kernels]


def _strips(glimpses: Iterable[Region], levels: Sequence[Level], frame: Box) -> list[Box]:
    """Along those that are no part of a line that is plain to see, since theirs may go on."""
    plain = (line for level in levels for line in level.lines() if line.located > SURE)
    around, strips = [part for line in plain for part in line.grown(line.thickness / 5)], []
    for glimpse in glimpses:
        if _is_slender(glimpse, 2 * THICKEST) and share_inside(glimpse, around) < 0.6:
            left, top, right, bottom = box = glimpse.box.grown(AROUND)
            x, y = (ALONG, 0) if box.width > box.height else (0, ALONG)
            strips.append(Box(left - x, top - y, right + x, bottom + y))
    return merged(strips, frame)


def small_print(
    image: np.ndarray, locator: Locator, ocr: Ocr, level: Level, seen: Sequence[Line], threads: int
) -> list[Candidate]:
    """`level` is the image's finest, and `seen` all of both detectors' candidates."""
    if (frame := Box.of(image)).area > MOST_PIXELS:
        return []

    def enlarged(strip: Box) -> np.ndarray:
        return cv2.resize(image[strip.slices], None, None, ZOOM, ZOOM, cv2.INTER_CUBIC)

    glimpses = [*_glimpses(level, GLIMPSED), *(r for r in seen if r.thickness < 1.5 * THICKEST)]
    if not (strips := _strips(glimpses, [level], frame)):
        return []
    close = Level(np.zeros((*image.shape[:2], level.maps.shape[2]), np.uint8), (1, 1))

    def locate(strip: Box) -> None:
        close.maps[strip.slices] = locator.level(large := enlarged(strip), large).maps

    def detect(strip: Box) -> list[Line]:
        corner = ZOOM * strip.left, ZOOM * strip.top
        return [box.mapped(1, corner) for box in ocr.detect(enlarged(strip))]

    side_by_side([partial(locate, strip) for strip in strips], threads)
    # PaddleOCR is slower, and looks only where the locator still wavers.
    thinnest = (r for r in _glimpses(close, 2 * GLIMPSED) if r.thickness < THICKEST / 2)
    works = [partial(detect, strip) for strip in _strips(thinnest, [level, close], frame)]
    boxes = [box for some in side_by_side(works, threads) for box in some]
    # They are judged as in a picture of that size.
    levels = [Level(maps, (x / ZOOM, y / ZOOM)) for maps, (x, y) in (close, level)]
    found = candidates(levels, boxes, Box(0, 0, ZOOM * frame.width, ZOOM * frame.height))
    del found[len(levels[0].lines()) : len(found) - len(boxes)]
    shrunk = (replace(each, line=each.line.mapped(1 / ZOOM)) for each in found)
    return [each for each in shrunk if _is_slender(each.line, THICKEST)]
