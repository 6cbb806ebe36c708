"""A panel that the text fills to its edges: a button, a pill, a label.

A network leaves too little of it to fit a surface to, or takes it for an outline. But the original
shows it between the letters, and its sides are straight, which an outline's are not.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import blurred, difference, distance_to, hull, steepness
from unletter.restoring.quadratic import drawn, nearness, refitted, sampled, terms_at

TOLERANCE, GRAIN = 9, 4.5
"""In levels: how far a pixel may lie from the panel's surface, and how far most may."""
RINGING, CLEAR = 0.2, 10
"""JPEG moves pixels by this share of the letters' contrast, up to so many pixels from an edge."""
FEWEST = 30
WIDEST = 2
"""In heights of the letters."""
SHOWING = 0.6
"""The share of its edge, and of the gaps between the letters, that must lie on it."""
SHARP = 0.15
"""Detail per unit of slope. An edge has about twice that, and a glow half."""


class Panel(NamedTuple):
    colours: np.ndarray
    bare: np.ndarray
    """(H, W) bool: where they belong. That leaves out its soft edge, and an icon on it."""
    margin: np.ndarray
    """What lies on it or beside it, and shows no letter."""


def _surface(original: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The quadratic that most of the bool `gaps` lie on."""
    places = sampled(gaps)
    terms, colours = terms_at(places, gaps.shape), original.reshape(-1, 3)[places]
    tried = colours[:: len(colours) // 40 + 1]
    support = nearness((colours[::3] - tried[:, None]).reshape(-1, 3), 6).reshape(len(tried), -1)
    misses = colours - tried[support.sum(1).argmax()]
    for scale in (12, 12, 8, 8, 5, 4, 3):
        factors = refitted(terms, colours, nearness(misses, scale))
        misses = colours - terms @ factors
    return drawn(factors, gaps.shape)


def _is_edge(original: np.ndarray, rim: np.ndarray) -> bool:
    planes = difference(original, blurred(original, 1.5)), steepness(original) + 1
    detail, slope = (np.median(cv2.dilate(plane, None)[rim]) for plane in planes)
    return bool(detail > SHARP * slope)


def _panel(
    original: np.ndarray,
    opacity: np.ndarray,
    gaps: np.ndarray,
    misses: np.ndarray,
    tolerance: float,
) -> Panel | None:
    count, parts = cv2.connectedComponents((on := misses < tolerance).view(np.uint8), None, 4)
    panel = hull(on & (np.bincount(parts[gaps], minlength=count) > 2)[parts])
    row = hull(letters := opacity > 0.5)
    depth, half = distance_to(~panel), min(distance_to(~row).max(), max(row.shape))
    if not panel.any() or panel[letters].mean() < 0.9 or depth.max() > WIDEST * half + 2:
        return None
    to_row, to_letters = distance_to(row), distance_to(letters)
    outside, sides = distance_to(panel), panel & (depth < 2.1) & (to_row < 2 * half)
    beside = ~panel & (outside < 6)
    odd = (depth > 2) & ~on & (distance_to(opacity > 0.1) > 2)
    room = np.minimum(depth, to_letters) * on
    if (
        any(on[part].sum() <= SHOWING * part.sum() for part in (sides, gaps & panel))
        or on[beside].sum() > 0.2 * beside.sum()  # one cell of a grid
        or (odd & row).sum() > 0.1 * letters.sum()
        or (misses[room > CLEAR] > GRAIN).sum() > 0.5 * (room > CLEAR).sum() + 20
        or (beside.any() and not _is_edge(original, beside & (outside < 3.5)))
    ):
        return None
    # The letters' colour bleeds into the gaps.
    surface = _surface(original, room > 2 if (room > 2).sum() > FEWEST else gaps & panel & on)
    inked, icons = to_letters < 1.5, distance_to(odd & (misses > 4 * TOLERANCE) & (to_row > 2)) < 3
    bare = ((depth > 1.5) & ~icons) | (panel & inked)
    return Panel(surface, bare, (panel | beside) & ~inked)


def tight_panel(original: np.ndarray, opacity: np.ndarray) -> Panel | None:
    """None if the line stands on none.

    `original` is (H, W, 3) float32, and `opacity` a network's for this line, from 0 to 1.
    """
    row = hull(letters := opacity > 0.5)
    if (gaps := row & (distance_to(letters) > 1)).sum() < FEWEST:
        return None
    misses = difference(original, _surface(original, gaps))
    loose = max(TOLERANCE, RINGING * float(np.percentile(misses[letters], 75)))
    found = (_panel(original, opacity, gaps, misses, each) for each in sorted({TOLERANCE, loose}))
    return next(filter(None, found), None)
