"""Cutting an image into the patches that the small networks work on.

Regions of one size that lie close together share a patch, scaled so that their text has a normal
height. The rest of the image is never computed on, so time follows the area of the text.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from unletter.imaging.pixels import resized
from unletter.imaging.regions import Box, Region, bounding_box, region_mask, tiles

# In a patch's own pixels:
TEXT_HEIGHT = 48
"""Text is scaled down to be at most about this high."""
CONTEXT = 28
REACH = 22
"""How far outlines, shadows and glow are followed beyond a region."""
CELL = 8
MAX_SIDE = 640
SCALES_PER_OCTAVE = 3


@dataclass(frozen=True)
class Patch:
    core: Box
    """The part of the image that this patch may change."""
    window: Box
    """The part that it sees."""
    scale: float
    regions: Sequence[Region]

    @cached_property
    def size(self) -> tuple[int, int]:
        return max(1, round(self.window.width * self.scale)), max(
            1, round(self.window.height * self.scale)
        )

    def crop(self, image: np.ndarray) -> np.ndarray:
        return resized(image[self.window.slices], *self.size)

    def mask(self, regions: Sequence[Region]) -> np.ndarray:
        across, down = self.size[0] / self.window.width, self.size[1] / self.window.height
        shift = -self.window.left * across, -self.window.top * down
        near = (region for region in regions if region.box.within(self.window).area)
        return region_mask(
            (region.mapped((across, down), shift) for region in near), Box(0, 0, *self.size)
        )

    def touched(self, alpha: np.ndarray) -> Box:
        """The part of `core` that a patch-sized `alpha` can change."""
        used = Box.of_mask(cv2.compare(alpha, 0, cv2.CMP_GT))
        edges = (round(edge / self.scale) for edge in used.grown(2))
        return Box(*edges).moved(*self.window[:2]).within(self.core)

    def enlarged(self, array: np.ndarray, part: Box) -> np.ndarray:
        """The `part` of the image, from an array in the patch's pixels."""
        if self.scale == 1:
            return array[part.moved(-self.window.left, -self.window.top).slices].copy()
        steps = np.divide(self.size, (self.window.width, self.window.height))
        first = (np.subtract(part[:2], self.window[:2]) + 0.5) * steps - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            array,
            np.c_[np.diag(steps), first],
            (part.width, part.height),
            flags=flags,
            borderMode=cv2.BORDER_REPLICATE,
        )


def _clusters(regions: list[Region], frame: Box, scale: float) -> Iterator[list[Region]]:
    cell = CELL / scale
    grid = np.zeros((int(frame.height / cell) + 1, int(frame.width / cell) + 1), np.uint8)
    cells = [Box(*(int(edge / cell) for edge in region.box.within(frame))) for region in regions]
    for box in cells:
        grid[box.grown(2).within(Box.of(grid)).slices] = 1
    labels, clusters = cv2.connectedComponents(grid)[1], defaultdict(list)
    for region, box in zip(regions, cells, strict=True):
        clusters[labels[box.top, box.left]].append(region)
    yield from clusters.values()


def patches(regions: Sequence[Region], frame: Box) -> Iterator[Patch]:
    """The largest text first, so that finer work comes out on top."""
    by_step = defaultdict(list)
    for region in regions:
        if region.box.within(frame).area:
            by_step[
                max(0, round(SCALES_PER_OCTAVE * math.log2(region.thickness / TEXT_HEIGHT)))
            ].append(region)
    for step in sorted(by_step, reverse=True):
        scale = 2 ** (-step / SCALES_PER_OCTAVE)
        for cluster in _clusters(by_step[step], frame, scale):
            text, context = bounding_box(cluster), math.ceil(CONTEXT / scale)
            area = text.grown(math.ceil(REACH / scale)).within(frame)
            for core in tiles(area, round(MAX_SIDE / scale)):
                window = core.grown(context).within(text.grown(context)).within(frame)
                if near := [region for region in cluster if region.box.within(window).area]:
                    yield Patch(core, window, scale, near)
