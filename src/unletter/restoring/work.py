"""An image that is being erased, and laying fills on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import as_bytes, blended, dilated
from unletter.imaging.regions import Box, Region, region_mask, tiles
from unletter.restoring.grain import grain_for
from unletter.restoring.plain_ground import MARK_REACH, flatten

PASTED_AT_ONCE = 1400  # pixels each way; bounds the memory that very large text takes
GRAIN_SURROUND = 24
SPECK_REACH = 8  # in a patch's pixels


@dataclass
class Work:
    """`image` is (H, W, 3) uint8 RGB, and the masks are (H, W) uint8."""

    image: np.ndarray
    mask: np.ndarray
    """255 where something has been filled in."""
    allowed: np.ndarray | None = None
    """If given, pixels where it is 0 never change."""
    kept: Sequence[Region] = ()
    """Text that stays. It is no ground to fill from, though."""

    marks: np.ndarray | None = None
    """A mask that the user drew. If given, it is the hole, in place of the regions' outlines."""

    def hole(self, patch: Patch, outlines: np.ndarray, margin: int) -> np.ndarray:
        """What to replace whole, in the patch's pixels."""
        if self.marks is None:
            return dilated(outlines, margin)
        return cv2.compare(patch.crop(self.marks), 0, cv2.CMP_GT)

    def blend(self, box: Box, fill: np.ndarray, alpha: np.ndarray) -> None:
        if self.allowed is not None:
            alpha = alpha * (self.allowed[box.slices] > 0)
        self.image[box.slices] = blended(self.image[box.slices], fill, alpha)
        self.mask[box.slices] |= (alpha > 0) * np.uint8(255)

    def paste(self, source: np.ndarray, patch: Patch, fill: np.ndarray, alpha: np.ndarray) -> None:
        """Lay a network's `fill` (0 to 1) on the image through `alpha`, both patch-sized."""
        # Enlarging softens the mask's edge; doubling moves that softness outside the strokes.
        alpha = alpha if patch.scale == 1 else 2 * alpha
        is_grainy, levels = False, fill * 255
        for tile in tiles(patch.touched(alpha), PASTED_AT_ONCE):
            around = tile.grown(GRAIN_SURROUND).within(patch.window)
            inner = tile.moved(-around.left, -around.top).slices
            cover, large = (
                np.minimum(1, patch.enlarged(alpha, around)),
                patch.enlarged(levels, tile),
            )
            grain = grain_for(
                source[around.slices], cover > 0, float(np.clip(0.6 / patch.scale, 0.8, 2.5))
            )
            if grain is not None:
                large += grain[inner][..., None]
                is_grainy = True
            self.blend(tile, as_bytes(large), cover[inner])
        if not is_grainy:
            self._flatten(patch, as_bytes(alpha * 255))

    def _flatten(self, patch: Patch, alpha: np.ndarray) -> None:
        for region in patch.regions:
            box = region.box.grown(
                round(max(SPECK_REACH / patch.scale, MARK_REACH * region.thickness))
            )
            for tile in tiles(box.within(patch.window), 3 * PASTED_AT_ONCE):
                ground, filled = self.image[tile.slices].copy(), patch.enlarged(alpha, tile) >> 7
                changed = flatten(ground, filled, region_mask([region], tile), region.thickness)
                if changed is not None:
                    self.blend(tile, ground, changed * np.float32(1 / 255))
