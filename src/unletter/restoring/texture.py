"""Texture copied from nearby, into a fill that a network left smooth.

Where the copies predict the known pixels they replace the line's whole place, whatever was taken
for ink in it. Elsewhere they lend the fill only the fine detail that it lacks.
"""

from functools import lru_cache

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import blended, dilated, distance_to, mean_around, softened
from unletter.imaging.regions import Box
from unletter.restoring.matching import Match, block_side, matches
from unletter.restoring.work import Work

BANDS = (1.5, 5)
"""The blurs, in pixels, that divide fine detail from coarser detail and from the fill itself."""
MOST_DETAIL = 6
"""In times the energy that is usual nearby."""
ROOT, OTHER_COLOUR = 0.15, 60**2


@lru_cache(8)
def _feather(side: int) -> np.ndarray:
    ramp = np.minimum(1, np.minimum(np.arange(side), np.arange(side)[::-1]) * 3 / side + 0.02)
    return np.outer(ramp**2, ramp**2).astype(np.float32)


def _energy(band: np.ndarray) -> np.ndarray:
    return cv2.transform(band * band, np.ones((1, 3))) + 1e-3


def _times(picture: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return picture * cv2.merge([plane] * 3)


def _usual(band: np.ndarray, rim: np.ndarray, side: int) -> np.ndarray:
    """Its energy on the `rim` nearby. By roots, so that edges do not make plain ground rough."""
    roots = np.dstack([_energy(band) ** ROOT * rim, rim])
    sums, weights = cv2.split(softened(roots, side) + 0.1 * softened(roots, 2 * side))
    return (sums / (weights + 1e-4)).clip(0) ** (1 / ROOT) + 1e-3


def _lent_detail(picture: np.ndarray, copy: np.ndarray, known: np.ndarray, side: int) -> np.ndarray:
    """Of each band of the copy, as much as makes the picture as rough as the known ground."""
    depth = distance_to(known)
    # Only the ground that touches the ink tells what lies under it: a sign ends soon.
    rim = known * (dilated((known == 0).view(np.uint8), 3) > 0)
    detail, finer = np.zeros_like(picture), None
    for sigma in np.multiply(BANDS, max(1, side / 32)).tolist():
        own, lent = picture, copy
        picture, copy = softened(own, sigma), softened(lent, sigma)
        had, offered = _energy(own - picture), _energy(band := lent - copy)
        if finer is None:
            # The narrowest measure, in which neither the fill nor a far edge counts.
            usual = finer = 2 * MOST_DETAIL * _usual(own - cv2.blur(own, (3, 3)), rim, side)
        else:
            usual = np.minimum(MOST_DETAIL * _usual(own - picture, rim, side), 4 * finer)
        # Nor does the copy bring edges of its own, and one that is far busier shows another thing.
        tamed = 1 / np.sqrt(1 + offered / (16 * usual))
        alike = 1 / (1 + (softened(offered, side / 4) / (4 * usual)) ** 2)
        had, offered = (softened(e, 2 * sigma).clip(1e-3) for e in (had, offered * tamed**2))
        gain = np.sqrt((np.minimum(1.5 * offered, usual) - had).clip(0) / offered)
        detail += _times(band, alike * tamed * gain * np.minimum(1, depth / sigma))
    # So does a copy of another colour.
    return _times(detail, 1 / (1 + (_energy(picture - copy) / OTHER_COLOUR) ** 2))


class Texture:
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
        self, area: Box, known: np.ndarray, wanted: np.ndarray, place: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """That part of the image with texture, and where it differs.

        Detail is lent where it is `wanted`, and trusted copies replace all of `place`. The masks
        are (H, W) float32.
        """
        picture = result = self._image[area.slices].astype(np.float32)
        copy, trust = self._assembled(area)
        # Only a copy that is beyond doubt overrules the colour of the fill.
        trust **= 1 + _energy(softened(picture - copy, self._side / 4)) / (3 * OTHER_COLOUR)
        if (wanted * (1 - trust)).max() > 0.05:
            result = picture + _times(_lent_detail(picture, copy, known, self._side), wanted)
        if (trust := trust * place).any():
            copy += mean_around(
                picture - copy, known * (place < 1) * (softened(place, 2) > 0.02), self._side
            )
            result = blended(result, copy, trust)
        return result, (np.maximum(wanted, trust) > 0).astype(np.float32)
