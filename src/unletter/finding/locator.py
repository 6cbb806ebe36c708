"""The built-in text detector: the locator network at several scales, and PSENet's expansion."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from unletter.finding.line import Line
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box, Region, region_mask, tiles
from unletter.models.presets import LOCATOR_STRIDE
from unletter.models.session import Model
from unletter.runtime.threads import side_by_side

TILE, TILE_CONTEXT = 832, 64
PYRAMID_STEP = 2.5
THICKEST_SEEN = 72
"""Lines up to this many pixels high are found well; thicker ones are left to a coarser level."""
THINNEST_WHEN_COARSE = 16
IN_TEXT, IN_KERNEL = 0.3, 0.3
MIN_KERNEL_CELLS = 3
NEARLY_CONVEX = 0.85


def expanded_kernels(maps: np.ndarray) -> Iterator[Line]:
    """One region for each kernel, grown to the full map. `maps` is (H, W, C) uint8 probabilities.

    Kernels that share a blob of the full map divide it by distance, which is where PSENet's
    breadth-first expansion ends up too.
    """
    text = (maps[..., 0] > IN_TEXT * 255).astype(np.uint8)
    count, blobs, boxes, _ = cv2.connectedComponentsWithStats(text, connectivity=4)
    for blob in range(1, count):
        x, y, width, height, _ = boxes[blob]
        window = Box(x, y, x + width, y + height)
        inside, local = blobs[window.slices] == blob, maps[window.slices]
        kernels = inside & (local[..., 1] > IN_KERNEL * 255)
        _, parts, sizes, _ = cv2.connectedComponentsWithStats(kernels.astype(np.uint8))
        kernels &= sizes[parts, cv2.CC_STAT_AREA] >= MIN_KERNEL_CELLS
        if not kernels.any():
            continue
        _, nearest = cv2.distanceTransformWithLabels((~kernels).astype(np.uint8), cv2.DIST_L2, 3)
        for kernel in np.unique(nearest[kernels]):
            own = inside & (nearest == kernel)
            contours, _ = cv2.findContours(
                own.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            contour = max(contours, key=cv2.contourArea)
            # In a straight line, a dent in the outline is a missed ascender.
            hull = cv2.convexHull(contour)
            is_straight = cv2.contourArea(contour) > NEARLY_CONVEX * cv2.contourArea(hull)
            outline = cv2.approxPolyDP(hull if is_straight else contour, 0.8, True)[:, 0]
            # A line's middle is where the network is surest; its edges are a matter of taste.
            middle = np.sort(local[..., 0][own & kernels])
            score = float(middle[round(0.6 * (len(middle) - 1))]) / 255
            if len(outline) > 2:
                region = Line(outline + np.array((x, y), np.float32), located=score).mapped(
                    LOCATOR_STRIDE
                )
                yield from region.grown(LOCATOR_STRIDE / 2)


class Level(NamedTuple):
    """What the network sees in the image at one scale."""

    maps: np.ndarray
    """(H/2, W/2, C) uint8 probabilities: the full map, two kernels, and text being laid over.

    A locator of format version 1 lacks the last.
    """
    scale: tuple[float, float]
    """From the image's pixels to the maps'."""

    def lines(self) -> list[Line]:
        back = 1 / self.scale[0] / LOCATOR_STRIDE, 1 / self.scale[1] / LOCATOR_STRIDE
        thinnest = THINNEST_WHEN_COARSE * (back[0] > 1.5)
        return [r.mapped(back) for r in expanded_kernels(self.maps) if r.thickness >= thinnest]

    def means(self, line: Region) -> np.ndarray:
        """Of each map inside the line, from 0 to 1."""
        window = (small := line.mapped(self.scale)).box.within(Box.of(self.maps))
        means = (
            cv2.mean(self.maps[window.slices], region_mask([small], window))
            if window.area
            else [0] * 4
        )
        return np.array(means[: self.maps.shape[2]]) / 255


class Locator:
    def __init__(self, folder: Path | None = None, threads: int = 0):
        self.model = Model("locator", folder, threads)
        self._threads = threads

    def level(self, image: np.ndarray, shrunk: np.ndarray) -> Level:
        frame = Box(0, 0, *(-(-side // LOCATOR_STRIDE) for side in shrunk.shape[1::-1]))
        maps = None
        for tile in tiles(frame, TILE // LOCATOR_STRIDE):
            window = tile.grown(TILE_CONTEXT // LOCATOR_STRIDE).within(frame)
            (logits,) = self.model.run(shrunk[Box(*(e * LOCATOR_STRIDE for e in window)).slices])
            sigmoid = np.tanh(logits[tile.moved(-window.left, -window.top).slices] / 2)
            if maps is None:
                maps = np.empty((frame.height, frame.width, logits.shape[2]), np.uint8)
            maps[tile.slices] = cv2.convertScaleAbs(sigmoid, alpha=127.5, beta=127.01)
        assert maps is not None
        across, down = np.divide(shrunk.shape[1::-1], image.shape[1::-1]) / LOCATOR_STRIDE
        return Level(maps, (across, down))

    def levels(self, image: np.ndarray) -> list[Level]:
        """Of an (H, W, 3) uint8 RGB image, from its own scale down."""
        pyramid = [image]
        while min(pyramid[-1].shape[0] / 2, pyramid[-1].shape[1]) > THICKEST_SEEN:
            pyramid.append(scaled(pyramid[-1], 1 / PYRAMID_STEP))
        return side_by_side([partial(self.level, image, small) for small in pyramid], self._threads)
