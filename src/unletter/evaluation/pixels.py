"""How close a result is to its retouched label. Images are (H, W, 3) uint8 RGB."""

import cv2
import numpy as np
from skimage.metrics import structural_similarity

VISIBLE_CHANGE = 20
LUMA = np.array([0.299, 0.587, 0.114])  # BT.601
SSIM_WINDOW = 11


def psnr(mean_square_error: float) -> float:
    """On a scale of 0 to 255. Identical images score 98.1 dB, not infinity."""
    return float(10 * np.log10(255**2 / max(mean_square_error, 1e-5)))


def pixel_scores(result: np.ndarray, label: np.ndarray) -> dict[str, float]:
    difference = result.astype(np.float32) - label
    luma_error = np.abs(difference @ LUMA)
    wrong = (luma_error > VISIBLE_CHANGE).astype(np.uint8)
    clustered = cv2.erode(wrong, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=0)
    mse = float(np.square(difference).mean(dtype=np.float64))
    scores = {
        "psnr": psnr(mse),
        "mse": mse / 255**2,
        "age": float(luma_error.mean()),
        "peps": float(wrong.mean()),
        "pceps": float(clustered.mean()),
    }
    if min(label.shape[:2]) >= SSIM_WINDOW:
        scores["ssim"] = float(
            structural_similarity(
                result, label, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
            )
        )
    return scores
