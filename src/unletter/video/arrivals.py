"""Where an overlay may just have come: sharp edges that stand still, and were not there before.

Looking for those takes a small part of the time that a search of the whole frame does.
"""

import cv2
import numpy as np

from unletter.imaging.pixels import dilated, scaled
from unletter.imaging.regions import Box

STILL, SHARP = 6, 70
"""In levels."""
PIXELS = 640 * 360
CELL, DENSE, LEAST_CELLS = 8, 0.15, 5
"""Text fills a share of each of a row of cells with edges, as a lone rule or a rim seldom does."""


def _in_rows(cells: np.ndarray, length: int) -> np.ndarray:
    return cv2.morphologyEx(cells, cv2.MORPH_OPEN, np.ones((1, length), np.uint8), borderValue=0)


class Arrivals:
    """Is shown the grey frames of a video, some moments apart."""

    def __init__(self, first: np.ndarray):
        self._scale = min(1, (PIXELS / first.size) ** 0.5)
        self._last = scaled(first, self._scale)
        self._stood = self._edges(self._last)
        """The edges that have stood of late. They fade from it, so that text may come again."""

    @staticmethod
    def _edges(grey: np.ndarray) -> np.ndarray:
        return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))

    def new_in(self, grey: np.ndarray, followed: np.ndarray) -> list[Box]:
        """Such places, outside the mask."""
        edges = self._edges(now := scaled(grey, self._scale))
        stands = cv2.dilate(cv2.absdiff(now, self._last), None) < STILL + edges // 8
        is_new = edges > cv2.addWeighted(self._stood, 1.4, self._stood, 0, 10)
        found = stands & is_new & (edges > SHARP) & (scaled(followed, self._scale) == 0)
        self._last = now
        self._stood = np.maximum(
            cv2.convertScaleAbs(self._stood, alpha=0.7), dilated(edges * stands, 2)
        )
        cells = cv2.blur(found * np.uint8(255), (CELL, CELL))[CELL // 2 :: CELL, CELL // 2 :: CELL]
        dense = (cells > 255 * DENSE) * np.uint8(255)
        rows, low = _in_rows(dense, LEAST_CELLS), round(len(dense) * 0.75)
        rows[low:] = _in_rows(dense[low:], 2)  # a subtitle may be one short word
        parts = cv2.findContours(dilated(rows, 2), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [Box.around(part[:, 0] * CELL / self._scale) for part in parts]
