"""The ground's fine detail where it shows through shadows and glow. A network's fill blurs it."""

import cv2
import numpy as np

from unletter.imaging.pixels import blurred, difference, mean_around

SHOWS_THROUGH = 0.45
"""An opacity."""
STRONGEST = 4
"""In times the detail that is usual beside the ink. More would be a hairline of the text."""
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def lost_detail(
    source: np.ndarray, fill: np.ndarray, cover: np.ndarray, opacity: np.ndarray
) -> np.ndarray:
    """What to add to the `fill`. The pictures are (H, W, 3), and the others (H, W) from 0 to 1."""
    source = source.astype(np.float32)
    clear = (1.7 * (1 - cv2.dilate(opacity, CROSS) / SHOWS_THROUGH)).clip(0, 1)
    lost = (source - fill) * cover[..., None]
    detail = lost - mean_around(lost, clear, 2)
    beside = (cv2.dilate(cover, CROSS) == 0).astype(np.float32)
    usual = mean_around(difference(erased := source - lost, blurred(erased, 2)), beside, 8)
    gain = clear / np.hypot(1, difference(detail, (0,) * 4) / (STRONGEST * usual + 1e-3))
    return detail * gain[..., None]
