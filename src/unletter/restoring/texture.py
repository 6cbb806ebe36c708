"""Giving a network's smooth fill the texture of the ground nearby."""

from dataclasses import replace

import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import difference, dilated, distance_to, mean_around, softened
from unletter.imaging.regions import Box, tiles
from unletter.restoring.copies import Copies
from unletter.restoring.matching import BLOCKS_OF_REACH, block_side
from unletter.restoring.showing import SHOWS_THROUGH
from unletter.restoring.synthesis import guided, livelier, pieces
from unletter.restoring.work import LONGEST, Work

DIL = 1
OTHER = 18


def _add_pieces(work: Work, patch: Patch, wanted: np.ndarray, known: np.ndarray) -> None:
    """What shows through the ink needs none."""
    hidden = dilated((patch.crop(work.guessed) > 255 * SHOWS_THROUGH).view(np.uint8), DIL)
    hole, picture = (wanted > 0.3) & (hidden > 0), patch.crop(work.image).astype(np.float32)
    if not (found := pieces(picture, hole, known)):
        return
    part, change = Box.of_mask(hole.view(np.uint8)), np.zeros_like(picture)
    made = found.assembled(picture, part)
    whole = picture.copy()
    np.copyto(
        whole[part.slices],
        guided(made, picture[part.slices], distance_to(~hole)[part.slices]),
        where=hole[part.slices][..., None],
    )
    change[part.slices] = livelier(whole, hole, known)[part.slices] - made
    astray = difference(softened(made, 1), softened(picture[part.slices], 1))[hole[part.slices]]
    if astray.mean() > OTHER:  # this ground is to be had nowhere else
        return
    source, (left, top) = work.image[patch.window.slices], patch.window[:2]
    for tile in tiles(patch.touched(cover := wanted * hole), LONGEST):
        made = found.assembled(source, tile.moved(-left, -top), patch.scale)
        work.blend(tile, made + patch.enlarged(change, tile), patch.enlarged(cover, tile))


def add_texture(work: Work, near: Patch, wanted: np.ndarray, place: np.ndarray) -> None:
    """Pieces go where they are `wanted`, and trusted copies replace all of `place`.

    Both are (H, W) float32 in the patch's pixels.
    """
    side = block_side(thickness := near.regions[0].thickness * near.scale)
    reach = round(BLOCKS_OF_REACH * side / near.scale)
    wide = replace(near, window=near.window.grown(reach).within(Box.of(work.image)))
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
