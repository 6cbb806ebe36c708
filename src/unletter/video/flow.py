"""How the ground moves from one frame to the next, behind the text too."""

from itertools import pairwise

import cv2
import numpy as np

from unletter.imaging.pixels import as_bytes, dilated, interpolated, resized
from unletter.imaging.regions import Box

CELL, FEWEST_CELLS = 4, 6
"""OpenCV's search needs room for its patches."""
SLACK = 0.15
THUMBNAIL = 48, 32


def _main_motion(flow: np.ndarray, trust: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The affine flow that most of the ground follows: the camera's. `terms` are x, y and 1."""
    places, moves, weights = terms.reshape(-1, 3), flow.reshape(-1, 2), trust.reshape(-1, 1)
    weighted = places * weights
    for slack in (2, 1, 0.5, 0.25, SLACK, SLACK):
        factors = np.linalg.solve(weighted.T @ places + 1e-3 * np.eye(3), weighted.T @ moves)
        main = places @ factors.astype(np.float32)
        misses = np.square(moves - main) @ np.full((2, 1), slack**-2, np.float32)
        weighted = places * (weights / (1 + misses) ** 2)
    return main.reshape(flow.shape)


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
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._search.setPatchStride(6)
        self._search.setGradientDescentIterations(8)

    def _by_cell(self, plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, self._cells, interpolation=cv2.INTER_AREA)

    def between(self, before: np.ndarray, now: np.ndarray, holes: np.ndarray) -> np.ndarray:
        """For each cell of `now`, the way to where it was, in the frame's pixels.

        The frames are whole and grey, and `holes` masks the area's text in both.
        """
        hidden = cv2.compare(cv2.resize(holes, self._size), 0, cv2.CMP_GT)
        pair = cv2.merge([resized(grey[self._area.slices], *self._size) for grey in (now, before)])
        # Text stands still, and would hold the flow around it still too.
        is_clear = self._by_cell(dilated(hidden, 1)) == 0
        smooth = cv2.resize(as_bytes(interpolated(self._by_cell(pair), is_clear)), self._size)
        now, before = cv2.split(cv2.copyTo(smooth, hidden, pair))
        flow = self._search.calc(now, before, None)
        places = self._pixels + flow
        back = cv2.remap(before, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        wrong, edges = (
            cv2.blur(self._by_cell(np.square(plane, dtype=np.float32)), (3, 3))
            for plane in (cv2.absdiff(now, back), cv2.Laplacian(now, cv2.CV_16S))
        )
        # Only edges show motion, and only where following them explains the frame.
        trust = np.square((edges + 1) / (edges + 20 * wrong + 40)) * is_clear
        main = _main_motion(flow := self._by_cell(flow), trust, self._terms)
        # What moves on its own, as a leg does, must not drag the ground of a whole hole along.
        rest = flow - main
        trust /= 1 + (rest[..., 0] ** 2 + rest[..., 1] ** 2) / SLACK**2
        steps = np.divide((self._area.width, self._area.height), self._size).astype(np.float32)
        return (main + interpolated(rest, trust)) * steps

    def places(self, flow: np.ndarray, part: Box) -> np.ndarray:
        """(H, W, 2) for `cv2.remap`: where the flow leads each pixel of a part of the area."""
        steps = np.divide(self._cells, (self._area.width, self._area.height))
        first = (np.array(part[:2]) + 0.5) * steps - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = part.width, part.height
        moves = cv2.warpAffine(
            flow, np.c_[np.diag(steps), first], size, None, flags, cv2.BORDER_REPLICATE
        )
        moves[..., 0] += np.arange(part.left, part.right, dtype=np.float32)
        moves[..., 1] += np.arange(part.top, part.bottom, dtype=np.float32)[:, None]
        return moves


def cuts(greys: list[np.ndarray]) -> list[bool]:
    """For each frame but the first, whether a new shot starts with it."""
    small = [resized(grey[::4, ::4], *THUMBNAIL).astype(np.float32) for grey in greys]
    steps = np.array([np.abs(now - before).mean() for before, now in pairwise(small)])
    beside = np.minimum(np.r_[steps[1:], np.inf], np.r_[np.inf, steps[:-1]])
    return (steps > np.minimum(6 + 3 * beside, 30)).tolist()
