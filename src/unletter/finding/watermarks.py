"""A second look at doubted candidates: faint translucent text is plain to see in its matte."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from unletter.finding.decision import reading_odds
from unletter.finding.line import Line
from unletter.finding.locator import Locator
from unletter.finding.ocr import Ocr
from unletter.imaging.pixels import as_bytes, scaled
from unletter.imaging.regions import Box
from unletter.models.session import Model

THINNEST, SEEN_AT = 20, 56
"""A line's height, in pixels."""
READ_IF, WITHOUT_READING = 0.8, 0.97
"""The locator's scores on the matte."""


def _windows(doubted: Sequence[Line], frame: Box) -> Iterator[tuple[Box, float]]:
    """With the scale to look at. A watermark often goes on past the part that was seen."""
    seen: list[Box] = []
    for line in sorted(doubted, key=lambda line: -line.located):
        box, size = line.box, line.thickness
        is_new = all(box.within(window).area < 0.7 * box.area for window in seen)
        if is_new and size > THINNEST:
            wide = box.grown(round(2 * size))
            seen.append(box.grown(round(0.7 * size))._replace(left=wide.left, right=wide.right))
            yield seen[-1].within(frame), min(1, SEEN_AT / size)


def watermarks(
    image: np.ndarray, doubted: Sequence[Line], unblender: Model, locator: Locator, ocr: Ocr | None
) -> Iterator[Line]:
    """The lines of translucent white text at and beside the `doubted` ones."""
    for window, scale in _windows(doubted, Box.of(image)):
        cover = unblender.run(255 - scaled(image[window.slices], scale))[1]
        matte = cv2.merge([as_bytes(255 - 255 * cover)] * 3)
        for line in locator.level(matte, matte).lines():
            if line.located > (READ_IF if ocr else WITHOUT_READING) and (
                not ocr or reading_odds(ocr.read(matte, line)) > 1
            ):
                yield replace(line.mapped(1 / scale, window[:2]), score=line.located)
