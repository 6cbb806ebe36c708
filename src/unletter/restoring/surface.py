"""Smooth ground: surfaces fitted to the known pixels between and around a line's letters.

A network is off by a level or two, in the shape of the letters, and JPEG rings around them. Raising
the contrast shows both. So a surface replaces the gaps as well: all that lies close to it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from unletter.imaging.pixels import difference, dilated, mean_around, softened
from unletter.restoring.matching import P

MOST_SURFACES = 3
"""A panel, its border and the ground outside."""
SAMPLES = 1500
# In levels:
TOLERANCES = (2.5, 12.0)
"""A pixel lies on a surface within a few times the noise, and between these bounds."""
FILL_TOLERANCE = 12.0
ROUGHEST, UNEVENEST = 2.0, 1.6
CLEAR_OF_INK = 6
"""In pixels. Nearer than this, roughness may be the text's own ringing."""


class Surface(NamedTuple):
    """All (H, W) float32, from 0 to 1, but `colours`, which is a picture."""

    colours: np.ndarray
    cover: np.ndarray
    """Where it replaces the picture."""
    smooth: np.ndarray
    """Where the known pixels nearby show smooth ground, with clean edges if any."""
    roughness: float


def _terms(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return [np.ones_like(x), x, y, x * x, x * y, y * y]


def _fitted(picture: np.ndarray, filled: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The quadratic that most of the network's fill lies near, moved onto the known pixels."""
    height, width = filled.shape
    groups = [np.flatnonzero(mask) for mask in (filled, known)]
    seeds, others = (g[np.linspace(0, len(g) - 1, min(len(g), SAMPLES), dtype=int)] for g in groups)
    y, x = np.divmod(chosen := np.r_[seeds, others], width)
    xs, ys = (np.linspace(-1, 1, n, dtype=np.float32) for n in (width, height))
    terms, colours = np.stack(_terms(xs[x], ys[y]), 1), picture.reshape(-1, 3)[chosen]
    is_seed = np.arange(len(chosen)) < len(seeds)
    middle = np.median(colours[is_seed], 0)
    misses = colours - colours[is_seed][np.abs(colours[is_seed] - middle).sum(1).argmin()]
    for step, scale in enumerate((24, 12, 8, 5, 4, 3, 2)):
        weights = (1 + np.einsum("ij,ij->i", misses, misses) / (3 * scale**2)) ** -3
        weights *= is_seed if step < 3 else np.where(is_seed, np.float32(0.02), np.float32(1))
        weighted = terms.T * weights
        damping = np.diag([1e-9, 1e-5, 1e-4, 1e-4, 1e-4, 2e-3]) * weights.sum()
        factors = np.linalg.solve(weighted @ terms + damping, weighted @ colours).astype(np.float32)
        misses = colours - terms @ factors
    by_row = np.stack([ys**0, ys, ys * ys], 1)
    one, across, down, across2, both, down2 = factors
    along = np.stack(
        [
            one + np.outer(xs, across) + np.outer(xs * xs, across2),
            down + np.outer(xs, both),
            down2 + 0 * xs[:, None],
        ]
    )
    return (by_row @ along.reshape(3, -1)).reshape(height, width, 3)


def _with_specks(flat: np.ndarray, near_ink: np.ndarray) -> np.ndarray:
    """What the network got wrong lies where the ink was. An edge or a rule leads away from it."""
    count, blots = cv2.connectedComponents((~flat).view(np.uint8))
    inside = np.bincount(blots[near_ink], minlength=count) / np.bincount(blots.ravel()).clip(1)
    return flat | (inside > 0.85)[blots]


def smooth_ground(
    picture: np.ndarray,
    ink: np.ndarray,
    own: np.ndarray,
    zone: np.ndarray,
    detail: np.ndarray,
    thickness: float,
) -> Surface | None:
    """`picture` is (H, W, 3) float32, with the network's fill in the bool `ink`.

    `own` is this line's ink, and `zone` all that may be replaced. `detail` is how far each pixel
    differs from its neighbours, at the image's own size.
    """
    distance = cv2.distanceTransform((~ink).view(np.uint8), cv2.DIST_L2, 3)
    known = (distance > 1) & zone
    # Pixels between the letters tell most, and are all there is on a tight panel.
    telling = known * softened(own.astype(np.float32), thickness / 4) ** 2
    colours, taken, roughness = picture.copy(), np.zeros_like(own), 0.0
    for _ in range(MOST_SURFACES):
        if (left := own & ~taken).sum() < max(8, 0.01 * own.sum()):
            break
        surface = _fitted(picture, left, known & ~taken & (distance < 4 + thickness / 8))
        close = known & (difference(picture, surface) < TOLERANCES[1]) & ~taken
        if close.sum() < 8:
            break
        misses = difference(picture, surface)
        noise = float(np.median(misses[close & (distance <= max(4, distance[close].min()))]))
        if noise > 0.3:
            # Light does not always fall off as a quadratic does.
            on = close & (misses < max(4.0, 3 * noise))
            surface += mean_around(
                picture - surface, on.astype(np.float32), max(4, thickness / 2.5)
            )
            misses = difference(picture, surface)
            noise = float(np.median(misses[close & (distance <= max(4, distance[close].min()))]))
        tolerance = float(np.clip(4 * noise, *TOLERANCES))
        flat = (misses < np.where(known | ~zone, tolerance, FILL_TOLERANCE)) & ~taken
        far = (
            cv2.erode((misses < TOLERANCES[1]).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        ) & (distance > CLEAR_OF_INK)
        rough = float(np.median(detail[far])) if (is_seen := far.sum() > 40) else 0.0
        uneven = difference(cv2.blur(picture - surface, (3, 3)), (0, 0, 0, 0))
        if is_seen and (
            rough > ROUGHEST or np.percentile(uneven[far], 70) > P.get("un", UNEVENEST)
        ):
            break
        flat = _with_specks(flat | taken, dilated(own.view(np.uint8), 2) > 0) & ~taken
        flat = (
            cv2.morphologyEx(flat.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)) > 0
            if taken.any()
            else flat
        )
        cv2.copyTo(surface, flat.view(np.uint8), colours)
        taken, roughness = taken | flat, max(roughness, rough)
    if not taken.any():
        return None
    total = softened(telling, thickness / 2) + 1e-6
    share = (
        softened(telling * taken, thickness / 2)
        + 1e-6 * (telling * taken).sum() / (telling.sum() + 1e-9)
    ) / total
    smooth = np.clip((share - 0.6) / 0.2, 0, 1).astype(np.float32)
    inner = np.clip(cv2.distanceTransform(zone.view(np.uint8), cv2.DIST_L2, 3) / 3, 0, 1)
    return Surface(colours, taken * smooth * np.maximum(inner, own), smooth, roughness)
