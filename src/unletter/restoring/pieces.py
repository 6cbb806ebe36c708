"""For each bit of a hole, a small piece of known ground that fits it, found from coarse to fine.

After Wexler, Shechtman and Irani, with Newson's measure of roughness. A network's fill is the
start, and keeps its say in what is too coarse for the pieces to know better.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unletter.imaging.pixels import blended, distance_to, halved, interpolated, mean_around
from unletter.imaging.regions import Box

STEP, SIDE = 3, 6
"""In pixels: from piece to piece, and across one. So each pixel lies in four."""
DEEPEST = 4
"""How deep the hole is at the coarsest level, in its pixels."""
GUESSED_WEIGHT, ROUGHNESS_SCALE = 0.3, 16
"""Against 1 for a known pixel's colour."""
WEAR = 0.08
"""What each use adds to the cost of a source and its neighbours. Repeats show as a pattern."""
MOST_PAIRS, FEWEST_SOURCES = 300_000, 20
EDGE = 9
"""In pixels. Roughness that is narrower belongs to an edge."""
SAY_PER_DEPTH = 0.4
"""The blur, for each pixel of depth, beyond which the fill decides."""


def _beside(places: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The cells on either side, and their weights. The nearer mostly wins: a mean is a blur."""
    first, past = places.astype(int), (places % 1).astype(np.float32)
    return [(first, (1 - past) ** 4), (first + 1, past**4)]


class Pieces(NamedTuple):
    """One around every STEP-th pixel, across and down."""

    shifts: np.ndarray
    """(H, W, 2) ints: the way to its source, down and across."""
    say: np.ndarray
    """(H, W) float32: how well it fits; 0 where there is none."""

    def assembled(self, source: np.ndarray, part: Box, scale: float = 1) -> np.ndarray:
        """That part of the picture `source`, in which the pieces are 1/`scale` times as large."""
        rows, columns = np.arange(part.top, part.bottom), np.arange(part.left, part.right)
        places = np.dstack(np.meshgrid(columns, rows)).astype(np.float32)
        cells = np.dstack([np.rint(self.shifts[..., ::-1] / scale), self.say]).astype(np.float32)
        total = np.full(places.shape[:2], 1e-12, np.float32)
        sums = source[part.slices] * np.float32(1e-12)
        ys, xs = (_beside((pixels + 0.5) * scale / STEP) for pixels in (rows, columns))
        for (row, down), (column, across) in product(ys, xs):
            near = cells.take(row, 0, mode="clip").take(column, 1, mode="clip")
            moved, say = places + near[..., :2], near[..., 2] * np.outer(down, across)
            piece = cv2.remap(source, moved, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
            sums += piece * say[..., None]
            total += say
        return sums / total[..., None]


def guided(made: np.ndarray, fill: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """`made`, with what the `fill` knows better: the nearer to the hole's edge, the finer."""
    inside, misses, sigma = (depth > 0).astype(np.float32), fill - made, 1
    change = mean_around(misses, inside, sigma)
    while sigma < SAY_PER_DEPTH * depth.max():
        beyond = (SAY_PER_DEPTH * depth / sigma - 1).clip(0, 1)
        change = blended(change, mean_around(misses, inside, sigma := 2 * sigma), beyond)
    return made + change


class _Level:
    """`planes` are (H, W, 4) float32: colours and roughness. Pieces go by their first corner."""

    def __init__(self, planes: np.ndarray, hole: np.ndarray, known: np.ndarray):
        margin, square = [(STEP, SIDE)] * 2, np.ones((SIDE, SIDE), np.uint8)
        hole, known = np.pad(hole, margin), np.pad(known, margin)
        self._planes = np.pad(planes, [*margin, (0, 0)], "edge")
        self.usable = cv2.erode(known.view(np.uint8), square, anchor=(0, 0), borderValue=0) > 0
        meets = cv2.dilate(hole.view(np.uint8), square, anchor=(0, 0))[::STEP, ::STEP]
        self._cells = np.nonzero(meets)
        self._corners = np.transpose(self._cells) * STEP
        weights = np.where(known, np.float32(1), np.float32(GUESSED_WEIGHT))
        self._weights = self._at(self._corners, cv2.merge([weights] * 4))
        self._weights /= self._weights.sum(1, keepdims=True)
        self._part = Box.of_mask(hole.view(np.uint8))
        self._depth = distance_to(~hole)[self._part.slices]
        self._fill = self._planes[self._part.slices].copy()
        self._rng = np.random.default_rng(0)
        self.pieces = Pieces(np.zeros((*meets.shape, 2), int), np.zeros(meets.shape, np.float32))

    def _at(self, corners: np.ndarray, planes: np.ndarray | None = None) -> np.ndarray:
        windows = sliding_window_view(self._planes if planes is None else planes, (SIDE, SIDE, 4))
        return windows[*corners.T, 0].reshape(-1, SIDE * SIDE * 4)

    def inherit(self, coarse: Pieces) -> None:
        above = tuple(
            np.minimum(np.transpose(self._cells) // 2, np.subtract(coarse.say.shape, 1)).T
        )
        self.pieces.shifts[self._cells] = 2 * coarse.shifts[above]
        self.pieces.say[self._cells] = coarse.say[above]

    def paste(self) -> None:
        made = self.pieces.assembled(self._planes[STEP:, STEP:], self._part.moved(-STEP, -STEP))
        made = guided(made, self._fill, self._depth)
        np.copyto(self._planes[self._part.slices], made, where=self._depth[..., None] > 0)

    def _anywhere(self, own: np.ndarray, wear: np.ndarray) -> np.ndarray:
        """The shifts to the best of a sample of all the sources."""
        drawn = self._rng.choice(np.flatnonzero(self.usable), max(50, MOST_PAIRS // len(own)))
        corners = np.transpose(np.divmod(np.unique(drawn), self.usable.shape[1]))
        tried, weighted = self._at(corners), self._weights * own
        costs = self._weights @ (tried * tried).T - 2 * weighted @ tried.T
        costs += np.einsum("ij,ij->i", weighted, own)[:, None]
        return corners[(costs * wear[*corners.T // STEP]).argmin(1)] - self._corners

    def search(self, widely: bool) -> None:
        """PatchMatch: each piece tries its neighbours' shifts, and its own with a small change."""
        (shifts, say), own, cells = self.pieces, self._at(self._corners), self._cells
        costs, last = np.full(len(own), np.inf, np.float32), np.subtract(self.usable.shape, SIDE)
        uses = np.zeros_like(say)
        np.add.at(uses, tuple((self._corners + shifts[cells]).clip(0, last).T // STEP), 1)
        wear = 1 + WEAR * cv2.boxFilter(uses, -1, (3, 3), normalize=False)

        def offer(others: np.ndarray) -> None:
            sources = (self._corners + others).clip(0, last)
            is_new = (others != shifts[cells]).any(1) | (costs == np.inf)
            new = np.flatnonzero(self.usable[*sources.T] & is_new)
            misses = self._at(sources[new]) - own[new]
            tried = np.einsum("ij,ij->i", misses * misses, self._weights[new])
            tried *= wear[*sources[new].T // STEP]
            better = new[is_better := tried < costs[new]]
            costs[better] = tried[is_better]
            shifts[*self._corners[better].T // STEP] = (sources - self._corners)[better]

        offer(shifts[cells])
        if widely:
            offer(self._anywhere(own, wear))
        for reach in (2, 1):
            offer(shifts[cells] + self._rng.integers(-reach, reach + 1, (len(own), 2)))
            for step, axis in product((reach, -reach), (0, 1)):
                offer(np.roll(shifts, step, axis)[cells])
        say[cells] = 1 / (costs + 20)


def _roughness(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Without it, the network's smooth fill would match smooth ground best."""
    grey, sure = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.erode(known.view(np.uint8), None)
    steps = mean_around(np.abs(grey - cv2.blur(grey, (3, 3))), sure.astype(np.float32), 1)
    rough = ROUGHNESS_SCALE * np.sqrt(steps.clip(0))
    # An edge beside the hole does not make the ground in it rough, so thin ridges are left out.
    square = np.ones((EDGE, EDGE), np.uint8)
    even = cv2.dilate(np.where(sure, cv2.erode(np.where(sure, rough, np.inf), square), 0), square)
    return np.where(sure, rough, interpolated(even[..., None], sure)[..., 0])


def _searched(planes: np.ndarray, hole: np.ndarray, known: np.ndarray) -> Pieces | None:
    if not hole.any() or (level := _Level(planes, hole, known)).usable.sum() < FEWEST_SOURCES:
        return None
    is_deep = distance_to(~hole).max() > DEEPEST
    holed, clear = (halved(mask * np.uint8(255)) for mask in (hole, known))
    if is_deep and (coarse := _searched(halved(planes), holed > 0, clear == 255)):
        level.inherit(coarse)
    else:
        level.search(widely=True)
    for widely in (True, False):
        level.paste()
        level.search(widely)
    return level.pieces


def pieces(picture: np.ndarray, hole: np.ndarray, known: np.ndarray) -> Pieces | None:
    """For the bool `hole` of a (H, W, 3) float32 picture; None if too little is `known`."""
    return _searched(np.dstack([picture, _roughness(picture, known)]), hole, known)
