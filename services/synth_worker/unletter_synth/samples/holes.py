"""Random masks, which the inpainter is trained and measured on."""

import cv2
import numpy as np


def random_holes(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """(H, W) uint8, 255 in the holes: brush strokes, and bars up to 40 px thick."""
    mask = np.zeros((height, width), np.uint8)
    for _ in range(max(1, round(rng.uniform(0.5, 1.5) * height * width / 9000))):
        start = rng.uniform(0.1, 0.9, 2) * (width, height)
        if rng.random() < 0.5:
            size = rng.uniform(20, 90), rng.uniform(8, 40)
            degrees = rng.uniform(-90, 90) if rng.random() < 0.3 else 0
            cv2.fillPoly(mask, [cv2.boxPoints((tuple(start), size, degrees)).astype(np.int32)], 255)
        else:
            path = start + np.cumsum(rng.normal(0, 14, (rng.integers(3, 7), 2)), 0)
            cv2.polylines(mask, [path.astype(np.int32)], False, 255, int(rng.integers(4, 18)))
    return mask
