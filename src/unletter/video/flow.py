"""How the ground moves from one frame to the next, behind the text too."""

from itertools import pairwise

import cv2
import numpy as np

from unletter.imaging.pixels import as_bytes, dilated, interpolated, resized
from unletter.imaging.regions import Box

SMALLEST = 24
"""In pixels. OpenCV's search needs room for its patches."""
SLACK = 0.15
THUMBNAIL = 48, 32


def _main_motion(flow: np.ndarray, trust: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The affine flow that most of the ground follows: the camera's."""
    few = np.s_[::4, ::4]
    places = np.c_[grid[few].reshape(-1, 2) / grid.max() - 0.5, np.ones(trust[few].size)]
    moves, weights = flow[few].reshape(-1, 2), trust[few].reshape(-1, 1)
    agreement = np.ones_like(weights)
    for slack in (2, 1, 0.5, 0.25, SLACK, SLACK):
        weighted = places * weights * agreement
        terms = np.linalg.solve(weighted.T @ places + 1e-3 * np.eye(3), weighted.T @ moves)
        agreement = 1 / (1 + np.square((moves - places @ terms) / slack).sum(1, keepdims=True)) ** 2
    matrix = np.c_[terms[:2].T / grid.max(), terms[2] - 0.5 * terms[:2].sum(0)]
    return cv2.transform(grid, matrix)


class Flow:
    """For one area of the frame. It is worked out at `scale` of the size."""

    def __init__(self, area: Box, scale: float):
        self._area = area
        self._size = (
            max(SMALLEST, round(area.width * scale)),
            max(SMALLEST, round(area.height * scale)),
        )
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._search.setPatchStride(6)
        self._search.setGradientDescentIterations(8)

    def between(self, before: np.ndarray, now: np.ndarray, holes: np.ndarray) -> np.ndarray:
        """Small (H, W, 2): from each pixel of `now` to where it was, in the frame's pixels.

        The frames are whole and grey, and `holes` masks the area's text in both.
        """
        hidden = resized(holes, *self._size) > 0
        pair = np.dstack([resized(grey[self._area.slices], *self._size) for grey in (now, before)])
        # Text stands still, and would hold the flow around it still too.
        smooth = as_bytes(interpolated(pair.astype(np.float32), ~hidden))
        now, before = cv2.split(cv2.copyTo(smooth, hidden.view(np.uint8), pair))
        flow = self._search.calc(now, before, None)
        grid = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in self._size)))
        back = cv2.remap(before, grid + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        wrong, edges = (
            cv2.blur(np.square(plane, dtype=np.float32), (9, 9))
            for plane in (cv2.absdiff(now, back), cv2.Laplacian(now, cv2.CV_32F))
        )
        # Only edges show motion, and only where following them explains the frame.
        trust = (edges + 1) / (edges + 20 * wrong + 40) * (dilated(hidden.view(np.uint8), 3) == 0)
        main = _main_motion(flow, trust := trust**2, grid)
        # What moves on its own, as a leg does, must not drag the ground of a whole hole along.
        rest = flow - main
        trust /= 1 + (rest[..., 0] ** 2 + rest[..., 1] ** 2) / SLACK**2
        steps = np.divide((self._area.width, self._area.height), self._size).astype(np.float32)
        return (main + interpolated(rest, trust)) * steps

    def places(self, flow: np.ndarray, part: Box) -> np.ndarray:
        """(H, W, 2) for `cv2.remap`: where the flow leads each pixel of a part of the area."""
        steps = np.divide(self._size, (self._area.width, self._area.height))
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
