"""A closer look at a small picture, whose small print is too small for either detector."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from unletter.finding.evidence import Candidate, candidates
from unletter.finding.line import Line
from unletter.finding.locator import Level, Locator
from unletter.finding.ocr import Ocr
from unletter.imaging.regions import Box, Region, merged, outlines, share_inside
from unletter.models.presets import LOCATOR_STRIDE

ZOOM, MOST_PIXELS = LOCATOR_STRIDE, 800 * 800
THICKEST, SHORTEST, AROUND = 16, 24, 16
"""In the picture's pixels. Many a glint passes for a shorter line."""
ASPECT = 2.5
GLIMPSED, SURE = 0.1, 0.95
"""The locator's scores."""


def _is_slender(line: Region, thickest: float) -> bool:
    length = line.area / line.thickness
    return line.thickness < thickest and length > max(SHORTEST, ASPECT * line.thickness)


def _strips(level: Level, seen: Sequence[Line], frame: Box) -> Iterator[Box]:
    """Right across the picture, wherever a detector has glimpsed a line and not made it out."""
    kernels = outlines(cv2.compare(level.maps[..., 1], 255 * GLIMPSED, cv2.CMP_GT))
    glimpses = [*(r.mapped(LOCATOR_STRIDE) for r in kernels), *seen]
    plain = [part for r in level.lines() if r.located > SURE for part in r.grown(r.thickness / 5)]
    for glimpse in (r for r in glimpses if _is_slender(r, 3 * THICKEST)):
        box = glimpse.box.grown(AROUND)
        if share_inside(glimpse, plain) < 0.6:
            is_level = box.width > box.height
            yield (
                box._replace(left=0, right=frame.right)
                if is_level
                else box._replace(top=0, bottom=frame.bottom)
            )


def small_print(
    image: np.ndarray, locator: Locator, ocr: Ocr | None, level: Level, seen: Sequence[Line]
) -> list[Candidate]:
    """`level` is the image's finest, and `seen` all of both detectors' candidates."""
    frame, boxes = Box.of(image), list[Line]()
    if frame.area > MOST_PIXELS or not (strips := merged([*_strips(level, seen, frame)], frame)):
        return []
    maps = np.zeros((frame.height, frame.width, level.maps.shape[2]), np.uint8)
    for strip in strips:
        large = cv2.resize(image[strip.slices], None, None, ZOOM, ZOOM, cv2.INTER_CUBIC)
        maps[strip.slices] = locator.level(large, large).maps
        corner = ZOOM * strip.left, ZOOM * strip.top
        boxes += (box.mapped(1, corner) for box in (ocr.detect(large) if ocr else ()))
    # They are judged as in a picture of that size.
    close = Level(maps, (1 / ZOOM, 1 / ZOOM))
    usual = level._replace(scale=(level.scale[0] / ZOOM, level.scale[1] / ZOOM))
    found = candidates([close, usual], boxes, Box(0, 0, ZOOM * frame.width, ZOOM * frame.height))
    del found[len(close.lines()) : len(found) - len(boxes)]
    shrunk = (replace(each, line=each.line.mapped(1 / ZOOM)) for each in found)
    return [each for each in shrunk if _is_slender(each.line, THICKEST)]
