"""Some of a frame's channels as the RGB picture in which text is looked for, and the way back."""

from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from unletter.formats.blocks import Blocks
from unletter.formats.levels import Levels
from unletter.imaging.pixels import as_bytes

Colours = Literal["grey", "inverse grey", "rgb", "cmyk"]
PlaneName = Literal["colour", "alpha"]
CHANNELS: dict[Colours, int] = {"grey": 1, "inverse grey": 1, "rgb": 3, "cmyk": 4}
BLACK_REACH = 2


class Plane:
    def __init__(
        self,
        name: PlaneName,
        channels: np.ndarray,
        colours: Colours,
        levels: Levels,
        written: np.ndarray,
        blocks: Blocks | None,
    ):
        """`channels` and `written` are views of the frame's own arrays."""
        self.name, self._colours, self._levels = name, colours, levels
        self._channels, self._written = channels, written
        self.blocks = blocks

    @cached_property
    def view(self) -> np.ndarray:
        """(H, W, 3) RGB on a scale of 0 to 255, which may share the frame's memory.

        It is uint8 for a frame of up to 8 bits. For a deeper one it is float32, and may pass 255.
        """
        view = self._levels.view(self._channels)
        if self._colours in ("inverse grey", "cmyk"):
            view = np.maximum(255 - view, 0)
        if self._colours == "cmyk":
            *inks, black = cv2.split(view)
            return cv2.merge([cv2.multiply(ink, black, scale=1 / 255) for ink in inks])
        return view if self._colours == "rgb" else cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)

    def view_bytes(self) -> np.ndarray:
        return self.view if self.view.dtype == np.uint8 else as_bytes(self.view)

    def put(self, image: np.ndarray, mask: np.ndarray) -> None:
        """Store a picture like `view` in the frame, where the (H, W) uint8 mask is set."""
        left, top, width, height = cv2.boundingRect(mask)
        if not width:
            return
        reach = 2 * BLACK_REACH
        window = np.s_[
            max(0, top - reach) : top + height + reach, max(0, left - reach) : left + width + reach
        ]
        channels, where = self._channels[window], mask[window] > 0
        self._written[window] |= where
        if self._colours == "rgb" and self._levels.peak == 255:  # the usual case needs no sums
            channels[:] = cv2.copyTo(image[window], mask[window], channels.copy())
            return
        new = image[window][where].astype(np.float32)
        if self._colours == "cmyk":
            # The same share of black ink as around it, or the fill would show in print.
            black = as_bytes(self._levels.view(channels[..., 3]))
            black[where] = 0  # inpainting looks at the hole too
            black = cv2.inpaint(black, mask[window], BLACK_REACH, cv2.INPAINT_NS)
            key = np.minimum(black[where], 255 - new.max(1))[:, None]
            new = np.c_[255 - new * 255 / np.maximum(255 - key, 1), key]
        elif self._colours != "rgb":
            new = new.mean(1, keepdims=True)
        channels[where] = self._levels.stored(255 - new if self._colours == "inverse grey" else new)
