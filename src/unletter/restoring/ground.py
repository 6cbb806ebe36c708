"""Restoring the ground under each line, in the way that the known pixels around it support."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import dilated, resized
from unletter.imaging.regions import Box, Region, tiles
from unletter.restoring.halo import under_halo
from unletter.restoring.matching import BLOCKS_OF_REACH, block_side
from unletter.restoring.surface import Surface, smooth_ground
from unletter.restoring.texture import Texture
from unletter.restoring.unblending import unblended
from unletter.restoring.work import Work

THICKEST = 110
"""Larger text is judged in a smaller copy of the picture."""
LONGEST = 1200
RINGING = 12
"""How far from the ink, in pixels, JPEG leaves its traces."""
GRAINY = 0.8
"""In levels. Less is rounding, and no grain."""


def _distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((mask == 0).view(np.uint8), cv2.DIST_L2, 3)


def _ink(work: Work, patch: Patch) -> np.ndarray:
    """Text that stays is no ground either."""
    kept = [part for r in work.kept if r.box.within(patch.window).area for part in r.grown(2)]
    return (patch.crop(work.ink) | patch.mask(kept)) > 0


def _add_texture(work: Work, near: Patch, wanted: np.ndarray, place: np.ndarray) -> None:
    """See `Texture.laid_on`."""
    side = block_side(thickness := near.regions[0].thickness * near.scale)
    reach = round(BLOCKS_OF_REACH * side / near.scale)
    wide = replace(near, window=near.window.grown(reach).within(Box.of(work.image)))
    corner = (np.subtract(near.window[:2], wide.window[:2]) * near.scale).astype(int).tolist()
    inset = Box.of(wanted).moved(*corner).within(Box(0, 0, *wide.size))
    hole, known = np.zeros(wide.size[::-1], bool), dilated(_ink(work, wide).view(np.uint8), 1) == 0
    hole[inset.slices] = (np.maximum(wanted, place) > 0.2)[: inset.height, : inset.width]
    texture = Texture(work.image, wide, hole, known, thickness)
    for tile in tiles(near.touched(np.maximum(wanted, place)), LONGEST):
        area = tile.grown(min(side, 24)).within(near.window)
        inner = tile.moved(-area.left, -area.top).slices
        sure = (wide.enlarged(known * np.uint8(255), area) == 255).astype(np.float32)
        laid = texture.laid_on(area, sure, near.enlarged(wanted, area), near.enlarged(place, area))
        work.blend(tile, *(plane[inner].copy() for plane in laid))


def _unblend(work: Work, patch: Patch, nearest: np.ndarray) -> None:
    """Where the line's ink is translucent, what shows through it replaces the network's fill."""
    original, fill = (patch.crop(image).astype(np.float32) for image in (work.original, work.image))
    opacity = patch.crop(work.guessed) * nearest / np.float32(255)
    if not (seen := unblended(original, fill, opacity)):
        return
    cover = ((patch.crop(work.changed) > 0) | (seen.gain != 1)) & nearest
    for tile in tiles(patch.touched(alpha := cover.astype(np.float32)), LONGEST):
        finer = work.original[tile.slices] - patch.enlarged(original, tile)
        ground = patch.enlarged(seen.ground, tile)
        ground += finer * patch.enlarged(seen.gain, tile)[..., None]
        work.blend(tile, ground, large := patch.enlarged(alpha, tile))
        work.guessed[tile.slices][large > 0] = 0


def _add_surface(
    work: Work, patch: Patch, ink: np.ndarray, nearest: np.ndarray, inside: np.ndarray
) -> Surface | None:
    """`inside` is the line's own outline."""
    own, thickness = (patch.crop(work.ink) > 0) & nearest, patch.regions[0].thickness * patch.scale
    picture = patch.crop(work.image).astype(np.float32)
    if found := under_halo(picture, ink, own, thickness):
        ground, halo = found[0], found[1] & nearest
        cv2.copyTo(ground, halo.view(np.uint8), picture)
        own, ink = own | halo, ink | halo
    zone = nearest & ((_distance_to(own) <= RINGING * patch.scale + 4) | inside)
    grey = cv2.cvtColor(work.image[patch.window.slices].astype(np.float32), cv2.COLOR_RGB2GRAY)
    detail = resized(np.abs(grey - cv2.blur(grey, (3, 3))), *patch.size)
    if not (surface := smooth_ground(picture, ink, own, zone, detail, thickness)):
        return None
    for tile in tiles(patch.touched(surface.cover), LONGEST):
        colours = patch.enlarged(surface.colours, tile)
        if surface.grain > GRAINY:
            colours += np.random.default_rng(tile).normal(0, surface.grain, (*colours.shape[:2], 1))
        work.blend(tile, colours, patch.enlarged(surface.cover, tile))
    return surface


def _restore_part(work: Work, patch: Patch, others: Sequence[Region]) -> None:
    (line,) = patch.regions
    inside = patch.mask([line]) > 0
    nearest = np.ones_like(inside)
    if others:
        nearest = _distance_to(inside) <= _distance_to(patch.mask(others))
    if not (own := (patch.crop(work.ink) > 0) & nearest).any():
        return
    _unblend(work, patch, nearest)
    surface = _add_surface(work, patch, _ink(work, patch), nearest, inside)
    guessed = dilated(patch.crop(work.guessed), 2)
    wanted = np.clip(guessed * np.float32(2.5 / 255) - 0.75, 0, 1) * own
    margin = 4 + line.thickness * patch.scale / 10
    place = np.clip(1.5 - _distance_to(own | inside) / margin, 0, 1) * nearest
    if surface:
        wanted, place = wanted * (1 - surface.smooth), place * (1 - surface.bare)
    if (np.maximum(wanted, place) > 0.5)[own].mean() > 0.03:
        _add_texture(work, patch, wanted, place)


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
