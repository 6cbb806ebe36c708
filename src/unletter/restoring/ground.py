"""Restoring the ground under each line, in the way that the known pixels around it support."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress

import cv2
import numpy as np

from unletter.imaging.patches import TEXT_HEIGHT, Patch
from unletter.imaging.pixels import blended, difference, dilated, distance_to, resized
from unletter.imaging.regions import Box, Region, tiles
from unletter.models.session import Model
from unletter.restoring.contours import Contours, continued_contours
from unletter.restoring.defocus import CLEAR, defocused
from unletter.restoring.halo import under_halo
from unletter.restoring.methods import Inpainter
from unletter.restoring.panel import Panel, tight_panel
from unletter.restoring.showing import SHOWS_THROUGH
from unletter.restoring.straight import Straight, straight_ground
from unletter.restoring.surface import FILL_TOLERANCE, Surface, smooth_ground
from unletter.restoring.texture import add_texture, sources_of
from unletter.restoring.unblending import Unblended, unblended
from unletter.restoring.work import LONGEST, Work
from unletter.runtime.threads import side_by_side

THICKEST = 110
"""Larger text is judged in a smaller copy of the picture."""
RINGING = 12
"""How far from the ink, in pixels, JPEG leaves its traces."""
FRINGE = 12
"""An opacity, of 255."""
GRAINY = 0.8
"""In levels. Less is rounding, and no grain."""


class Aides:
    """The networks that improve on an eraser's fill. Plain ground needs no inpainter."""

    def __init__(self, unblender: Model, threads: int):
        self.unblender, self._threads = unblender, threads

    @cached_property
    def inpainter(self) -> Inpainter:
        return Inpainter(Model("inpainter", threads=self._threads), seed=0)


def _detail(work: Work, patch: Patch) -> np.ndarray:
    """How far each pixel's brightness differs from its neighbours', at the image's own size."""
    grey = cv2.cvtColor(work.image[patch.window.slices].astype(np.float32), cv2.COLOR_RGB2GRAY)
    return resized(np.abs(grey - cv2.blur(grey, (3, 3))), *patch.size)


def _is_rough(work: Work, patch: Patch, ink: np.ndarray, own: np.ndarray, is_paint: bool) -> bool:
    """Of the ground beside the ink. Signs are plain and have edges, so there most of it must be."""
    rim = (distance_to(own) < 6) & (distance_to(ink) > 1.5)
    share, least = (50, 3.0) if is_paint else (85, 1.5)
    return bool(rim.any() and np.percentile(_detail(work, patch)[rim], share) > least)


def _fill_again(work: Work, near: Patch, wanted: np.ndarray, inpainter: Inpainter) -> None:
    """An eraser's fill runs along the line, as panels do. The inpainter's follows the picture."""
    patch = replace(near, scale=min(1, TEXT_HEIGHT / near.regions[0].thickness))
    hidden = cv2.compare(near.crop(work.guessed), 255 * SHOWS_THROUGH, cv2.CMP_GT) * (wanted > 0.5)
    if not (hole := cv2.compare(resized(hidden, *patch.size), 64, cv2.CMP_GT)).any():
        return
    fill, cover = inpainter.fill(patch.crop(work.image), hole) * 255, hole / np.float32(255)
    for tile in tiles(patch.touched(cover), LONGEST):
        alpha = patch.enlarged(cover, tile) * near.enlarged(wanted, tile)
        work.blend(tile, patch.enlarged(fill, tile), alpha)


def _add_unblended(
    work: Work, patch: Patch, nearest: np.ndarray, original: np.ndarray, seen: Unblended
) -> None:
    """What shows through the line's ink replaces the network's fill."""
    cover = ((patch.crop(work.changed) > 0) | (seen.gain != 1)) & nearest
    for tile in tiles(patch.touched(alpha := cover.astype(np.float32)), LONGEST):
        finer = work.original[tile.slices] - patch.enlarged(original, tile)
        ground = patch.enlarged(seen.ground, tile)
        ground += finer * patch.enlarged(seen.gain, tile)[..., None]
        work.blend(tile, ground, large := patch.enlarged(alpha, tile))
        work.guessed[tile.slices][large > 0] = 0


