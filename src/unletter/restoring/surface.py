"""Smooth ground: surfaces fitted to the known pixels between and around a line's letters.

A network is off by a level or two, in the shape of the letters, and JPEG rings around them. Raising
the contrast shows both. So a surface replaces the gaps as well: all that lies close to it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import (
    blended,
    difference,
    dilated,
    distance_to,
    hull,
    mean_around,
    softened,
    steepness,
)
from unletter.restoring.quadratic import drawn, nearness, refitted, sampled, terms_at

MOST_SURFACES = 3
"""A panel, its border and the ground outside."""
SUPPORT = 0.4
"""The share of the known pixels beside a further surface that must lie on it."""
# In levels:
TOLERANCES = (2.5, 12.0)
"""A pixel lies on a surface within a few times the noise, and between these bounds."""
FILL_TOLERANCE = 12.0
RINGS = 36.0
"""JPEG rings by up to this much beside black letters on white."""
ROUGHEST, UNEVENEST = 1.6, 1.3
SEAM = 8
"""Where the picture changes less within three pixels, it has no edge."""
MEDIAN_DETAIL = 0.64
"""Of noise whose deviation is 1."""
FEATHER = 8
"""In pixels."""
SHADOW = 0.2
"""How far a soft one reaches, in heights of the line."""
CLEAR_OF_INK = 6
"""In pixels. Nearer than this, roughness may be the text's own ringing."""


class Surface(NamedTuple):
    """The arrays are (H, W) float32, from 0 to 1, but `colours`, which is a picture."""

    colours: np.ndarray
    cover: np.ndarray
    """Where it replaces the picture."""
    smooth: np.ndarray
    """Where most known pixels nearby show smooth ground."""
    bare: np.ndarray
    """Where all of them do: there are no dots or lines on it."""
    grain: float
    """The deviation of the noise on it."""


