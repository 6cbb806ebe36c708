"""Telling a real line's strokes from its ground: their colours, and a cut-out by MSER."""

import cv2
import numpy as np

MSER = {"delta": 7, "min_area": 5, "max_area": 14_400, "max_variation": 0.5}
MAX_CHARACTERS = 2
MAX_SHARE = 0.3
MIN_AGREEMENT = 0.6


def rough_strokes(crop: np.ndarray) -> np.ndarray:
    """(H, W) bool: Otsu's split along the main axis of colour, the side rarer at the edge."""
    pixels = crop.reshape(-1, 3).astype(np.float32)
    _, axes = cv2.PCACompute(pixels, None, maxComponents=1)
    shade = cv2.normalize(pixels @ axes[0], None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    side = cv2.threshold(shade.reshape(crop.shape[:2]), 0, 1, cv2.THRESH_OTSU)[1] > 0
    edge = np.concatenate([side[0], side[-1], side[:, 0], side[:, -1]])
    return ~side if edge.mean() + side.mean() > 1 else side


def text_and_ground_colours(crop: np.ndarray, strokes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    text, ground = (crop[part] if part.any() else crop[0] for part in (strokes, ~strokes))
    return np.median(text, 0).astype(np.float32), np.median(ground, 0).astype(np.float32)


def mser_strokes(crop: np.ndarray, rough: np.ndarray) -> np.ndarray | None:
    """(H, W) uint8, 255 on the strokes; None if MSER does not find most of them and little else."""
    mask = np.zeros(crop.shape[:2], np.uint8)
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
    # OpenCV's default diversity drops every region of a perfectly clean image.
    regions, boxes = cv2.MSER.create(**MSER, min_diversity=0).detectRegions(grey)
    for points, box in sorted(zip(regions, boxes, strict=True), key=lambda found: -len(found[0])):
        x, y = points.T
        too_large = (
            max(box[2:]) > MAX_CHARACTERS * min(mask.shape) or len(points) > MAX_SHARE * mask.size
        )
        # MSER finds both polarities, so the counters of letters too.
        if not (too_large or mask[y[0], x[0]] or rough[y, x].mean() < 0.6):
            mask[y, x] = 255
    found = mask > 0
    return mask if (found & rough).sum() > MIN_AGREEMENT * (found | rough).sum() else None