def _add_panel(work: Work, patch: Patch, nearest: np.ndarray, panel: Panel) -> None:
    """Beside it, only what the letters hid stays filled."""
    back, cover = ((mask & nearest).astype(np.float32) for mask in (panel.margin, panel.bare))
    for tile in tiles(patch.touched(np.maximum(back, cover)), LONGEST):
        work.blend(tile, work.original[tile.slices].astype(np.float32), patch.enlarged(back, tile))
        work.blend(tile, patch.enlarged(panel.colours, tile), patch.enlarged(cover, tile))


def _add_surface(
    work: Work,
    patch: Patch,
    ink: np.ndarray,
    nearest: np.ndarray,
    inside: np.ndarray,
    most: float | None = None,
) -> Surface | None:
    """`inside` is the line's own outline. No pixel changes by more than `most` levels."""
    own, thickness = (patch.crop(work.ink) > 0) & nearest, patch.regions[0].thickness * patch.scale
    picture = patch.crop(work.image).astype(np.float32)
    if found := under_halo(picture, ink, own, own & (patch.crop(work.guessed) > 127), thickness):
        ground, halo = found[0], found[1] & nearest
        cv2.copyTo(ground, halo.view(np.uint8), picture)
        own, ink = own | halo, ink | halo
    zone = nearest & ((distance_to(own) <= RINGING * patch.scale + 4) | inside)
    detail = _detail(work, patch)
    if not (surface := smooth_ground(picture, ink, own, inside, zone, detail, thickness)):
        return None
    if most is not None:
        surface.cover[difference(picture, surface.colours) > most] = 0
    for tile in tiles(patch.touched(surface.cover), LONGEST):
        colours = patch.enlarged(surface.colours, tile)
        if surface.grain > GRAINY:
            colours += np.random.default_rng(tile).normal(0, surface.grain, (*colours.shape[:2], 1))
        work.blend(tile, colours, patch.enlarged(surface.cover, tile))
    return surface


def _add_defocused(
    work: Work,
    patch: Patch,
    ink: np.ndarray,
    own: np.ndarray,
    nearest: np.ndarray,
    filled: np.ndarray,
) -> np.ndarray | float:
    """Gives where the ground is out of focus. `filled` is the patch as the network left it."""
    if not (found := defocused(filled, ink, own, patch.regions[0].thickness * patch.scale)):
        return 0.0
    cover = found.soft * np.clip(1 - (distance_to(own) - found.reach) / CLEAR, 0, 1) * nearest
    cover[ink & ~own] = 0
    for tile in tiles(patch.touched(cover), LONGEST):
        work.blend(tile, patch.enlarged(found.colours, tile), patch.enlarged(cover, tile))
    return found.soft


def _add_straight(work: Work, patch: Patch, straight: Straight, wanted: np.ndarray | float) -> None:
    cover = straight.trust(patch.crop(work.image).astype(np.float32)) * wanted
    for tile in tiles(patch.touched(cover), LONGEST):
        work.blend(tile, patch.enlarged(straight.colours, tile), patch.enlarged(cover, tile))


def _add_contours(work: Work, patch: Patch, contours: Contours, nearest: np.ndarray) -> None:
    for tile in tiles(patch.touched(cover := contours.cover * nearest), LONGEST):
        alpha = patch.enlarged(cover, tile)
        work.blend(tile, patch.enlarged(contours.colours, tile), alpha)
        work.guessed[tile.slices][alpha > 0.9] = 0


def _fill_better(
    work: Work,
    patch: Patch,
    own: np.ndarray,
    inside: np.ndarray,
    nearest: np.ndarray,
    is_paint: bool,
    aides: Aides | None,
) -> None:
    """Under opaque ink. The plainer ways come first, and leave the rest to the next."""
    filled, thickness = (
        patch.crop(work.image).astype(np.float32),
        patch.regions[0].thickness * patch.scale,
    )
    ink, hidden = work.ink_in(patch), patch.crop(work.guessed) > FRINGE
    drawn, unknown = filled, ink
    if contours := continued_contours(filled, ink, own):
        _add_contours(work, patch, contours, nearest)
        drawn, unknown = blended(filled, *contours), ink & (contours.cover < 0.5)
    if straight := straight_ground(drawn, unknown, own & unknown, hidden, thickness):
        _add_straight(work, patch, straight, 1.0)
    surface = _add_surface(work, patch, ink, nearest, inside)
    wanted = (own & (dilated(patch.crop(work.guessed), 6) > 0)).astype(np.float32)
    place = np.clip(1.5 - distance_to(own | inside) / (4 + thickness / 10), 0, 1) * nearest
    if surface:
        wanted, place = wanted * (1 - surface.smooth), place * (1 - surface.bare)
    left = 1 - _add_defocused(work, patch, ink, own, nearest, filled)
    if straight:  # again, since each fill is judged on its own
        _add_straight(work, patch, straight, left * (1 - surface.bare) if surface else left)
        left = left * (1 - straight.settled())
    wanted, place = wanted * left, place * left
    is_open = (np.maximum(wanted, place) > 0.5)[own].mean() > 0.03
    if is_open and _is_rough(work, patch, ink, own, is_paint):
        if aides:
            _fill_again(work, patch, wanted, aides.inpainter)
        if straight:
            _add_straight(work, patch, straight, cv2.dilate(wanted, None))
        add_texture(work, patch, wanted, place)


