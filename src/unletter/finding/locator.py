"""The built-in text detector: the locator network at several scales, and PSENet's expansion."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box, Region, covered_share, region_mask, tiles
from unletter.models.presets import LOCATOR_STRIDE
from unletter.models.session import Model
from unletter.runtime.threads import side_by_side

TILE, TILE_CONTEXT = 832, 64
PYRAMID_STEP = 2.5
THICKEST_SEEN = 72
"""Lines up to this many pixels high are found well; thicker ones are left to a coarser level."""
THINNEST_WHEN_COARSE = 18
IN_TEXT, IN_KERNEL = 0.4, 0.4
MIN_KERNEL_CELLS = 4
SMALL_PRINT, SMALL_IMAGE = 12, 300_000
NEARLY_CONVEX = 0.85
SETTLED = 0.9
"""What a finer level found with this score, a coarser one does not repeat."""


def expanded_kernels(maps: np.ndarray) -> Iterator[Region]:
    """One region for each kernel, grown to the full map. `maps` is (H, W, 3) uint8 probabilities.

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
                region = Region(outline + np.array((x, y), np.float32), score=score).mapped(
                    LOCATOR_STRIDE
                )
                yield from region.grown(LOCATOR_STRIDE / 2)


class Locator:
    def __init__(self, folder: Path | None = None, threads: int = 0):
        self.model = Model("locator", folder, threads)
        self._threads = threads

    def maps(self, image: np.ndarray) -> np.ndarray:
        """(H/2, W/2, 3) uint8 probabilities: the full map, then the kernels."""
        frame = Box(0, 0, *(-(-side // LOCATOR_STRIDE) for side in image.shape[1::-1]))
        maps = np.empty((frame.height, frame.width, 3), np.uint8)
        for tile in tiles(frame, TILE // LOCATOR_STRIDE):
            window = tile.grown(TILE_CONTEXT // LOCATOR_STRIDE).within(frame)
            (logits,) = self.model.run(
                image[Box(*(edge * LOCATOR_STRIDE for edge in window)).slices]
            )
            sigmoid = np.tanh(logits[tile.moved(-window.left, -window.top).slices][..., :3] / 2)
            maps[tile.slices] = cv2.convertScaleAbs(sigmoid, alpha=127.5, beta=127.01)
        return maps

    def lines(self, image: np.ndarray) -> list[Region]:
        """At the image's own scale only."""
        return list(expanded_kernels(self.maps(image)))

    def locate(self, image: np.ndarray) -> list[Region]:
        """Every candidate in an (H, W, 3) uint8 RGB image, the doubtful ones included."""
        levels = [image]
        while min(levels[-1].shape[0] / 2, levels[-1].shape[1]) > THICKEST_SEEN:
            levels.append(scaled(levels[-1], 1 / PYRAMID_STEP))
        found, *coarser = side_by_side([partial(self.lines, lv) for lv in levels], self._threads)
        for level, seen in zip(levels[1:], coarser, strict=True):
            found = self._with_coarser(found, image, level, seen)
        # Enlarging shows more false text too, so it is for pictures known to hold small print.
        has_small_print = any(r.score >= SETTLED and r.thickness < SMALL_PRINT for r in found)
        if has_small_print and Box.of(image).area < SMALL_IMAGE:
            settled = region_mask((r for r in found if r.score >= SETTLED), Box.of(image))
            finer = (r.mapped(0.5) for r in self.lines(scaled(image, 2)))
            found += [
                r
                for r in finer
                if r.score >= SETTLED
                and r.thickness < SMALL_PRINT
                and covered_share(r, settled) < 0.7
            ]
        return found

    def _with_coarser(
        self, found: list[Region], image: np.ndarray, level: np.ndarray, seen: list[Region]
    ) -> list[Region]:
        shrink = level.shape[1] / image.shape[1], level.shape[0] / image.shape[0]
        # Lines too thick for the level before have ragged outlines; this one redraws them.
        ragged = {r for r in found if r.thickness * shrink[0] * PYRAMID_STEP > THICKEST_SEEN}
        settled = region_mask(
            (r.mapped(shrink) for r in found if r.score >= SETTLED and r not in ragged),
            Box.of(level),
        )
        new = [
            r
            for r in seen
            if r.thickness >= THINNEST_WHEN_COARSE and covered_share(r, settled) < 0.5
        ]
        redrawn = region_mask((r for r in new if r.score >= SETTLED), Box.of(level))
        kept = [
            r for r in found if r not in ragged or covered_share(r.mapped(shrink), redrawn) < 0.85
        ]
        return kept + [region.mapped((1 / shrink[0], 1 / shrink[1])) for region in new]