def _fitted(picture: np.ndarray, filled: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The quadratic that most of the network's fill lies near, moved onto the known pixels."""
    chosen = np.r_[seeds := sampled(filled), sampled(known)]
    terms, colours = terms_at(chosen, filled.shape), picture.reshape(-1, 3)[chosen]
    is_seed = np.arange(len(chosen)) < len(seeds)
    middle = np.median(colours[is_seed], 0)
    misses = colours - colours[is_seed][np.abs(colours[is_seed] - middle).sum(1).argmin()]
    for step, scale in enumerate((24, 12, 8, 5, 4, 3, 2)):
        trust = is_seed if step < 3 else np.where(is_seed, np.float32(0.02), np.float32(1))
        factors = refitted(terms, colours, nearness(misses, scale) * trust)
        misses = colours - terms @ factors
    return drawn(factors, filled.shape)


def _with_specks(flat: np.ndarray, near_ink: np.ndarray) -> np.ndarray:
    """What the network got wrong lies where the ink was. An edge or a rule leads away from it.

    Panels are convex, so a blot that touches the panel's edge ends there.
    """
    count, parts = cv2.connectedComponents(flat.view(np.uint8), connectivity=4)
    inked = np.bincount(parts[near_ink & flat], minlength=count)
    within = hull((inked > 0.1 * inked.max())[parts])
    return flat | _marks(within & ~flat, near_ink, np.inf)


def _marks(odd: np.ndarray, near: np.ndarray, largest: float) -> np.ndarray:
    """The parts of `odd` that lie in `near`, and are no longer than `largest`."""
    count, parts, sizes, _ = cv2.connectedComponentsWithStats(odd.view(np.uint8))
    inside = np.bincount(parts[near], minlength=count) / sizes[:, cv2.CC_STAT_AREA].clip(1)
    return odd & ((inside > 0.85) & (sizes[:, 2:4].max(1) <= largest))[parts]


def _unevenness(misses: np.ndarray, where: np.ndarray) -> float:
    """In brightness. JPEG leaves colour uneven on the plainest ground."""
    grey = cv2.blur(cv2.cvtColor(misses, cv2.COLOR_RGB2GRAY), (3, 3))
    return float(np.percentile(np.abs(grey[where]), 70))


def _lit(
    picture: np.ndarray, surface: np.ndarray, close: np.ndarray, distance: np.ndarray, sigma: float
) -> tuple[np.ndarray, float]:
    """Light does not always fall off as a quadratic does. Gives the noise beside the ink too."""
    beside = close & (distance <= max(4, distance[close].min()))
    misses = difference(picture, surface)
    noise = float(np.median(misses[beside]))
    for _ in range(2 * (noise > 0.3)):  # the second pass reaches the line's ends
        on = close & (misses < max(4.0, 3 * noise))
        surface = surface + mean_around(picture - surface, on.astype(np.float32), sigma)
        noise = float(np.median((misses := difference(picture, surface))[beside]))
    return surface, noise


def _share_nearby(mask: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """Far from any weight, it is that of the whole."""
    overall = float((weights * mask).sum() / (weights.sum() + 1e-9))
    return (softened(weights * mask, sigma) + 1e-6 * overall) / (softened(weights, sigma) + 1e-6)


def _seamless(colours: np.ndarray, picture: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """A surface may end where the ground only bends away from it. That must not leave an edge."""
    ends, had, has = steepness(numbers) > 0, steepness(picture), steepness(colours)
    if not (seams := ends & (had < SEAM) & (has > had + 1) & (has < RINGS)).any():
        return colours
    nearness = np.clip(1.5 - distance_to(seams) / FEATHER, 0, 1)
    return blended(colours, picture + softened(colours - picture, FEATHER / 2), nearness)


def smooth_ground(
    picture: np.ndarray,
    ink: np.ndarray,
    own: np.ndarray,
    inside: np.ndarray,
    zone: np.ndarray,
    detail: np.ndarray,
    thickness: float,
) -> Surface | None:
    """`picture` is (H, W, 3) float32, with the network's fill in the bool `ink`.

    `own` is this line's ink, `inside` its outline, and `zone` all that may be replaced. `detail` is
    how far each pixel differs from its neighbours, at the image's own size.
    """
    distance = distance_to(ink)
    known, near_ink = (distance > 1) & zone, dilated(own.view(np.uint8), 2) > 0
    between = hull(own)
    in_row = dilated(between.view(np.uint8), round(min(16, thickness / 2.5))) > 0
    colours, taken, roughness = picture.copy(), np.zeros_like(own), 0.0
    whole, numbers = own, np.zeros(own.shape, np.uint8)
    for _ in range(MOST_SURFACES):
        if (left := own & ~taken).sum() < max(8, 0.01 * own.sum()):
            break
        surface = _fitted(picture, left, known & ~taken & (distance < 4 + thickness / 8))
        if (close := known & (difference(picture, surface) < TOLERANCES[1]) & ~taken).sum() < 8:
            break
        surface, noise = _lit(picture, surface, close, distance, max(4, thickness / 2.5))
        misses = difference(picture, surface)
        inner = cv2.erode((misses < TOLERANCES[1]).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        if (clear := inner & zone & (distance > CLEAR_OF_INK)).sum() > 40:
            rough = float(np.median(detail[clear]))
            if rough > ROUGHEST or _unevenness(picture - surface, clear) > UNEVENEST:
                break
            roughness = max(roughness, rough)
        flat = misses < np.where(known | ~zone, np.clip(4 * noise, *TOLERANCES), FILL_TOLERANCE)
        flat = _with_specks(flat | taken, near_ink)
        faint = ~flat & (misses < RINGS)
        flat |= _marks(faint, near_ink | (distance < SHADOW * thickness), np.inf) | _marks(
            faint, distance < 2 * CLEAR_OF_INK, 8
        )
        # A stroke that the network took for a rule, or a full stop just outside the line.
        strays = _marks(~flat, inside, thickness) | _marks(~flat, in_row, thickness / 4)
        if strays.sum() < thickness**2 / 10:  # or they are a pattern, or a picture
            flat, whole = flat | strays, whole | strays
        flat &= ~taken
        if taken.any():
            flat = cv2.morphologyEx(flat.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2))) > 0
            rim = known & ~taken & (distance_to(flat & own) < 4)
            on_it = flat & (misses < TOLERANCES[1])
            if on_it[rim].sum() < SUPPORT * rim.sum():  # it fits only the network's blur
                break
        cv2.copyTo(surface, flat.view(np.uint8), colours)
        taken |= flat
        numbers += taken
    if not taken.any():
        return None
    # Pixels between the letters tell most, and are all there is on a tight panel.
    telling = known * softened(own.astype(np.float32), thickness / 4) ** 2
    telling[~between] *= 0.2
    changes = difference(picture, colours)
    most, every = (
        _share_nearby(taken & (changes < limit), telling, 0.7 * thickness)
        for limit in (TOLERANCES[1], RINGS)
    )
    smooth, bare = np.clip((most - 0.6) / 0.2, 0, 1), np.clip((every - 0.85) / 0.07, 0, 1)
    colours = _seamless(colours, picture, numbers)
    fading = np.clip(distance_to(~zone) / 3, 0, 1)
    cover = (difference(picture, colours) > 0) * smooth * np.maximum(fading, whole)
    smooth *= np.clip(2 * softened(taken.astype(np.float32), 2) - 0.5, 0, 1)
    return Surface(colours, cover, smooth, bare * smooth, roughness / MEDIAN_DETAIL)