def _restore_part(
    work: Work, patch: Patch, others: Sequence[Region], is_paint: bool, aides: Aides | None
) -> None:
    (line,) = patch.regions
    inside = patch.mask([line]) > 0
    nearest = np.ones_like(inside)
    if others:
        nearest = distance_to(inside) <= distance_to(patch.mask(others))
    if not (own := (patch.crop(work.ink) > 0) & nearest).any():
        return
    if not is_paint:
        original = patch.crop(work.original).astype(np.float32)
        opacity = patch.crop(work.guessed) * nearest / np.float32(255)
        if panel := tight_panel(original, opacity):
            _add_panel(work, patch, nearest, panel)
            return
        reach = distance_to(own) < 3
        if aides and (seen := unblended(aides.unblender, original, opacity, reach & nearest)):
            _add_unblended(work, patch, nearest, original, seen)
            _add_surface(work, patch, work.ink_in(patch), nearest, inside, FILL_TOLERANCE)
            return
    _fill_better(work, patch, own, inside, nearest, is_paint, aides)


def _restored(
    work: Work, patch: Patch, others: Sequence[Region], is_paint: bool, aides: Aides | None
) -> tuple[np.ndarray, np.ndarray]:
    """The patch's core, and a mask of what is new in it. The work stays as it is."""
    seen = sources_of(patch).within(Box.of(work.image))
    part, shift = work.part(seen), (-seen.left, -seen.top)
    line, *others = (region.mapped(1, shift) for region in (*patch.regions, *others))
    own = Patch(patch.core.moved(*shift), patch.window.moved(*shift), patch.scale, [line])
    _restore_part(part, own, others, is_paint, aides)
    core = part.image[own.core.slices].copy()
    return core, cv2.compare(difference(core, work.image[patch.core.slices]), 0, cv2.CMP_GT)


def _line_patches(line: Region, frame: Box) -> Iterator[Patch]:
    scale = min(1, THICKEST / line.thickness)
    around = line.box.grown(reach := round(0.5 * line.thickness) + RINGING + 4).within(frame)
    for core in tiles(around, round(LONGEST / scale)):
        yield Patch(core, core.grown(reach).within(around), scale, [line])


def restore_ground(
    work: Work,
    lines: Sequence[Region],
    painted: Container[Region] = (),
    aides: Aides | None = None,
    threads: int = 1,
) -> None:
    """Improve on the first fill, which a remover has laid. No line depends on another's result.

    Lines that are `painted` on things in the scene are lit as those are, and only seem translucent.
    """
    frame, boxes = Box.of(work.image), np.array([line.box for line in lines])

    def restored(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        (line,), window = patch.regions, patch.window
        meets = (boxes[:, :2] < window[2:]) & (boxes[:, 2:] > window[:2])
        others = [r for r in compress(lines, meets.all(1).tolist()) if r is not line]
        return _restored(work, patch, others, line in painted, aides)

    parts = [patch for line in lines for patch in _line_patches(line, frame)]
    parts.sort(key=lambda patch: -math.prod(patch.size))  # so that the threads end together
    results = side_by_side([partial(restored, patch) for patch in parts], threads)
    for patch, (core, is_new) in zip(parts, results, strict=True):
        cv2.copyTo(core, is_new, work.image[patch.core.slices])
        work.changed[patch.core.slices] |= is_new
    work.guessed[:] = 0
