"""What a network leaves of a glow or a soft shadow on smooth ground.

It has no edge, so it passes for ground. But it follows the blurred ink, which ground does not.
"""

import cv2
import numpy as np

from unletter.imaging.pixels import difference, dilated, hull, softened
from unletter.restoring.quadratic import drawn, nearness, refitted, sampled, terms_at

# In levels:
STEEPEST = 2.5
"""For each pixel. What is steeper is an edge."""
FAINTEST = 0.7
EXPLAINED = 0.5
"""The share of a plain surface's misses that may be left with a halo added."""


def _open_ground(picture: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The largest area that can be reached from the ink without crossing an edge."""
    soft, square = cv2.blur(picture, (3, 3)), np.ones((3, 3), np.uint8)
    is_even = difference(cv2.dilate(soft, square), cv2.erode(soft, square)) < 2 * STEEPEST
    count, parts = cv2.connectedComponents(is_even.view(np.uint8), connectivity=4)
    touched = np.bincount(parts[own], minlength=count + 1)
    return parts == 1 + touched[1:].argmax()


def _fit(terms: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, float]:
    weights = np.ones(len(terms), np.float32)
    for scale in (8, 4, 3):
        factors = refitted(terms, colours, weights)
        weights = nearness(misses := colours - terms @ factors, scale)
    return factors, float(np.square(misses).max(1).clip(0, 100).mean())


def under_halo(
    picture: np.ndarray, ink: np.ndarray, own: np.ndarray, thickness: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The ground, and a bool mask of where the halo hides it; or None if there is no halo.

    `picture` is (H, W, 3) float32, filled in the bool `ink`, of which `own` is this line's.
    """
    reached = _open_ground(picture, own)
    # The halo's own edge, where the network's fill begins, is no border.
    reached |= (dilated(own.view(np.uint8), 3) > 0) & hull(reached)
    known = reached & (own | ~ink)
    near, wide = (softened(own.astype(np.float32), thickness / n) for n in (8, 3.5))
    if (known & (near < 0.01)).sum() < 0.3 * own.sum() or not (known & own).any():
        return None
    # Slopes move a shadow aside.
    shapes = np.dstack([near, wide, *(slope * thickness / 4 for slope in np.gradient(near))])
    places = np.r_[sampled(known & (near > 0.03))[::2], sampled(known & (near <= 0.03))[::2]]
    terms, colours = terms_at(places, own.shape), picture.reshape(-1, 3)[places]
    if (plain := _fit(terms, colours)[1]) < 2 * FAINTEST:
        return None
    factors, left = _fit(np.c_[terms, shapes.reshape(-1, 4)[places]], colours)
    if left > EXPLAINED * plain:
        return None
    shows = difference(shapes @ factors[6:], (0, 0, 0, 0)) > FAINTEST
    ground = drawn(factors, own.shape)
    return ground, shows & reached
