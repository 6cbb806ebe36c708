"""Which pixels a lossy file has coded together, so that each holds a trace of the others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from unletter.imaging.regions import Box

LUMA_AND_CHROMA = np.array(
    [(0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312)], np.float32
)
Size = tuple[int, int]
"""In pixels, down and across."""


def touched_blocks(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    """For each block of that many pixels, the highest value of a uint8 mask."""
    padding = 0, -mask.shape[0] % height, 0, -mask.shape[1] % width
    padded = cv2.copyMakeBorder(mask, *padding, cv2.BORDER_CONSTANT)
    rows = padded.reshape(-1, height, padded.shape[1]).max(1)
    return rows.reshape(len(rows), -1, width).max(2)


@dataclass(frozen=True)
class Blocks:
    """The defaults are a guess, for formats whose blocks vary and are predicted from each other."""

    brightness: Size = (16, 16)
    colour: Size = (16, 16)
    error: float = 4.0
    """The deviation that coding leaves beside an edge, in levels of brightness."""
    decode: Callable[[], np.ndarray] | None = None
    """Gives (H, W, 3) uint8 YCbCr as stored. In RGB, colour's error has seeped into brightness."""
    upright: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From an array as it is stored to a view of it as it is shown."""

    def sharing(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels whose brightness depends on an upright uint8 mask's; and whose colour."""
        is_swapped = self.upright(np.empty((1, 2))).shape == (2, 1)
        height, width = mask.shape[:: -1 if is_swapped else 1]
        stored = np.empty((height, width), np.uint8)
        self.upright(stored)[:] = mask

        def blocks(size: Size) -> np.ndarray:
            whole = touched_blocks(stored, *size).repeat(size[0], 0).repeat(size[1], 1)
            return np.ascontiguousarray(self.upright(whole[:height, :width]))

        # A decoder spreads subsampled colour by one more pixel.
        spread = np.ones((3, 3) if max(self.colour) > 8 else (1, 1), np.uint8)
        return blocks(self.brightness), cv2.dilate(blocks(self.colour), spread)

    @cached_property
    def _decoded(self) -> np.ndarray | None:
        return self.upright(self.decode()) if self.decode else None

    def components(self, view: np.ndarray, window: Box) -> list[np.ndarray]:
        """That part of the upright RGB `view` as float32 brightness, and colour around 128."""
        if self._decoded is None:
            planes = view[window.slices] @ LUMA_AND_CHROMA.T + np.array((0, 128, 128), "f")
        else:
            planes = self._decoded[window.slices].astype(np.float32)
        return np.split(planes, [1], 2)

    @staticmethod
    def rgb(brightness: np.ndarray, colour: np.ndarray) -> np.ndarray:
        return np.dstack([brightness, colour - 128]) @ np.linalg.inv(LUMA_AND_CHROMA).T
