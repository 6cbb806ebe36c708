"""Giving a network's smooth fill the texture of the ground nearby."""

from dataclasses import replace

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import difference, dilated, distance_to, dot, mean_around, softened
from unletter.imaging.regions import Box, tiles
from unletter.restoring.copies import Copies
from unletter.restoring.matching import BLOCKS_OF_REACH, block_side
from unletter.restoring.pieces import EDGE, guided, pieces
from unletter.restoring.showing import SHOWS_THROUGH
from unletter.restoring.work import LONGEST, Work

BANDS, MOST_GAIN = (1, 2, 4), 1.6
"""Blurs, in pixels; and how far the detail between them may be raised."""
USUAL_WITHIN = 40
"""In pixels from the hole."""
ASTRAY = 14
"""In levels. Pieces whose colour is further from the fill's show another thing."""


def _livelier(picture: np.ndarray, hole: np.ndarray, known: np.ndarray) -> np.ndarray:
    """With detail in the hole nearer to as strong as it is around: calm pieces always fit best."""
    result, around, inside = picture.copy(), known.astype(np.float32), hole.astype(np.float32)
    for sigma in BANDS:
        band = picture - (picture := softened(picture, sigma))
        # By roots and without ridges, so that edges do not make plain ground rough.
        roots = cv2.sqrt(cv2.sqrt(softened(dot(band, band), sigma) + 0.1))
        roots = cv2.morphologyEx(roots, cv2.MORPH_OPEN, np.ones((EDGE * sigma | 1,) * 2))
        usual = mean_around(roots, around, USUAL_WITHIN * 0.6)
        had = mean_around(roots, inside, 8) + 1e-3
        result += band * (np.square(usual / had).clip(1, MOST_GAIN) - 1)[..., None]
    return result


def _add_pieces(work: Work, patch: Patch, wanted: np.ndarray, known: np.ndarray) -> None:
    """They are found in the patch, and pasted at the image's own size."""
    hidden = dilated((patch.crop(work.guessed) > 255 * SHOWS_THROUGH).view(np.uint8), 1)
    hole, picture = (wanted > 0.3) & (hidden > 0), patch.crop(work.image).astype(np.float32)
    if not (found := pieces(picture, hole, known)):
        return
    part, cover, change = Box.of_mask(hole.view(np.uint8)), wanted * hole, np.zeros_like(picture)
    made, fill, depth = (
        found.assembled(picture, part),
        picture[part.slices],
        distance_to(~hole)[part.slices],
    )
    astray = mean_around(
        difference(softened(made, 2), softened(fill, 2)), depth.clip(0, 1).round(), 6
    )
    cover[part.slices] *= (2 - astray / ASTRAY).clip(0, 1)
    np.copyto(fill, guided(made, fill, depth), where=depth[..., None] > 0)
    around = part.grown(USUAL_WITHIN).within(Box.of(hole)).slices
    picture[around] = _livelier(picture[around], hole[around], known[around])
    change[part.slices] = picture[part.slices] - made
    source, (left, top) = work.image[patch.window.slices], patch.window[:2]
    for tile in tiles(patch.touched(cover), LONGEST):
        large = found.assembled(source, tile.moved(-left, -top), patch.scale)
        work.blend(tile, large + patch.enlarged(change, tile), patch.enlarged(cover, tile))


def sources_of(near: Patch) -> Box:
    """Where its texture may come from."""
    side = block_side(near.regions[0].thickness * near.scale)
    return near.window.grown(round(BLOCKS_OF_REACH * side / near.scale))


def add_texture(work: Work, near: Patch, wanted: np.ndarray, place: np.ndarray) -> None:
    """Pieces go where they are `wanted`, and trusted copies replace all of `place`.

    Both are (H, W) float32 in the patch's pixels.
    """
    side = block_side(thickness := near.regions[0].thickness * near.scale)
    wide = replace(near, window=sources_of(near).within(Box.of(work.image)))
    corner = (
        (np.subtract(near.window[:2], wide.window[:2]) * near.scale).round().astype(int).tolist()
    )
    inset = Box.of(wanted).moved(*corner).within(Box(0, 0, *wide.size))
    masks = np.zeros((2, *wide.size[::-1]), np.float32)
    masks[:, *inset.slices] = np.stack([wanted, place])[:, : inset.height, : inset.width]
    known = dilated(work.ink_in(wide).view(np.uint8), 1) == 0
    copies = Copies(work, wide, masks.max(0) > 0.2, known, thickness)
    _add_pieces(work, wide, masks[0] * ~(copies.trusted & (masks[1] == 1)), known)
    for tile in tiles(near.touched(place), LONGEST) if copies else ():
        area = tile.grown(min(side, 24)).within(near.window)
        inner = tile.moved(-area.left, -area.top).slices
        sure = (wide.enlarged(known * np.uint8(255), area) == 255).astype(np.float32)
        laid = copies.laid_on(area, sure, near.enlarged(place, area))
        work.blend(tile, *(plane[inner].copy() for plane in laid))
