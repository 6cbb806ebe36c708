"""An image that is being erased, and what is known of each of its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from unletter.imaging.patches import Patch
from unletter.imaging.pixels import as_bytes, blended
from unletter.imaging.regions import Box, Region

LONGEST = 1200
"""In pixels: the side of what is worked on at once."""


@dataclass
class Work:
    """Pictures are (H, W, 3) RGB from 0 to 255, uint8 or float32. Masks are (H, W) uint8."""

    original: np.ndarray
    allowed: np.ndarray | None = None
    """If given, pixels where it is 0 never change."""
    kept: Sequence[Region] = ()
    """Text that stays. It is no ground to fill from, though."""
    image: np.ndarray = field(init=False)
    changed: np.ndarray = field(init=False)
    """255 where something has been filled in."""
    ink: np.ndarray = field(init=False)
    """255 where the original is not the ground."""
    guessed: np.ndarray = field(init=False)
    """How much of the ground the ink hid, so that a network had to guess it."""

    def __post_init__(self) -> None:
        self._given, self.image = self.original, self.original.copy()
        self.changed, self.ink, self.guessed = np.zeros((3, *self.image.shape[:2]), np.uint8)

    def part(self, box: Box) -> Work:
        """A copy of that box, for another thread to paint on."""
        near = (r.mapped(1, (-box.left, -box.top)) for r in self.kept if r.box.within(box).area)
        allowed = None if self.allowed is None else self.allowed[box.slices]
        part = Work(self.original[box.slices], allowed, [*near])
        for name in ("image", "changed", "ink", "guessed"):
            np.copyto(getattr(part, name), getattr(self, name)[box.slices])
        return part

    def undo(self, box: Box, where: np.ndarray) -> None:
        """The bool `where` is as large as the box, here and below."""
        cv2.copyTo(self.original[box.slices], where.view(np.uint8), self.image[box.slices])
        for mask in (self.ink, self.guessed):
            mask[box.slices][where] = 0

    def settle(self, box: Box, where: np.ndarray) -> None:
        """What has been painted there counts as the original from now on."""
        if self.original is self._given:
            self.original = self.original.copy()
        cv2.copyTo(self.image[box.slices], where.view(np.uint8), self.original[box.slices])

    def ink_in(self, patch: Patch) -> np.ndarray:
        """As bool. Text that stays is no ground either."""
        kept = [part for r in self.kept if r.box.within(patch.window).area for part in r.grown(2)]
        return (patch.crop(self.ink) | patch.mask(kept)) > 0

    def blend(self, box: Box, fill: np.ndarray, alpha: np.ndarray) -> None:
        """`fill` and `alpha` are float32, and as large as the box."""
        if self.allowed is not None:
            alpha = alpha * (self.allowed[box.slices] > 0)
        under = self.image[box.slices]
        mixed = blended(under.astype(np.float32), fill, alpha)
        touched = alpha > 0
        rounded = as_bytes(mixed) if under.dtype == np.uint8 else mixed
        cv2.copyTo(rounded, touched.view(np.uint8), under)
        self.changed[box.slices] |= touched * np.uint8(255)
