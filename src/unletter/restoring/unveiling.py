"""Dividing shadows and glow out of the picture, so that only the letters are left to be filled."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from unletter.imaging.patches import REACH, Patch, patches
from unletter.imaging.pixels import blurred, difference, dilated, distance_to
from unletter.imaging.regions import Box, Region, tiles
from unletter.restoring.veil import Veil, fitted_veil
from unletter.restoring.work import LONGEST, Work
from unletter.runtime.threads import side_by_side

FAINTEST, THICKEST = 0.004, ((0.7, 3), (0.25, 0.75))
"""Opacities. Under more, the fit's errors would show, so the ground is filled in. That goes by the
ground's detail in levels: it hides them, and is what a fill lacks."""
FADE = 6
"""In a patch's pixels."""


def _lift(work: Work, patch: Patch, veil: Veil, place: np.ndarray, marks: np.ndarray) -> None:
    """All that is `place` goes back to the original without the veil."""
    opacity, picture = veil.opacity() * place, patch.crop(work.original)
    detail = cv2.mean(difference(picture, blurred(picture, 2)), (opacity < 0.1).view(np.uint8))[0]
    thickest = float(np.interp(detail, *THICKEST))
    solid = dilated(((veil.letters > 0) | (opacity > thickest)).view(np.uint8), 1) * place
    opacity = np.minimum(opacity, thickest) * (1 - veil.letters)
    for tile in tiles(patch.touched(place), LONGEST):
        large = patch.enlarged(opacity, tile)[..., None]
        ground = (work.original[tile.slices] - large * veil.colour.astype(np.float32)) / (1 - large)
        is_undone = patch.enlarged(place, tile) > 0
        work.undo(tile, is_undone)
        work.blend(tile, ground.clip(0, 255), (large[..., 0] > FAINTEST).astype(np.float32))
        work.settle(tile, is_undone)
        marks[tile.slices] |= cv2.compare(patch.enlarged(solid, tile), 0.5, cv2.CMP_GT)


def lift_veils(
    work: Work, lines: Sequence[Region], threads: int
) -> tuple[list[Region], np.ndarray]:
    """Of lines whose ink is off. Gives those that had one, and a mask of their ink.

    That ink is back, to be taken off the bare ground.
    """

    def fitted(patch: Patch) -> tuple[Patch, Veil, np.ndarray] | None:
        own = set(patch.regions)
        outside = ~patch.mask(patch.regions)
        to_own, nearest = cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3)
        free = to_own < distance_to(patch.mask([r for r in (*lines, *work.kept) if r not in own]))
        picture, fill = (patch.crop(p).astype(np.float32) for p in (work.original, work.image))
        opacity = patch.crop(work.guessed) * free / np.float32(255)
        height = patch.scale * float(np.median([line.thickness for line in patch.regions]))
        veil = fitted_veil(picture, fill, opacity, nearest * free, height)
        return veil and (patch, veil, ((REACH + 1 - to_own) / FADE).clip(0, 1) * free)

    works = [partial(fitted, patch) for patch in patches(lines, Box.of(work.image))]
    found, marks = [*filter(None, side_by_side(works, threads))], np.zeros_like(work.ink)
    for patch, veil, place in found:
        _lift(work, patch, veil, place, marks)
    return [*dict.fromkeys(line for patch, *_ in found for line in patch.regions)], marks
