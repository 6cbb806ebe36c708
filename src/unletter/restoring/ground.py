"""Restoring the ground under each line, in the way that the known pixels around it support."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import difference, dilated, resized
from unletter.imaging.regions import Box, Region, tiles
from unletter.restoring.matching import BLOCKS_OF_REACH, P, block_side
from unletter.restoring.surface import smooth_ground
from unletter.restoring.texture import Texture
from unletter.restoring.work import Work

THICKEST = 110
"""Larger text is judged in a smaller copy of the picture."""
LONGEST = 1200
RINGING = 12
"""How far from the ink, in pixels, JPEG leaves its traces."""
GRAINY = 0.7


def _distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((mask == 0).view(np.uint8), cv2.DIST_L2, 3)


def _ink(work: Work, patch: Patch) -> np.ndarray:
    """Text that stays is no ground either."""
    kept = [part for r in work.kept if r.box.within(patch.window).area for part in r.grown(2)]
    return (patch.crop(work.ink) | patch.mask(kept)) > 0


def _add_texture(
    work: Work, near: Patch, wanted: np.ndarray, place: np.ndarray, replaced: np.ndarray
) -> None:
    """See `Texture.laid_on`. Nothing is copied from the bool `replaced`."""
    side = block_side(thickness := near.regions[0].thickness * near.scale)
    reach = round(BLOCKS_OF_REACH * side / near.scale)
    wide = replace(near, window=near.window.grown(reach).within(Box.of(work.image)))
    corner = (np.subtract(near.window[:2], wide.window[:2]) * near.scale).astype(int).tolist()
    inset = Box.of(wanted).moved(*corner).within(Box(0, 0, *wide.size))
    hole, known = np.zeros(wide.size[::-1], bool), dilated(_ink(work, wide).view(np.uint8), 1) == 0
    hole[inset.slices] = (np.maximum(wanted, place) > 0.2)[: inset.height, : inset.width]
    known[inset.slices] &= ~replaced[: inset.height, : inset.width]
    texture = Texture(work.image, wide, hole, known, thickness)
    for tile in tiles(near.touched(np.maximum(wanted, place)), LONGEST):
        area = tile.grown(min(side, 24)).within(near.window)
        inner = tile.moved(-area.left, -area.top).slices
        sure = (wide.enlarged(known * np.uint8(255), area) == 255).astype(np.float32)
        laid = texture.laid_on(area, sure, near.enlarged(wanted, area), near.enlarged(place, area))
        work.blend(tile, *(plane[inner].copy() for plane in laid))


def _restore_part(work: Work, patch: Patch, others: Sequence[Region]) -> None:
    (line,) = patch.regions
    thickness, ink = line.thickness * patch.scale, _ink(work, patch)
    to_line = _distance_to(patch.mask([line]))
    nearest = to_line <= _distance_to(patch.mask(others)) if others else np.ones_like(ink)
    if not (own := (patch.crop(work.ink) > 0) & nearest).any():
        return
    zone = nearest & ((_distance_to(own) <= RINGING * patch.scale + 4) | (to_line == 0))
    shown = work.image[patch.window.slices]
    detail = resized(difference(shown, cv2.blur(shown, (3, 3))).astype(np.float32), *patch.size)
    surface = smooth_ground(
        patch.crop(work.image).astype(np.float32), ink, own, zone, detail, thickness
    )
    wanted = np.clip(patch.crop(work.guessed) * np.float32(2.5 / 255) - 0.75, 0, 1) * own
    place = np.clip(1.5 - _distance_to(own | (to_line == 0)) / (4 + thickness / 10), 0, 1) * nearest
    replaced = np.zeros_like(own)
    if "nosurf" in P:
        surface = None
    if surface:
        for tile in tiles(patch.touched(surface.cover), LONGEST):
            work.blend(
                tile,
                patch.enlarged(surface.colours, tile),
                patch.enlarged(surface.cover.astype(np.float32), tile),
            )
        wanted, place = wanted * (1 - surface.smooth), place * (1 - surface.smooth)
        if surface.roughness > GRAINY:
            wanted, replaced = (
                np.maximum(wanted, surface.cover).astype(np.float32),
                surface.cover > 0.5,
            )
    if "notex" not in P and (np.maximum(wanted, place) > 0.5)[own].mean() > 0.03:
        _add_texture(work, patch, wanted, place, replaced)


def restore_ground(work: Work, lines: Sequence[Region]) -> None:
    """Improve on the first fill, which a remover has laid."""
    frame = Box.of(work.image)
    for line in lines:
        scale = min(1, THICKEST / line.thickness)
        reach = round(0.5 * line.thickness) + RINGING + 4
        for core in tiles(line.box.grown(reach).within(frame), round(LONGEST / scale)):
            window = core.grown(reach).within(line.box.grown(reach)).within(frame)
            others = [r for r in lines if r is not line and r.box.within(window).area]
            _restore_part(work, Patch(core, window, scale, [line]), others)
    work.guessed[:] = 0
