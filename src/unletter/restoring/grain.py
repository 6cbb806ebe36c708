"""Carrying the ground's grain through a fill, which the networks leave smooth."""

import cv2
import numpy as np

from unletter.imaging.pixels import blurred

STRENGTH = 0.7
FAINTEST = 0.6  # in levels; flat and graded grounds get no grain at all
COARSEST = 3.0  # stronger detail is texture, and copying it at random would be noise
BLOCK = 16
ATTEMPTS = 6


def grain_for(image: np.ndarray, hole: np.ndarray, sigma: float) -> np.ndarray | None:
    """(H, W) float32 detail finer than `sigma` pixels, copied from around the bool `hole`."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = grey - blurred(grey, sigma)
    distance = cv2.distanceTransform((~hole).astype(np.uint8), cv2.DIST_L2, 3)
    clean = (distance > 2.5 * sigma) & (distance < 8.5 * sigma)
    # The median ignores edges that happen to pass by, and clipping keeps them from being copied.
    if clean.sum() < BLOCK**2 or (level := float(np.median(np.abs(detail[clean])))) < FAINTEST:
        return None
    detail = np.where(clean & (np.abs(detail) < 4.5 * level), detail, np.float32(np.nan))
    rng, (ys, xs), (to_y, to_x) = np.random.default_rng(0), np.nonzero(clean), np.nonzero(hole)
    blocks, grain = (hole.shape[0] // BLOCK + 1, hole.shape[1] // BLOCK + 1), np.zeros_like(grey)
    for _ in range(ATTEMPTS):
        start = rng.integers(len(ys), size=blocks)[to_y // BLOCK, to_x // BLOCK]
        from_y = (ys[start] + to_y % BLOCK - BLOCK // 2) % hole.shape[0]
        from_x = (xs[start] + to_x % BLOCK - BLOCK // 2) % hole.shape[1]
        missed = np.isnan(values := detail[from_y, from_x])
        grain[to_y[~missed], to_x[~missed]] = values[~missed]
        to_y, to_x = to_y[missed], to_x[missed]
    return grain * min(STRENGTH, COARSEST / level)
