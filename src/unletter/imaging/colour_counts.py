"""How often each colour occurs."""

import cv2
import numpy as np

BINS = 16


def colour_bins(picture: np.ndarray) -> np.ndarray:
    """(H, W): a number for each colour of an (H, W, 3) picture from 0 to 255."""
    red, green, blue = cv2.split((picture.clip(0, 255) * np.float32(BINS / 256)).astype(np.uint16))
    return (red * BINS + green) * BINS + blue


def colour_counts(bins: np.ndarray) -> np.ndarray:
    """By bin. Those next to it count half."""
    counts: np.ndarray = np.bincount(bins, minlength=BINS**3).reshape((BINS,) * 3)
    beside = np.eye(BINS) + (np.eye(BINS, k=1) + np.eye(BINS, k=-1)) / 2
    for _ in range(3):
        counts = np.tensordot(counts, beside, (0, 0))
    return counts.ravel()
