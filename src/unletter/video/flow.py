"""How the ground moves from one frame to the next, behind the text too."""

from itertools import pairwise

import cv2
import numpy as np

from unletter.imaging.pixels import as_bytes, dilated, halved, interpolated, resized
from unletter.imaging.regions import Box

CELL, FEWEST_CELLS = 4, 6
"""OpenCV's search needs room for its patches."""
SLACK = 0.15
STEPS, DAMPING = 2, 1.0
"""The search sees half the size. These refine what it finds."""
THUMBNAIL = 48, 32


def _main_motion(flow: np.ndarray, trust: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The affine flow that most of the ground follows: the camera's. `terms` are x, y and 1."""
    places, moves, weights = (
        np.atleast_3d(a)[::2, ::2].reshape(-1, n) for a, n in ((terms, 3), (flow, 2), (trust, 1))
    )
    weighted = places * weights
    for slack in (2, 1, 0.5, 0.25, SLACK, SLACK):
        factors = np.linalg.solve(weighted.T @ places + 1e-3 * np.eye(3), weighted.T @ moves)
        main = places @ factors.astype(np.float32)
        misses = np.square(moves - main) @ np.full((2, 1), slack**-2, np.float32)
        weighted = places * (weights / (1 + misses) ** 2)
    return terms @ factors.astype(np.float32)


def _grid(size: tuple[int, int]) -> np.ndarray:
    return np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size)))


class Flow:
    """For one area of the frame. It is searched for at `scale` of the size, and kept by cells."""

    def __init__(self, area: Box, scale: float):
        across, down = (
            max(FEWEST_CELLS, round(n * scale / CELL)) for n in (area.width, area.height)
        )
        self._area, self._cells, self._size = area, (across, down), (across * CELL, down * CELL)
        self._pixels, ones = _grid(self._size), np.ones((down, across), np.float32)
        self._terms = np.dstack([_grid(self._cells) / max(across, down) - 0.5, ones])
        self._places = _grid((area.width, area.height))
        self._method = cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(1)
        self._search.setPatchStride(6)
        self._search.setGradientDescentIterations(8)

    def _by_cell(self, plane: np.ndarray) -> np.ndarray:
        return halved(halved(plane))

    def _around(self, plane: np.ndarray) -> np.ndarray:
        return cv2.blur(self._by_cell(plane), (3, 3))

    def _refined(
        self, flow: np.ndarray, now: np.ndarray, before: np.ndarray, clear: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """By cells, after Lucas and Kanade's steps; and the square error that it leaves."""
        x, y = (cv2.Sobel(now, cv2.CV_32F, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1)))
        xx, xy, yy = (
            self._around(x * x) + DAMPING,
            self._around(x * y),
            self._around(y * y) + DAMPING,
        )
        flow, before = cv2.resize(flow, self._cells), before.astype(np.float32)
        whole = xx * yy - xy * xy
        for _ in range(STEPS):
            places = self._pixels + cv2.resize(flow, self._size)
            back = cv2.remap(before, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            error = cv2.subtract(now, back, dtype=cv2.CV_32F, mask=clear)
            along, down = self._around(x * error), self._around(y * error)
            step = cv2.merge([(yy * along - xy * down) / whole, (xx * down - xy * along) / whole])
            flow += step.clip(-1, 1)
        return flow, self._around(error * error)

    def between(self, before: np.ndarray, now: np.ndarray, holes: np.ndarray) -> np.ndarray:
        """For each cell of `now`, the way to where it was, in the frame's pixels.

        The frames are whole and grey, and `holes` masks the area's text in both.
        """
        hidden = cv2.compare(cv2.resize(holes, self._size), 0, cv2.CMP_GT)
        pair = [
            cv2.resize(g[self._area.slices], self._size, interpolation=self._method)
            for g in (now, before)
        ]
        # Text stands still, and would hold the flow around it still too.
        is_clear = self._by_cell(dilated(hidden, 1)) == 0
        smooth = as_bytes(interpolated(cv2.merge([*map(self._by_cell, pair)]), is_clear))
        now, before = (
            cv2.copyTo(cv2.resize(ground, self._size), hidden, grey)
            for ground, grey in zip(cv2.split(smooth), pair, strict=True)
        )
        flow, wrong = self._refined(self._search.calc(now, before, None), now, before, ~hidden)
        edges = self._around(np.square(cv2.Laplacian(now, cv2.CV_32F)))
        # Only edges show motion, and only where following them explains the frame.
        trust = np.square((edges + 1) / (edges + 20 * wrong + 40)) * is_clear
        main = _main_motion(flow, trust, self._terms)
        # What moves on its own, as a leg does, must not drag the ground of a whole hole along.
        rest = flow - main
        trust /= 1 + (rest[..., 0] ** 2 + rest[..., 1] ** 2) / SLACK**2
        steps = np.divide((self._area.width, self._area.height), self._size).astype(np.float32)
        return (main + interpolated(rest, trust)) * steps

    def places(self, flow: np.ndarray, part: Box) -> np.ndarray:
        """(H, W, 2) for `cv2.remap`: where the flow leads each pixel of a part of the area."""
        moves = cv2.resize(flow, (self._area.width, self._area.height))
        return cv2.add(moves[part.slices], self._places[part.slices])


def _sampled(grey: np.ndarray) -> np.ndarray:
    return cv2.resize(grey, [4 * side for side in THUMBNAIL], interpolation=cv2.INTER_NEAREST)


def cuts(greys: list[np.ndarray]) -> list[bool]:
    """For each frame but the first, whether a new shot starts with it."""
    small = [resized(_sampled(grey), *THUMBNAIL).astype(np.float32) for grey in greys]
    steps = np.array([np.abs(now - before).mean() for before, now in pairwise(small)])
    padded = np.pad(steps, 1, constant_values=np.inf)
    beside = np.minimum(padded[2:], padded[:-2])
    return (steps > np.minimum(6 + 3 * beside, 30)).tolist()
