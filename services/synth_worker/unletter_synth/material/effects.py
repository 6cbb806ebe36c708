"""Cutting out a line with its hard effects, on any ground: outlines, extrusions, long shadows.

Their colours crowd around the letters, and are rare further off. Two ways to use that err
differently, so a cut on which they agree is seldom wrong.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.colour_counts import colour_bins, colour_counts
from unletter.imaging.pixels import difference, distance_to, joined_to, mean_around
from unletter.imaging.regions import Box

# In heights of the line:
NEAR, FAR, FURTHEST = 0.35, 0.6, 0.75
CROWDED, USUAL = 6, 1.5
"""How many times commoner a colour is near the letters than far from them."""
AGREEMENT = 0.85
STRAIGHT = 0.7
"""In pixels: how closely a panel's edge follows a curve."""


class Cut(NamedTuple):
    mask: np.ndarray
    """(H, W) bool."""
    is_panel: bool
    """Whether it holds a panel, which is ground."""


def _by_graph_cut(
    crop: np.ndarray, sure: np.ndarray, near: np.ndarray, far: np.ndarray
) -> np.ndarray:
    kinds = cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_BGD
    labels = np.select([sure, near, far], kinds, cv2.GC_PR_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(crop, labels, (0, 0, 0, 0), *np.zeros((2, 1, 65)), 3, cv2.GC_INIT_WITH_MASK)
    return np.isin(labels, kinds[:2])


def _crowding(crop: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    bins = colour_bins(crop)
    here, there = (colour_counts(bins[zone]) / zone.sum() for zone in (near, far))
    return cv2.medianBlur((here / (there + 2e-5)).astype(np.float32)[bins], 3)


def _ends_sharply(crop: np.ndarray, mask: np.ndarray) -> bool:
    """A glow goes on fading outside any cut."""
    depth, picture = distance_to(mask) - distance_to(~mask), crop.astype(np.float32)
    inner, outer, further = (
        mean_around(picture, (np.abs(depth - middle) < 1).astype(np.float32), 4)
        for middle in (-1.9, 1.9, 5.7)
    )
    step, tail = (np.median(difference(outer, r)[np.abs(depth) < 2]) for r in (inner, further))
    return bool(step > 3 * tail)


def _is_panel(mask: np.ndarray, sure: np.ndarray, core: Box) -> bool:
    """An effect follows the letters. A panel has a long side that is smooth, and clear of them."""
    columns, inked = (
        plane[:, core.left : core.right] if core.width >= core.height else plane[core.slices[0]].T
        for plane in (mask, sure)
    )
    places = np.arange(columns.shape[1])

    def is_side(way: int) -> bool:
        edge, misses = columns[::way].argmax(0), np.zeros(len(places))
        for _ in range(4):
            curve = np.polyfit(places, edge, 2, w=1 / (1 + misses**2))
            misses = np.abs(edge - np.polyval(curve, places))
        return bool(
            np.percentile(misses, 75) < STRAIGHT and inked[::way][edge, places].mean() < 0.2
        )

    return is_side(1) or is_side(-1)


def with_hard_effects(
    crop: np.ndarray, text: np.ndarray, sure: np.ndarray, core: Box
) -> Cut | None:
    """The line in `core`, or None if it is in doubt.

    `text` masks all the lines in the (H, W, 3) uint8 crop, and the bool `sure` some of their ink.
    """
    height, own = min(core.width, core.height), np.zeros_like(sure)
    own[core.slices] = sure[core.slices]
    to_ink, to_text = distance_to(sure) / height, distance_to(text) / height
    if min(own.sum(), (to_text > FURTHEST).sum()) < 0.05 * core.area:
        return None
    cut = joined_to(_by_graph_cut(crop, sure, to_ink < NEAR, to_text > FURTHEST), own)
    crowding = _crowding(crop, to_ink < NEAR, to_text > FAR)
    counted = joined_to((crowding > CROWDED) | sure, own)
    unusual = cut & (crowding > USUAL)  # ground shows between a contour and its letters
    is_agreed = (cut & counted).sum() > AGREEMENT * (unusual | counted).sum()
    if not is_agreed or distance_to(own)[cut].max() > FURTHEST * height:
        return None
    if not _ends_sharply(crop, cut):
        return None
    return Cut(cut, True) if _is_panel(cut, sure, core) else Cut(unusual, False)
