"""Regular ground, such as stripes and screentone, copied in blocks from nearby.

Where the copies predict the known pixels they replace the line's whole place, whatever was taken
for ink in it.
"""

from functools import lru_cache

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import mean_around, softened
from unletter.imaging.regions import Box
from unletter.restoring.matching import Match, block_side, matches
from unletter.restoring.work import Work

OTHER_COLOUR = 100
"""In levels."""


@lru_cache(8)
def _feather(side: int) -> np.ndarray:
    ramp = np.minimum(1, np.minimum(np.arange(side), np.arange(side)[::-1]) * 3 / side + 0.02)
    return np.outer(ramp**2, ramp**2).astype(np.float32)


def _times(picture: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return picture * cv2.merge([plane] * 3)


class Copies:
    """The copies for one hole. They are matched in a patch, and pasted at the image's own size."""

    def __init__(
        self, work: Work, patch: Patch, hole: np.ndarray, known: np.ndarray, thickness: float
    ):
        """`hole` and `known` are bool, in the patch's pixels; so is `thickness`."""
        side = block_side(thickness)
        self._image, self._source = work.image, work.original
        self._side = round(side / patch.scale)

        def enlarged(box: Box) -> Box:
            corner = np.divide(box[:2], patch.scale) + patch.window[:2]
            return Box(0, 0, self._side, self._side).moved(*corner.round().astype(int).tolist())

        # A surface may have covered known pixels.
        picture = np.where(known[..., None], patch.crop(work.original), patch.crop(work.image))
        found = matches(picture.astype(np.float32), hole, known, side)
        self._matches = [Match(enlarged(m.block), enlarged(m.source), m.trust) for m in found]

        self.trusted = np.zeros_like(hole)
        """Where, in the patch, they leave nothing of the fill."""
        for match in (match for match in found if match.trust == 1):
            self.trusted[match.block.within(Box.of(hole)).slices] = True

    def __bool__(self) -> bool:
        return any(match.trust for match in self._matches)

    def _assembled(self, area: Box) -> tuple[np.ndarray, np.ndarray]:
        """The copies, and the trust in them. Where there are none, it is the image.

        Where they overlap, the trusted ones show.
        """
        copy = self._image[area.slices] * np.float32(1e-6)
        total, reach, trust = np.zeros((3, *copy.shape[:2]), np.float32)
        overlap, frame = self._side // 4, Box.of(self._image)
        for match in self._matches:
            pasted = match.block.grown(overlap)
            x, y = np.subtract(match.source[:2], match.block[:2]).tolist()
            if (part := pasted.within(area).within(frame.moved(-x, -y))).area:
                weights = _feather(pasted.width)[part.moved(-pasted.left, -pasted.top).slices]
                target = part.moved(-area.left, -area.top).slices
                say = weights * np.float32(0.02 + match.trust)
                copy[target] += _times(self._source[part.moved(x, y).slices], say)
                total[target] += say
                reach[target] += weights
                trust[target] += weights * match.trust
        return _times(copy, 1 / (total + 1e-6)), trust / (reach + 1e-6)

    def laid_on(
        self, area: Box, known: np.ndarray, place: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The copies for that part of the image, and how far they replace it within `place`.

        The masks are (H, W) float32.
        """
        copy, trust = self._assembled(area)
        misses = self._image[area.slices] - copy
        # Only a copy that is beyond doubt overrules the colour of the fill.
        trust **= 1 + np.square(softened(misses, self._side / 4) / OTHER_COLOUR).sum(2)
        rim = known * (place < 1) * (softened(place, 2) > 0.02)
        return copy + mean_around(misses, rim, self._side), trust * place
