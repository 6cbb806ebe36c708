"""The one place where stored samples become a view on a scale of 0 to 255, and back.

Scanners and cameras often use 10 or 12 of 16 bits, so white is found from the picture. Its
brightest value will not do: that may be a hot pixel, or text burnt in far above the data.
"""

from dataclasses import dataclass

import cv2
import numpy as np

LEAST_STEP, STEPS_ACROSS = 6, 300
HEADROOM = 2  # so that what is cut off at white still stands out from the brightest ground


@dataclass(frozen=True)
class Levels:
    white: int
    """The stored value that the view shows as 255."""
    peak: int
    """The largest that can be stored."""

    @staticmethod
    def fitted(channels: np.ndarray, peak: int) -> Levels:
        """For (H, W, C) samples. Only bright areas wider than a stroke count as the picture."""
        if peak <= 255:
            return Levels(peak, peak)
        step = max(LEAST_STEP, min(channels.shape[:2]) // STEPS_ACROSS)
        ground = cv2.medianBlur(np.ascontiguousarray(channels[::step, ::step].max(2)), 5).max()
        brightest = min(HEADROOM * int(ground), int(channels.max()))
        return Levels(min(peak, 2 ** max(8, brightest.bit_length()) - 1), peak)

    def view(self, samples: np.ndarray) -> np.ndarray:
        """uint8 up to 8 bits, shared if it can be; float32 above, where outliers pass 255."""
        if self.peak > 255:
            return np.multiply(samples, np.float32(255 / self.white), dtype=np.float32, order="C")
        if self.peak < 255:
            samples = np.rint(np.arange(self.peak + 1) * 255 / self.peak).astype(np.uint8)[samples]
        return np.ascontiguousarray(samples)

    def stored(self, values: np.ndarray) -> np.ndarray:
        return np.rint(values * np.float32(self.white / 255)).clip(0, self.peak)
