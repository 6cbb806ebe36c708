"""What a network leaves of a glow or a soft shadow on smooth ground.

It has no edge, so it passes for ground. But it follows the blurred ink, which ground does not.
"""

import cv2
import numpy as np

from unletter.imaging.pixels import difference, dilated, hull, softened, steepness
from unletter.restoring.quadratic import drawn, nearness, refitted, sampled, terms_at

# In levels:
STEEPEST = 2.5
"""For each pixel. What is steeper is an edge."""
FAINTEST, DARKEST = 0.7, 45
FURTHEST = 0.3
"""How far a shadow is cast, in heights of the line."""
EXPLAINED = 0.5
"""The share of a plain surface's misses that may be left with a halo added."""


def _open_ground(picture: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The largest area that can be reached from the ink without crossing an edge."""
    is_even = steepness(cv2.blur(picture, (3, 3))) < 2 * STEEPEST
    count, parts = cv2.connectedComponents(is_even.view(np.uint8), connectivity=4)
    touched = np.bincount(parts[own], minlength=count + 1)
    return parts == 1 + touched[1:].argmax()


def _fit(terms: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, float]:
    weights = np.ones(len(terms), np.float32)
    for scale in (8, 4, 3):
        factors = refitted(terms, colours, weights)
        weights = nearness(misses := colours - terms @ factors, scale)
    return factors, float(np.square(misses).max(1).clip(0, 100).mean())


def _cast(letters: np.ndarray, shade: np.ndarray, known: np.ndarray, reach: int) -> np.ndarray:
    """The bool `letters`, moved to where they explain most of the `shade` on `known` pixels."""
    shape = letters.astype(np.float32)
    sums, counts = (
        cv2.matchTemplate(np.pad(plane, reach), shape, cv2.TM_CCORR)
        for plane in (shade * known, known.astype(np.float32))
    )
    move = np.subtract(cv2.minMaxLoc(sums / np.sqrt(counts.clip(0) + 20))[3], reach)
    return cv2.warpAffine(shape, np.c_[np.eye(2), move], shape.shape[::-1])


def under_halo(
    picture: np.ndarray, ink: np.ndarray, own: np.ndarray, letters: np.ndarray, thickness: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The ground, and a bool mask of where the halo hides it; or None if there is no halo.

    `picture` is (H, W, 3) float32, filled in the bool `ink`, of which `own` is this line's, and
    `letters` the opaque part.
    """
    reached = _open_ground(picture, own)
    # The halo's own edge, where the network's fill begins, is no border.
    reached |= (dilated(own.view(np.uint8), 3) > 0) & (within := hull(reached))
    near, wide = (softened(own.astype(np.float32), thickness / n) for n in (8, 3.5))
    if (reached & ~ink & (near < 0.01)).sum() < 0.3 * own.sum() or not (reached & own).any():
        return None

    def samples() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        known = reached & ~ink
        places = np.r_[sampled(known & (near > 0.03))[::2], sampled(known & (near <= 0.03))[::2]]
        return places, terms_at(places, own.shape), picture.reshape(-1, 3)[places]

    shade = drawn(_fit(*samples()[1:])[0], own.shape) - picture
    reached |= within & (near > 0.003) & (difference(shade, (0,) * 4) < DARKEST)
    places, terms, colours = samples()
    if (plain := _fit(terms, colours)[1]) < 2 * FAINTEST:
        return None
    shade = cv2.transform(shade, np.ones((1, 3)))
    cast = _cast(letters, shade, reached & ~ink, round(FURTHEST * thickness))
    casts = (softened(cast, sigma) for sigma in (0.5, thickness / 25, thickness / 10))
    # Slopes move a shadow aside.
    shapes = np.dstack([near, wide, *(s * thickness / 4 for s in np.gradient(near)), *casts])
    factors, left = _fit(np.c_[terms, shapes.reshape(-1, shapes.shape[2])[places]], colours)
    if left > EXPLAINED * plain:
        return None
    shows = difference(shapes @ factors[6:], (0, 0, 0, 0)) > FAINTEST
    return drawn(factors, own.shape), shows & reached
