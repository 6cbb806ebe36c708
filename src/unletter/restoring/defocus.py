"""Ground that is out of focus, as designers blur a photo behind lettering.

It bends too often for a quadratic, and shows every flaw of a network's fill. But it has no edges,
so the pixels around a line tell what lies under it: by kriging, which continues their slopes.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import blurred, difference, dilated, distance_to, resized, softened
from unletter.restoring.quadratic import refitted, sampled, terms_at

MOST_POINTS, FEWEST = 400, 60
# In pixels:
RIM, CLEAR, BLOCK, BAND = 1, 5, 9, 16
"""Distances from the ink: where ground is first believed, judged, free of ringing, and not used."""
FALL = 2.5
"""Over this distance, ringing falls to about a third."""
SMALLEST_CELL, RANGE = 3, 18
# In levels:
NOISE, BEND, MISFIT, EDGE = 1.2, 3, 8, 5
STEEP = 0.15
"""Detail per unit of slope. A blurred edge has less."""
TAIL = 0.15
"""What a shadow or a glow may have left beside the ink, counted as that much ringing."""
NUGGET = 1e-4
"""The variance of a cell's mean, against that of the ground."""
RINGING = 0.1, 1.0
"""How much JPEG's ringing adds to that, in brightness and in colour, for each level squared."""


class Defocused(NamedTuple):
    colours: np.ndarray
    soft: np.ndarray
    """(H, W) float32: 1 where the known pixels nearby are out of focus."""
    reach: float
    """How far from the ink the picture is spoilt."""


def _detail(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In levels; and how much of that is too much for a blurred edge."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    slope = np.hypot(*np.gradient(smooth := blurred(grey, 1)))
    detail = np.abs(grey - smooth)
    return detail, detail - NOISE - STEEP * cv2.dilate(slope, None)


def _likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Matérn's covariance of order 5/2, between two sets of points that are complex numbers."""
    apart = np.abs(first[:, None] - second) / RANGE
    return (1 + apart + apart**2 / 3) * np.exp(-apart)


def _kriged(
    picture: np.ndarray, known: np.ndarray, ringing: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """From the bool `known` pixels, for the `wanted` ones. `ringing` is a variance for each."""
    height, width = known.shape
    cell = max(SMALLEST_CELL, 1.2 * (known.sum() / MOST_POINTS) ** 0.5)
    size = round(width / cell) + 1, round(height / cell) + 1
    places, weights = np.dstack([*np.indices(known.shape, np.float32)]), known.astype(np.float32)
    used = (shares := resized(weights, *size)) > 0.2
    colours, points, errors = (
        np.atleast_3d(resized(planes * weights[..., None], *size))[used] / shares[used][:, None]
        for planes in (cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb), places, ringing[..., None])
    )
    points, mean = points.view(np.complex64)[:, 0], colours.mean(0)
    among, doubts = _likeness(points, points), NUGGET / shares[used] ** 2
    factors = np.hstack(
        [
            np.linalg.solve(
                among + np.diag(doubts + weight * errors[:, 0]), (colours - mean)[:, part]
            )
            for part, weight in zip((np.s_[:1], np.s_[1:]), RINGING, strict=True)
        ]
    )
    asked = dilated((resized(wanted.astype(np.float32), *size) > 0).view(np.uint8), 2) > 0
    ground = np.zeros((*asked.shape, 3), np.float32)
    middles = resized(places, *size)[asked].view(np.complex64)[:, 0]
    ground[asked] = mean + _likeness(middles, points) @ factors
    ground = cv2.cvtColor(ground, cv2.COLOR_YCrCb2RGB).clip(0, 255)
    return cv2.resize(ground, (width, height), interpolation=cv2.INTER_CUBIC)


def _without(odd: np.ndarray, judged: np.ndarray, thickness: float) -> np.ndarray:
    """1 where hardly any of the `judged` pixels nearby are `odd`."""
    some, every = (softened(m.astype(np.float32), thickness / 2) for m in (odd & judged, judged))
    return np.clip(2 - (some + 1e-4) / (every + 1e-4) / 0.015, 0, 1)


def _bends(picture: np.ndarray, places: np.ndarray) -> bool:
    """More than a quadratic does. On one of those, a faint panel is likelier than a blur."""
    terms, colours = terms_at(places, picture.shape), picture.reshape(-1, 3)[places]
    misses = colours - terms @ refitted(terms, colours, np.ones(len(places), np.float32))
    return bool(np.percentile(np.abs(misses).max(1), 75) > BEND)


def defocused(
    picture: np.ndarray, ink: np.ndarray, own: np.ndarray, thickness: float
) -> Defocused | None:
    """`picture` is (H, W, 3) float32, filled in the bool `ink`, of which `own` is this line's."""
    to_ink, near = distance_to(ink), distance_to(own) < BAND
    rim, judged = near & (to_ink > RIM) & (to_ink <= CLEAR), near & (to_ink > CLEAR)
    if min(rim.sum(), judged.sum()) < FEWEST:
        return None
    detail, excess = _detail(picture)
    ringing = float(np.percentile(detail[rim], 75))
    sharp = excess > 2 * ringing * (to_ink < BLOCK)
    edges = _without(excess > EDGE, near, thickness)
    if (_without(sharp, judged, thickness) * edges)[own].mean() < 0.3:
        return None
    known = near & (to_ink > RIM) & (dilated((excess > 0).view(np.uint8), 1) == 0)
    if known.sum() < judged.sum() / 3 or not _bends(picture, sampled(judged & ~sharp)):
        return None
    ground = _kriged(picture, known, (ringing**2 + TAIL) * np.exp(-to_ink / FALL), near)
    misses = difference(cv2.blur(picture - ground, (5, 5)), (0,) * 4)
    misfit = misses > MISFIT + 4 * ringing  # an edge between two colours of one brightness
    soft = _without(sharp | misfit, judged, thickness) * edges
    return Defocused(ground, soft, float(np.interp(ringing, (0.3, 0.8), (2 * RIM, BLOCK + 1))))
