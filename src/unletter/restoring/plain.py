"""Bare letters on ground of exactly one colour, as in screenshots, charts and documents.

All that differs from that colour is ink, so no network is needed, and the result is exact. What
could be more than letters is left to the network: a rule, an icon, a panel, a shadow, any noise.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from unletter.imaging.pixels import difference, dilated, distance_to
from unletter.imaging.regions import Box, Region, neighbours, region_mask
from unletter.restoring.work import LONGEST, Work

# In heights of the line:
AROUND, OVERHANG = 0.4, 0.15
"""How far from its outline a full stop or an accent may lie, and a letter may reach."""
DOT, WIDEST_STROKE, LONGEST_STROKE = 0.3, 0.3, 2.5
SOFT_EDGE = 2
"""In pixels."""


def _are_bare_letters(ink: np.ndarray, thickness: float) -> bool:
    """`ink` is each pixel's difference from the ground."""
    strokes = (ink > ink.max() / 3).view(np.uint8)
    sizes = cv2.connectedComponentsWithStats(strokes)[2][1:, 2:4]
    return bool(
        not ink[dilated(strokes, SOFT_EDGE) == 0].any()
        and sizes.max() <= LONGEST_STROKE * thickness
        and 2 * distance_to(strokes == 0).max() <= WIDEST_STROKE * thickness + SOFT_EDGE
    )


def _letters(
    ink: np.ndarray, inside: np.ndarray, elsewhere: np.ndarray, thickness: float
) -> np.ndarray | None:
    """The blots of `ink` that make up the line in the mask `inside`, and no line `elsewhere`."""
    count, blots, sizes, _ = cv2.connectedComponentsWithStats((ink > 0).view(np.uint8))

    def share(mask: np.ndarray) -> np.ndarray:
        return np.bincount(blots[mask > 0], minlength=count) / sizes[:, cv2.CC_STAT_AREA].clip(1)

    outside, ours, theirs = distance_to(inside), share(inside), share(elsewhere)
    is_dot = (sizes[:, 2:4].max(1) < DOT * thickness) & (ours >= theirs)
    is_own = (share(inside & ~elsewhere) > 0) | ((ours > 0) & (ours >= theirs)) | is_dot
    is_own[0] = False
    # Dots that go on further are a pattern, or a dotted rule.
    near, close = (share(outside <= reach * thickness + 1) for reach in (AROUND, OVERHANG))
    if not is_own.any() or np.where(is_dot, near, close)[is_own].min() < 1:
        return None
    letters = is_own[blots]
    return letters if _are_bare_letters(ink * letters, thickness) else None


def _is_erased(work: Work, line: Region, others: Sequence[Region]) -> bool:
    box = line.box.grown(round(line.thickness)).within(Box.of(work.image))
    if box.area > LONGEST**2 or not (inside := region_mask([line], box)).any():
        return False
    picture = work.original[box.slices].astype(np.float32)
    samples = picture[::3, ::3].reshape(-1, 3)
    ground = np.partition(samples, middle := len(samples) // 2, 0)[middle]
    ink = difference(picture, (*ground.tolist(), 0))
    if ink[inside > 0].all():
        return False
    if (letters := _letters(ink, inside, region_mask(others, box), line.thickness)) is None:
        return False
    work.blend(box, np.full_like(picture, ground), letters.astype(np.float32))
    work.settle(box, letters)
    return True


def erase_plain_lines[R: Region](work: Work, lines: Sequence[R]) -> list[R]:
    """Gives the others, for which the picture is as if those had never been."""
    every: list[Region] = [*lines, *work.kept]
    return [
        line
        for line, near in zip(lines, neighbours(every, 1.1), strict=False)
        if not _is_erased(work, line, [every[index] for index in near])
    ]
