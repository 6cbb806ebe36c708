"""Replacing boxes, and in a lossy file the blocks that they touch, from outside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from unletter.formats.blocks import Blocks
from unletter.imaging.pixels import as_bytes, dilated, interpolated
from unletter.imaging.regions import Box, Region, region_mask
from unletter.redaction.fill import apart, filled, usual
from unletter.redaction.sketch import STEP, sketched
from unletter.redaction.turn import Turn

BLEED = 2
"""In pixels: how far subsampling alone carries a colour."""
# In levels:
PHOTOGRAPHIC = 1.1
"""Ground of which a quarter is more uneven than this, besides its grain, is no drawn one."""
MOST_GRAIN = 10
FAINTEST = 4


@dataclass(frozen=True)
class _Place:
    """A patch of boxes and its surroundings. Masks are bool, and pictures (H, W, C) float32."""

    hole: np.ndarray
    words: np.ndarray
    """The text that stays."""
    turn: Turn
    size: int
    foreign: np.ndarray | None = None

    def _roughness(self, picture: np.ndarray, tainted: np.ndarray) -> tuple[float, bool]:
        """The deviation of the ground's grain, and whether the ground is a drawn one."""
        if not (telling := ~tainted & ~self.words).any():
            return 0, True
        middle = np.median(picture[telling], 0)
        picture = np.where(tainted[..., None], middle, picture)
        fine = usual(picture, 5)
        grain = min(MOST_GRAIN, 1.5 * float(np.median(apart(picture, fine)[telling])))
        unevenness = float(np.percentile(apart(fine, usual(picture, 21))[telling], 75)) - grain / 2
        return grain, unevenness < PHOTOGRAPHIC

    def _among_tones(self, picture: np.ndarray, tainted: np.ndarray, grain: float) -> np.ndarray:
        """Where much of the ground nearby lies in no square of one colour, as in a photo."""
        telling, square = ~tainted & ~self.words, np.ones((9, 9), np.uint8)
        fine = usual(np.where(tainted[..., None], interpolated(picture, ~tainted), picture), 5)
        spread = cv2.erode(cv2.morphologyEx(fine, cv2.MORPH_GRADIENT, square), square)
        toned = telling & (spread > PHOTOGRAPHIC + grain)
        nearby, of = (cv2.blur(mask.astype(np.float32), (25, 25)) for mask in (toned, telling))
        return nearby > of / 4

    def _covered(
        self,
        picture: np.ndarray,
        tainted: np.ndarray,
        shared: np.ndarray,
        roughness: tuple[float, bool],
        error: float = 0,
        step: float = STEP,
    ) -> np.ndarray:
        """All that is `tainted` is replaced. What shows in `shared`, a part of it, is sketched."""
        grain, is_drawn = roughness
        fill_of = partial(
            filled,
            turn=self.turn,
            size=self.size,
            noise=grain + error / 2,
            is_drawn=is_drawn,
            foreign=self.foreign,
        )
        fill, hidden = fill_of(picture, tainted), tainted & ~shared
        if shared.any():
            seen = np.where(hidden[..., None], fill_of(picture, hidden), picture)
            noise = float(np.hypot(error, grain))
            drawn = sketched(seen, fill, shared, hidden, self.words, noise, step)
            if not np.array_equal(drawn, fill):
                drawn = np.where(tainted[..., None], drawn, picture)
                fill = np.where(self.hole[..., None], fill_of(drawn, self.hole), drawn)
        if grain > 1:
            fill += np.random.default_rng(0).normal(0, grain, (*tainted.shape, 1))
        return np.where(tainted[..., None], fill, picture)

    def exact(self, picture: np.ndarray) -> np.ndarray:
        """For pixels that were stored without loss."""
        nothing = np.zeros_like(self.hole)
        return self._covered(picture, self.hole, nothing, self._roughness(picture, self.hole))

    def coded(
        self, components: Sequence[np.ndarray], taints: Sequence[np.ndarray], error: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For brightness and colour, each with the blocks in which the hole lies."""
        (brightness, colour), (near, far) = components, taints
        grain, is_drawn = roughness = self._roughness(brightness, near)
        # A photograph can spare the few pixels around the box.
        wanted = ~self.hole & (is_drawn & ~self._among_tones(brightness, near, grain) | self.words)
        brightness = self._covered(brightness, near, near & wanted, roughness, error)
        # A secret's colour bleeds far. So colour is kept only where brightness shows a thing that
        # does not come in from outside.
        ground = filled(brightness, far, self.turn, self.size, grain + error / 2, is_drawn)
        shows = apart(brightness, ground) > FAINTEST
        wanted &= dilated(shows.view(np.uint8), 1) > 0
        foreign = apart(brightness, interpolated(brightness, self.hole)) > 2 * FAINTEST + 2 * grain
        bled = far & (dilated(self.hole.view(np.uint8), BLEED) > 0)
        wider = replace(self, hole=bled, words=wanted, foreign=foreign)
        shared = far & wanted & ~wider.hole
        colour = wider._covered(colour, far, shared, (0, is_drawn), error / 2, STEP / 2)
        return brightness, colour


def covered(
    image: np.ndarray, boxes: Sequence[Region], kept: Sequence[Region], blocks: Blocks | None
) -> tuple[np.ndarray, np.ndarray]:
    """The (H, W, 3) picture without what the boxes held, and a uint8 mask of what was replaced."""
    frame, result = Box.of(image), image.copy()
    hole, words = region_mask(boxes, frame), region_mask(kept, frame)
    taints = blocks.sharing(hole) if blocks and boxes else (hole,)
    _, patches, extents, _ = cv2.connectedComponentsWithStats(dilated(taints[-1], 1))
    for number, (left, top, width, height, _) in enumerate(extents[1:].tolist(), 1):
        extent = Box(left, top, left + width, top + height)
        main = max(boxes, key=lambda box: box.box.within(extent).area)
        size = int(np.clip(round(main.thickness), 8, 64))
        window = extent.grown(3 * size + 2).within(frame)
        inside, beside, *tainted = (mask[window.slices] > 0 for mask in (hole, words, *taints))
        place = _Place(inside, beside, Turn.along(main.polygon[1] - main.polygon[0]), size)
        if blocks:
            fill = blocks.rgb(*place.coded(blocks.components(image, window), tainted, blocks.error))
        else:
            fill = place.exact(image[window.slices].astype(np.float32))
        own = tainted[-1] & (patches[window.slices] == number)
        result[window.slices][own] = (as_bytes(fill) if image.dtype == np.uint8 else fill)[own]
    return result, taints[-1]
